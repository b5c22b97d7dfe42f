/* The pair potentials that the daemon is given, by LAMMPS's types. */
#ifndef COULOMB_LAMMPS_PAIRS_VDW_MODEL_H
#define COULOMB_LAMMPS_PAIRS_VDW_MODEL_H

#include "pairs/law.h"

#include <coulomb.h>

namespace coulombd {

/* The sum of the taken laws of one pair of types, without charges. */
struct Potential {
    std::vector<const Law *> terms;
    double nearest = 0, cutoff = 0;
    std::vector<double> key;

    PairValue at(Probe &probe, double r) const {
        PairValue sum = {};
        for (const Law *term : terms) {
            const PairValue value = r < term->cutoff ? probe.at(*term, r) : PairValue();
            sum = {sum.energy + value.energy, sum.force + value.force};
        }
        return sum;
    }
};

struct VdwModel {
    int32_t form = COULOMB_VDW_NONE;
    double cutoff = 0, switch_start = 0;

    /* For each Part::place, a row of what follows, or COULOMB_NO_TABLE. */
    std::vector<int32_t> rows;

    std::vector<double> sigmas, epsilons; /* with an analytic form */

    /* With tables, as in coulomb_description. Only rank 0 has them. */
    size_t points = 0;
    std::vector<double> ranges, values;
    std::vector<std::vector<double>> keys; /* of the tables in use; further ones are spare */

    bool is_analytic() const {
        return form != COULOMB_VDW_NONE && form != COULOMB_VDW_TABULATED;
    }

    /* Whether a system that was made for `first` can take this one as new parameters. */
    bool can_replace(const VdwModel &first) const {
        if (form != first.form)
            return false;
        if (is_analytic())
            return std::fabs(cutoff - first.cutoff) <= 1e-12 * cutoff &&
                   std::fabs(switch_start - first.switch_start) <= 1e-8 * cutoff;
        return cutoff <= first.cutoff && points == first.points &&
               ranges.size() == first.ranges.size();
    }
};

} // namespace coulombd

#endif
