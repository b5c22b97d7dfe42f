/* What a NonbondedForce fixes for a context's life. */
#ifndef COULOMB_OPENMM_SETTINGS_H
#define COULOMB_OPENMM_SETTINGS_H

#include "mark.h"

namespace coulombd {

/* How Lennard-Jones ends. */
struct VdwRange {
    int32_t form = COULOMB_VDW_CUTOFF;
    double cutoff = 0; /* 0 for none */
    double switch_start = 0;

    /* A NonbondedForce and a CustomNonbondedForce have the same getters. */
    template <class PairForce>
    static VdwRange of(const PairForce &force) {
        if (force.getNonbondedMethod() == PairForce::NoCutoff)
            return {};
        if (!force.getUseSwitchingFunction())
            return {COULOMB_VDW_CUTOFF, force.getCutoffDistance()};
        /* The engine takes 0 for unset. */
        const double start =
            std::max(force.getSwitchingDistance(), 1e-12 * force.getCutoffDistance());
        return {COULOMB_VDW_POTENTIAL_SWITCH, force.getCutoffDistance(), start};
    }
};

constexpr int stock_order = 5;

/* The split and the grid that OpenMM's Reference platform would take. */
struct StockMesh {
    double alpha = 0;
    int grid[3] = {};
};

struct Settings {
    Mark mark;
    OpenMM::NonbondedForce::NonbondedMethod method;
    bool is_periodic, is_ewald, has_periodic_exceptions;
    double cutoff, dielectric, tolerance;
    VdwRange vdw;
    StockMesh coulomb_mesh, vdw_mesh;
    bool is_mesh_given = false;
    uint32_t direct_group, reciprocal_group; /* as bits; 0 if there is no such part */

    /* Throws for what is unsupported. */
    Settings(const OpenMM::System &system, const OpenMM::NonbondedForce &force, const Mark &mark);
};

} // namespace coulombd

#endif
