/* Adds the gauges up over a step's blocks. A block's float goes, as a whole number, into the bin of
 * its exponent. That sum is exact, so the order of the blocks does not matter.
 * CPU twin: cpu/gauges.c. */
#pragma once

#include "kernels/cuda/atom.cuh"
#include "kernels/math/gauges.h"

constexpr int EXPONENTS_IN_BIN = 256 / GAUGE_BINS;

/* What a lane knows of its atom: lanes 0 to 2 have one component each. */
struct atom_forces {
    float field[STATES], mesh_field[STATES], charge[STATES];
    float vdw, vdw_mesh;
};

HOST_DEVICE void add_to_bin(unsigned long long bins[GAUGE_BINS], float value) {
    const unsigned bits = __float_as_uint(fminf(value, FLT_MAX)), exponent = bits >> 23;
    if (exponent)
        atomicAdd(&bins[exponent / EXPONENTS_IN_BIN], ((bits & 0x7fffffULL) | 0x800000ULL)
                                                          << exponent % EXPONENTS_IN_BIN);
}

/* GAUGE_BINS neighbouring lanes call it, and each gets the reading. */
HOST_DEVICE float read_gauge(const unsigned long long bins[GAUGE_BINS], int bin) {
    const double part = scalbn((double)bins[bin], EXPONENTS_IN_BIN * bin - 150);
    return as_reading(sum_over_lanes<GAUGE_BINS>(part));
}

template <typename real>
HOST_DEVICE void set_terms(const device_job &job, int index, int lane,
                           const device_atom<real> &atom, const atom_forces &own,
                           float term[GAUGES]) {
    const device_channel &coulomb = job.channel[CHANNEL_COULOMB];
    const device_state &now = *coulomb.state;
    const bool is_anchor = now.step.flags & STEP_ANCHOR;
    anchor here, from;
    for (int axis = 0; axis < 3; axis++)
        here.place[axis] = (uint32_t)(atom.s[axis] >> (8 * sizeof(real) - 32));
    float weight = job.constants.least_move_weight;
#pragma unroll
    for (int s = 0; s < STATES; s++) {
        if (s == job.constants.states)
            break;
        const float per_norm = now.per_norm[s];
        here.charge = own.charge[s] * per_norm;
        from = is_anchor ? here : job.anchors[s][index];
        if (is_anchor && lane == 0)
            job.anchors[s][index] = here;
        const float force = here.charge * own.field[s] * per_norm,
                    mesh = here.charge * own.mesh_field[s] * per_norm,
                    change = lane == 0 ? here.charge - from.charge : 0;
        term[GAUGE_FORCE + s] = force * force;
        term[GAUGE_MESH_FORCE] += mesh * mesh;
        term[GAUGE_CHARGE_CHANGE] += change * change;
        weight = fmaxf(weight, here.charge * here.charge);
        if (s == STATE_A) {
            const float total =
                force + (float)job.constants.vdw_force_ratio * own.vdw * per_norm * per_norm;
            term[GAUGE_TOTAL_FORCE] = total * total;
        }
    }
    const float move = move_from<float>(&from, here.place, geometry_of(coulomb).cell, lane);
    term[GAUGE_MOVE] = weight * move * move;
    term[GAUGE_VDW_FORCE] = own.vdw * own.vdw;
    term[GAUGE_VDW_MESH_FORCE] = own.vdw_mesh * own.vdw_mesh;
}

/* All threads of the block call it. */
HOST_DEVICE void add_to_gauges(device_state *state, float term[GAUGES]) {
    __shared__ float of_warp[WARPS][GAUGES];
    const float sum = sum_and_deal<GAUGES>(term);
    if (threadIdx.x % (WARP / GAUGES) == 0)
        of_warp[threadIdx.x / WARP][threadIdx.x % WARP * GAUGES / WARP] = sum;
    __syncthreads();
    if (threadIdx.x >= GAUGES)
        return;
    float total = 0;
    for (int warp = 0; warp < WARPS; warp++)
        total += of_warp[warp][threadIdx.x];
    add_to_bin(state->gauge_bins[threadIdx.x], total);
}
