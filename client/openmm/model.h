/* What coulombd computes for one marked force in one context. */
#ifndef COULOMB_OPENMM_MODEL_H
#define COULOMB_OPENMM_MODEL_H

#include "parameters.h"
#include "vdw_table.h"

#include <openmm/internal/ContextImpl.h>

namespace coulombd {

/* What can have a force group of its own, as bits. */
enum : unsigned { PART_DIRECT = 1, PART_RECIPROCAL = 2, PART_TABLE = 4 };

using Cell = std::array<double, 9>;

Cell cell_of(OpenMM::ContextImpl &context);

struct Model {
    const Settings settings;
    Parameters parameters;
    bool has_own_vdw = false;

    const OpenMM::CustomNonbondedForce *const table_force; /* null if it takes none */
    VdwTable table{};
    VdwRange table_range;
    uint32_t table_group = 0; /* as a bit */
    uint64_t table_version = 0;

    Model(const OpenMM::System &system, const OpenMM::NonbondedForce &force);

    void update(const OpenMM::System &system, const OpenMM::NonbondedForce &force,
                Rows of_particles, Rows of_exceptions);
    void update_table();

    unsigned parts_in(uint32_t groups) const;

    /* With no arrays yet. */
    Exceptions exceptions_in(const Cell &cell) const;

    double dispersion_correction(unsigned parts, const Cell &cell) const;

  private:
    double dispersion = 0, table_dispersion = 0; /* times the volume */

    void sum_up(const OpenMM::System &system, const OpenMM::NonbondedForce &force);
};

} // namespace coulombd

#endif
