/* The fixed-point format of the charge mesh. */
#pragma once

#include "kernels/cuda/atom.cuh"

constexpr int MOST_TILE_ATOMS = 128;

/* No sum can overflow. The mesh has 64 bits and holds at most the sum of all |q|. In mixed
 * precision a tile has 32, and holds at most its atoms' charges, whose weights are below 1. */
template <typename real>
SHARED double fixed_point_scale(const charge_sums &charges) {
    if (charges.largest == 0)
        return 1;
    return is_float<real> ? 0x1p31 / MOST_TILE_ATOMS / charges.largest
                          : 0x1p62 / charges.magnitudes;
}
