/* Reads the caller's arrays. */
#ifndef KERNELS_BATCH_STAGES_INPUTS_H
#define KERNELS_BATCH_STAGES_INPUTS_H

#include "kernels/batch/stages/lanes.h"

/* The values in a row. */
HOST_DEVICE int width_of(int variable) {
    return variable == OF_CHARGES || variable == OF_WIDTHS      ? 1
           : variable == OF_POSITIONS || variable == OF_DIPOLES ? 3
                                                                : 9;
}

HOST_DEVICE bool is_moment(int variable) {
    return variable == OF_CHARGES || variable == OF_DIPOLES || variable == OF_QUADRUPOLES;
}

/* Direction 0 is the value itself. What is absent reads as 0. */
HOST_DEVICE double read_given(const batch_arrays &arrays, int variable, int direction, int row,
                              int column) {
    const bool is_cell = variable == OF_CELLS;
    const void *array = direction ? arrays.directions[variable] : arrays.value[variable];
    if (!array || direction > arrays.order)
        return 0;
    const size_t earlier = direction > 1 ? (size_t)(is_cell ? arrays.systems : arrays.atoms) : 0;
    const size_t index = (earlier + (size_t)row) * (size_t)width_of(variable) + (size_t)column;
    return (is_cell ? arrays.totals_type : arrays.array_type) == COULOMB_FLOAT32
               ? ((const float *)array)[index]
               : ((const double *)array)[index];
}

template <int order>
HOST_DEVICE jet<double, order> read_jet(const batch_arrays &arrays, int variable, int row,
                                        int column, const double *per_direction) {
    jet<double, order> x = read_given(arrays, variable, 0, row, column);
    UNROLLED
    for (int direction = 0; direction < order; direction++)
        part_of(x, 1 << direction) =
            read_given(arrays, variable, direction + 1, row, column) * per_direction[direction];
    return x;
}

/* Any other atom only feels the rest, and takes no room in their bins or their padded cell. */
HOST_DEVICE bool is_source(const batch_arrays &arrays, int atom) {
    bool has_moment = false;
    for (int direction = 0; direction <= arrays.order && !has_moment; direction++) {
        UNROLLED
        for (int variable = OF_CHARGES; variable <= OF_QUADRUPOLES; variable++)
            if (is_moment(variable) &&
                (direction ? arrays.directions[variable] : arrays.value[variable]))
                for (int c = 0; c < width_of(variable); c++)
                    has_moment |= read_given(arrays, variable, direction, atom, c) != 0;
    }
    return has_moment;
}

#endif
