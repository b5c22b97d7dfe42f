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

/* What an atom adds to the gauges that compare it with its anchor. */
struct atom_changes {
    float move, charge;
};

/* Drops the anchor anew in a step that is one, unless that has failed. */
template <typename real>
HOST_DEVICE atom_changes changes_of(const device_job &job, int index, int lane,
                                    const device_atom<real> &atom, const real charge[STATES]) {
    const device_channel &coulomb = job.channel[CHANNEL_COULOMB];
    const device_state &now = *coulomb.state;
    const bool is_anchor =
        (now.step.flags & STEP_ANCHOR) && now.problem >= PROBLEM(PROBLEM_OVERFLOW, 0, 0);
    anchor here, from;
    for (int axis = 0; axis < 3; axis++)
        here.place[axis] = (uint32_t)(atom.s[axis] >> (8 * sizeof(real) - 32));
    float weight = job.constants.least_move_weight, changes = 0;
#pragma unroll
    for (int s = 0; s < STATES; s++) {
        if (s == job.constants.states)
            break;
        from = job.anchors[s][index]; /* without waiting for the flags */
        here.charge = (float)charge[s] * now.per_norm[s];
        from = is_anchor ? here : from;
        if (is_anchor && lane == 0)
            job.anchors[s][index] = here;
        const float change = lane == 0 ? here.charge - from.charge : 0;
        changes += change * change;
        weight = fmaxf(weight, here.charge * here.charge);
    }
    const float move = move_from<float>(&from, here.place, geometry_of(coulomb).cell, lane);
    return {weight * move * move, changes};
}

HOST_DEVICE void set_terms(const device_job &job, const atom_changes &changes,
                           const atom_forces &own, float term[GAUGES]) {
    const device_state &now = *job.channel[CHANNEL_COULOMB].state;
#pragma unroll
    for (int s = 0; s < STATES; s++) {
        if (s == job.constants.states)
            break;
        const float per_norm = now.per_norm[s], charge = own.charge[s] * per_norm;
        const float force = charge * own.field[s] * per_norm,
                    mesh = charge * own.mesh_field[s] * per_norm;
        term[GAUGE_FORCE + s] = force * force;
        term[GAUGE_MESH_FORCE] += mesh * mesh;
        if (s == STATE_A) {
            const float total =
                force + (float)job.constants.vdw_force_ratio * own.vdw * per_norm * per_norm;
            term[GAUGE_TOTAL_FORCE] = total * total;
        }
    }
    term[GAUGE_MOVE] = changes.move;
    term[GAUGE_CHARGE_CHANGE] = changes.charge;
    term[GAUGE_VDW_FORCE] = own.vdw * own.vdw;
    term[GAUGE_VDW_MESH_FORCE] = own.vdw_mesh * own.vdw_mesh;
}

/* All threads of the block call these two, with a barrier between. */

HOST_DEVICE void sum_terms(float term[GAUGES], float shared_of_warp[WARPS][GAUGES]) {
    const float sum = sum_and_deal<GAUGES>(term);
    if (threadIdx.x % (WARP / GAUGES) == 0)
        shared_of_warp[threadIdx.x / WARP][threadIdx.x % WARP * GAUGES / WARP] = sum;
}

/* The last warp does it, since it has no outputs to send. */
HOST_DEVICE void add_to_gauges(device_state *state, const float shared_of_warp[WARPS][GAUGES]) {
    const int gauge = (int)threadIdx.x - (BLOCK - GAUGES);
    if (gauge < 0)
        return;
    float total = 0;
    for (int warp = 0; warp < WARPS; warp++)
        total += shared_of_warp[warp][gauge];
    add_to_bin(state->gauge_bins[gauge], total);
}
