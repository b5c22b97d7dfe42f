/* The fixed-point format of the charge mesh. */
#pragma once

#include "kernels/cuda/atom.cuh"

constexpr int MOST_TILE_ATOMS = 128;

/* Shares are rounded to whole numbers. A tile adds them as integers, and cannot overflow: it has
 * few atoms, and weights are below 1. The mesh adds them as floating-point numbers, ready for the
 * transform. That is exact, in any order, while a point holds less than the largest charge times
 * the job's headroom; past that it rounds like any floating-point sum. */
template <typename real>
SHARED double fixed_point_scale(const device_job &job, const charge_sums &charges) {
    const double exact_up_to = is_float<real> ? 0x1p24 : 0x1p50; /* a double has bits to spare */
    return charges.largest == 0 ? 1 : exact_up_to / (charges.largest * job.mesh_headroom);
}
