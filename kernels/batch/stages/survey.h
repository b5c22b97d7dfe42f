/* Reads what a system's plan depends on, and checks its values. */
#ifndef KERNELS_BATCH_STAGES_SURVEY_H
#define KERNELS_BATCH_STAGES_SURVEY_H

#include "kernels/batch/axes.h"
#include "kernels/batch/stages/inputs.h"

/* A direction that is not finite counts as infinite. */
HOST_DEVICE void note_size(double value, double *largest) {
    *largest = larger(*largest, value == value ? fabs(value) : (double)INFINITY);
}

HOST_DEVICE void survey_values(const batch_arrays &arrays, int atom, int number, double *row) {
    bool is_charged = false;
    UNROLLED
    for (int variable = 0; variable < OF_CELLS; variable++) {
        if (!arrays.value[variable] && !arrays.directions[variable])
            continue;
        double square = 0;
        UNROLLED
        for (int c = 0; c < width_of(variable); c++) {
            const double value = read_given(arrays, variable, 0, atom, c);
            if (!(value >= (variable == OF_WIDTHS ? 0 : -MAX_MAGNITUDE) && value <= MAX_MAGNITUDE))
                row[SURVEY_FLAW] = larger(row[SURVEY_FLAW], FLAW(FLAW_VALUE, number, variable));
            square += value * value;
            is_charged |= is_moment(variable) && value != 0;
            UNROLLED
            for (int direction = 0; direction <= MAX_BATCH_DIRECTIONS; direction++)
                note_size(read_given(arrays, variable, direction, atom, c),
                          &row[SURVEY_LARGEST + direction * VARIABLES + variable]);
        }
        if (is_moment(variable))
            row[SURVEY_SQUARES + (variable == OF_CHARGES ? 0 : variable - OF_WIDTHS)] += square;
        if (variable == OF_CHARGES)
            row[SURVEY_FOURTH_POWERS] += square * square;
    }
    row[SURVEY_CHARGED] += is_charged;
}

HOST_DEVICE void survey_place(const batch_arrays &arrays, const batch_outline &system, int number,
                              const double axes[9], double *row) {
    const int atom = system.first_atom + number;
    const double as_given[MAX_BATCH_DIRECTIONS] = {1, 1};
    const auto charge = read_jet<MAX_BATCH_DIRECTIONS>(arrays, OF_CHARGES, atom, 0, as_given);
    const auto width = read_jet<MAX_BATCH_DIRECTIONS>(arrays, OF_WIDTHS, atom, 0, as_given);
    const auto smear = charge * width * width;
    UNROLLED
    for (int bits = 0; bits < MOST_PARTS; bits++) {
        row[SURVEY_NET_CHARGE + bits] += part_of(charge, bits);
        row[SURVEY_SMEAR + bits] += part_of(smear, bits);
    }
    double position[3];
    UNROLLED
    for (int c = 0; c < 3; c++)
        position[c] = read_given(arrays, OF_POSITIONS, 0, atom, c);
    const bool acts = is_source(arrays, atom);
    row[SURVEY_SOURCES] += acts;
    UNROLLED
    for (int way = 0; way < 6; way++) {
        const double *axis = axes + 3 * (way % 3), reach = (way < 3 ? 1 : -1) * dot(position, axis);
        if (way % 3 < periodic_axes_of(system.boundary) && reach > MAX_CELLS_AWAY * dot(axis, axis))
            row[SURVEY_FLAW] = larger(row[SURVEY_FLAW], FLAW(FLAW_VALUE, number, OF_POSITIONS));
        row[SURVEY_REACH + way] = larger(row[SURVEY_REACH + way], reach);
        if (acts)
            row[SURVEY_SOURCES_REACH + way] = larger(row[SURVEY_SOURCES_REACH + way], reach);
    }
}

struct survey_atoms {
    static MEMBER void run(const tile_place &at) {
        const batch_arrays &arrays = at.work.arrays;
        const batch_outline &system = at.outline();
        double row[SURVEY_READINGS], axes[9];
        UNROLLED
        for (int k = 0; k < SURVEY_READINGS; k++)
            row[k] = k >= SURVEY_MARK && k < SURVEY_LARGEST ? -HUGE_VAL : 0;
        row[SURVEY_FLAW] = NO_FLAW;
        double cell[9];
        UNROLLED
        for (int k = 0; k < 9; k++) {
            row[SURVEY_CELL + k] = cell[k] = read_given(arrays, OF_CELLS, 0, system.number, k);
            UNROLLED
            for (int direction = 1; direction <= MAX_BATCH_DIRECTIONS; direction++)
                if (!(system.boundary >> k / 3 & 1))
                    note_size(read_given(arrays, OF_CELLS, direction, system.number, k),
                              &row[SURVEY_LARGEST + direction * VARIABLES + OF_CELLS]);
        }
        find_axes(system.boundary, cell, axes);
        at.for_each(SURVEYED_ATOMS, system.atoms, [&](int number) {
            survey_values(arrays, system.first_atom + number, number, row);
            survey_place(arrays, system, number, axes, row);
        });
        double *out = at.work.rows + (size_t)(system.first_row + at.tile) * SURVEY_READINGS;
        UNROLLED
        for (int k = 0; k < SURVEY_READINGS; k++) {
            const bool is_shared = k >= SURVEY_CELL && k < SURVEY_FLAW;
            const double all = is_shared         ? row[k]
                               : k < SURVEY_MARK ? sum_of_lanes(row[k])
                                                 : largest_of_lanes(row[k]);
            if (at.lane == k % LANES)
                out[k] = all;
        }
    }
};

#endif
