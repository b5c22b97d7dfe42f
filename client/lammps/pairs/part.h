/* One sub-style of the pair style, and who does its work under `pairs yes`. */
#ifndef COULOMB_LAMMPS_PAIRS_PART_H
#define COULOMB_LAMMPS_PAIRS_PART_H

#include "pairs/law.h"

namespace coulombd {

enum class Role {
    TAKEN, /* by the daemon, but for the pairs whose charges deviate from Ewald's sum */
    KEPT,  /* it computes all of its pairs, from the plugin's list */
    LEFT,  /* it was never tried, and has LAMMPS's list */
};

struct Part {
    Pair *style;
    std::string name;
    Role role;
    std::string reason; /* why it is not taken */
    int types;
    std::vector<Law> laws; /* by pair of types; only a taken part's are measured */

    /* Of types counted from 1. */
    static size_t place(int a, int b) {
        const auto low = static_cast<size_t>(std::min(a, b)),
                   high = static_cast<size_t>(std::max(a, b));
        return high * (high - 1) / 2 + low - 1;
    }
    const Law &law(int a, int b) const {
        return laws[place(a, b)];
    }
};

} // namespace coulombd

#endif
