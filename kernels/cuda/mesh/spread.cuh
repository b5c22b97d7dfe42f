/* The fixed-point format of the charge mesh. Integer sums do not depend on their order (Le Grand,
 * Goetz and Walker 2013). */
#pragma once

#include "kernels/cuda/atom.cuh"

constexpr int MOST_TILE_ATOMS = 128;

/* Shares are rounded to whole numbers. A tile adds them as integers, and cannot overflow: it has
 * few atoms, and weights are at most 1. A deterministic mesh adds them as 64-bit integers, which
 * hold all the charge there is. The other kind adds floating-point numbers, ready for the
 * transform; that is exact only while a point holds less than the largest charge times the
 * headroom. */
template <typename real>
HOST_DEVICE double fixed_point_scale(const device_channel &channel, const charge_sums &charges) {
    const double exact_up_to = is_float<real> ? 0x1p24 : 0x1p50; /* a double has bits to spare */
    return charges.largest == 0 ? 1
                                : fmin(exact_up_to / (charges.largest * channel.mesh.headroom),
                                       0x1p62 / sqrt(charges.squares * channel.atoms));
}
