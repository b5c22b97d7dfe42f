/* A system's cell with its derivatives, and what a tile adds to the energy's derivative by it. */
#ifndef KERNELS_BATCH_STAGES_FRAME_H
#define KERNELS_BATCH_STAGES_FRAME_H

#include "kernels/batch/axes.h"
#include "kernels/batch/stages/inputs.h"

template <typename number>
struct frame {
    number cell[9], reciprocal[9]; /* by rows, and without 2 pi */
    number periodic[9];            /* projects onto the periodic vectors */
    number inverse_volume;
};

static_assert(sizeof(frame<double>) == FRAME_JETS * sizeof(double), "the layout counts these");

template <typename kind>
HOST_DEVICE const frame<typename kind::number> &frame_of(const batch_plan &plan) {
    return *(const frame<typename kind::number> *)plan.memory.frame;
}

template <typename kind>
HOST_DEVICE const frame<typename kind::wide> &wide_frame_of(const batch_plan &plan) {
    return *(const frame<typename kind::wide> *)plan.memory.wide_frame;
}

/* A padded vector keeps its length, and stays at right angles to those before it. */
template <typename wide>
HOST_DEVICE void turn_padding(const batch_plan &plan, int axis, wide cell[9]) {
    wide turned[3];
    const double *own = plan.cell + 3 * axis;
    if (axis == 2) {
        cross_product(cell, cell + 3, turned);
    } else {
        const wide along =
            (cell[0] * own[0] + cell[1] * own[1] + cell[2] * own[2]) * inverse_of(dot(cell, cell));
        for (int c = 0; c < 3; c++)
            turned[c] = -(along * cell[c]) + own[c];
    }
    const double way = value_of(turned[0] * own[0] + turned[1] * own[1] + turned[2] * own[2]);
    const wide scale = inverse_root_of(dot(turned, turned)) * copysign(sqrt(dot(own, own)), way);
    for (int c = 0; c < 3; c++)
        cell[3 * axis + c] = turned[c] * scale;
}

template <typename kind>
HOST_DEVICE void make_frame(const batch_arrays &arrays, const batch_outline &system,
                            const batch_plan &plan) {
    using wide = typename kind::wide;
    frame<wide> &out = *(frame<wide> *)plan.memory.wide_frame;
    wide cell[9], normal[9];
    for (int k = 0; k < 9; k++) {
        cell[k] = 0;
        for (int given = 0; given < 3 && k / 3 < plan.periodic_axes; given++)
            if (plan.change[k / 3 * 3 + given] != 0) /* one that is ignored may hold anything */
                cell[k] += read_jet<kind::order>(arrays, OF_CELLS, system.number, 3 * given + k % 3,
                                                 plan.per_direction) *
                           (plan.change[k / 3 * 3 + given] * plan.per_length);
        part_of(cell[k], 0) = plan.cell[k];
    }
    for (int axis = plan.periodic_axes; axis > 0 && axis < 3; axis++)
        turn_padding(plan, axis, cell);
    for (int axis = 0; axis < 3; axis++)
        cross_product(cell + 3 * ((axis + 1) % 3), cell + 3 * ((axis + 2) % 3), normal + 3 * axis);
    const wide per_volume = inverse_of(dot(cell, normal));
    out.inverse_volume = per_volume * copysign(1.0, value_of(per_volume));
    for (int k = 0; k < 9; k++) {
        out.cell[k] = cell[k];
        out.reciprocal[k] = normal[k] * per_volume;
        out.periodic[k] = 0;
        for (int axis = 0; axis < plan.periodic_axes; axis++)
            out.periodic[k] += normal[3 * axis + k / 3] * per_volume * cell[3 * axis + k % 3];
    }
    for (int k = 0; k < FRAME_JETS; k++)
        ((typename kind::number *)plan.memory.frame)[k] =
            converted<typename kind::real>(((const wide *)&out)[k]);
}

/* A lane's share of a row of SUMMED_ readings, in the plan's units. */
template <typename real>
struct tally {
    real sum[SUMMED_MARK] = {};
    double most_candidates = 0, flaw = NO_FLAW;

    MEMBER void blame(int kind, int atom, int other) {
        flaw = larger(flaw, FLAW(kind, atom, other));
    }
};

/* Adds an energy's derivative by a strain of the periodic vectors alone, or for the virial of the
 * atoms too. A vector v becomes v (1 + strain). */
template <typename kind>
HOST_DEVICE void add_strain(const tile_place &at, const typename kind::number by_strain[9],
                            tally<typename kind::real> &sums) {
    const batch_plan &plan = at.plan();
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        typename kind::number row[3];
        transform(frame_of<kind>(plan).reciprocal + 3 * axis, by_strain, row);
        UNROLLED
        for (int c = 0; c < 3; c++)
            sums.sum[SUMMED_VIRIAL + 3 * axis + c] += at.work.arrays.gives_gradients
                                                          ? highest_of(row[c])
                                                          : -highest_of(by_strain[3 * axis + c]);
    }
}

/* Takes a result from the plan's units to the caller's: an energy over so many lengths and
 * charges. */
struct result_units {
    double per_length, charge, first, second;

    MEMBER explicit result_units(const batch_plan &plan)
        : per_length(plan.per_length), charge(1 / plan.per_charge),
          first(plan.coulomb_constant / plan.per_direction[0]), second(1 / plan.per_direction[1]) {}

    MEMBER double of(double value, int lengths, int charges) const {
        for (int n = 0; n <= lengths; n++)
            value *= per_length;
        return value * charge * (charges ? 1 : charge) * first * second;
    }
};

/* Every lane takes part. */
template <typename real>
HOST_DEVICE void write_row(const tile_place &at, int row, const tally<real> &sums) {
    const batch_plan &plan = at.plan();
    const result_units units(plan);
    double all[SUMMED_READINGS], by_cell[9];
    UNROLLED
    for (int k = 0; k < SUMMED_MARK; k++)
        all[k] = sum_of_lanes(sums.sum[k]);
    all[SUMMED_MOST_CANDIDATES] = largest_of_lanes(sums.most_candidates);
    all[SUMMED_FLAW] = largest_of_lanes(sums.flaw);
    if (at.lane != 0)
        return;
    const double *by_frame = all + SUMMED_VIRIAL;
    UNROLLED
    for (int k = 0; k < 9; k++) {
        double sum = 0;
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            sum += plan.change[3 * axis + k / 3] * by_frame[3 * axis + k % 3];
        by_cell[k] = at.work.arrays.gives_gradients
                         ? units.of(sum, 1, 0)
                         : units.of(by_frame[k] + by_frame[k % 3 * 3 + k / 3], 0, 0) / 2;
    }
    double *out = at.work.rows + (size_t)(at.outline().first_row + row) * SUMMED_READINGS;
    out[SUMMED_ENERGY] = units.of(all[SUMMED_ENERGY], 0, 0);
    UNROLLED
    for (int k = SUMMED_VIRIAL; k < SUMMED_READINGS; k++)
        out[k] = k < SUMMED_FORCES ? by_cell[k - SUMMED_VIRIAL] : all[k];
}

#endif
