/* Adds the gauges up over a step's blocks. A warp's float goes, as a whole number, into the bin of
 * its exponent. That sum is exact, so the order of the blocks does not matter.
 * CPU twin: cpu/gauges.c. */
#pragma once

#include "kernels/cuda/atom.cuh"
#include "kernels/math/gauges.h"

constexpr int EXPONENTS_IN_BIN = 256 / GAUGE_BINS;

/* A block's atoms, in shared memory. Gathering gives each atom several lanes, which would all spend
 * the gauges' instructions. So they leave their forces here, and the last warps, which have no
 * outputs to send, take one atom to a thread. */
template <int ATOMS>
struct gauge_inputs {
    float field[STATES][3][ATOMS], mesh_field[STATES][3][ATOMS];
    float vdw[3][ATOMS], vdw_mesh[3][ATOMS];
    float charge[STATES][ATOMS]; /* scaled to unit norm */
    float move[ATOMS], charge_change[ATOMS];
};

/* The atom of the block that this thread takes. It is negative in the other warps. */
template <int ATOMS>
HOST_DEVICE int gauged_slot() {
    return (int)threadIdx.x - (BLOCK - (ATOMS > WARP ? ATOMS : WARP));
}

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

/* Compares an atom with its anchor, which it drops anew in a step that is one and has not failed.
 */
template <typename real, int ATOMS>
HOST_DEVICE void note_changes(const device_job &job, int index, int slot,
                              gauge_inputs<ATOMS> &shared) {
    const device_channel &coulomb = job.channel[CHANNEL_COULOMB];
    const device_state &now = *coulomb.state;
    const bool is_anchor =
        (now.step.flags & STEP_ANCHOR) && now.problem >= PROBLEM(PROBLEM_OVERFLOW, 0, 0);
    anchor here, from;
    float weight = job.constants.least_move_weight, changes = 0, move = 0;
#pragma unroll
    for (int s = 0; s < STATES; s++) {
        if (s == job.constants.states)
            break;
        const device_atom<real> atom = atoms_of<real>(job.channel[pass_of_state(s)])[index];
        from = job.anchors[s][index]; /* without waiting for the flags */
        for (int axis = 0; axis < 3; axis++)
            here.place[axis] = (uint32_t)(atom.s[axis] >> (8 * sizeof(real) - 32));
        shared.charge[s][slot] = here.charge = (float)atom.charge * now.per_norm[s];
        if (is_anchor)
            job.anchors[s][index] = from = here;
        changes += (here.charge - from.charge) * (here.charge - from.charge);
        weight = fmaxf(weight, here.charge * here.charge);
    }
    for (int c = 0; c < 3; c++) {
        const float along = move_from<float>(&from, here.place, geometry_of(coulomb).cell, c);
        move += along * along;
    }
    shared.move[slot] = weight * move;
    shared.charge_change[slot] = changes;
}

template <int ATOMS>
HOST_DEVICE void set_terms(const device_job &job, int slot, const gauge_inputs<ATOMS> &shared,
                           float term[GAUGES]) {
    const device_state &now = *job.channel[CHANNEL_COULOMB].state;
    term[GAUGE_MOVE] = shared.move[slot];
    term[GAUGE_CHARGE_CHANGE] = shared.charge_change[slot];
#pragma unroll
    for (int c = 0; c < 3; c++) {
        const float vdw = shared.vdw[c][slot], vdw_mesh = shared.vdw_mesh[c][slot];
        term[GAUGE_VDW_FORCE] += vdw * vdw;
        term[GAUGE_VDW_MESH_FORCE] += vdw_mesh * vdw_mesh;
#pragma unroll
        for (int s = 0; s < STATES; s++) {
            if (s == job.constants.states)
                break;
            const float per_norm = now.per_norm[s], charge = shared.charge[s][slot];
            const float force = charge * shared.field[s][c][slot] * per_norm,
                        mesh = charge * shared.mesh_field[s][c][slot] * per_norm,
                        total = force +
                                (float)job.constants.vdw_force_ratio * vdw * per_norm * per_norm;
            term[GAUGE_FORCE + s] += force * force;
            term[GAUGE_MESH_FORCE] += mesh * mesh;
            if (s == STATE_A)
                term[GAUGE_TOTAL_FORCE] += total * total;
        }
    }
}

/* Whole warps call it. */
template <int ATOMS>
HOST_DEVICE void add_to_gauges(const device_job &job, bool has_atom,
                               const gauge_inputs<ATOMS> &shared) {
    float term[GAUGES] = {};
    if (has_atom)
        set_terms(job, gauged_slot<ATOMS>(), shared, term);
    const float sum = sum_and_deal<GAUGES>(term);
    if (threadIdx.x % (WARP / GAUGES) == 0)
        add_to_bin(
            job.channel[CHANNEL_COULOMB].state->gauge_bins[threadIdx.x % WARP * GAUGES / WARP],
            sum);
}
