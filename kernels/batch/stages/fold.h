/* Folds each system's rows of readings into one, in an order that only their number decides. */
#ifndef KERNELS_BATCH_STAGES_FOLD_H
#define KERNELS_BATCH_STAGES_FOLD_H

#include "kernels/batch/stages/lanes.h"
#include "kernels/math/arrays.h"

/* A result that is too large for its type becomes infinite. Returns whether it is finite. */
HOST_DEVICE bool store_result(int32_t type, void *array, size_t index, double value) {
    const bool is_float = type == COULOMB_FLOAT32;
    const bool fits = fabs(value) <= (is_float ? (double)FLT_MAX : DBL_MAX);
    if (is_float)
        ((float *)array)[index] = (float)(fits ? value : value * INFINITY);
    else
        ((double *)array)[index] = value;
    return fits;
}

/* The round is the distance between the rows that are left. */
struct fold_rows {
    static MEMBER void run(const tile_place &at) {
        const batch_work &work = at.work;
        const batch_outline &system = at.outline();
        const int apart = at.round, first = at.tile * FOLDED_ROWS;
        if (at.tile % apart)
            return;
        const int width = work.plans ? (int)SUMMED_READINGS : (int)SURVEY_READINGS;
        const int mark = work.plans ? (int)SUMMED_MARK : (int)SURVEY_MARK;
        const int count = lesser((system.rows - first - 1) / apart + 1, (int)FOLDED_ROWS);
        double *rows = work.rows + (size_t)(system.first_row + first) * width;
        for (int k = at.lane; k < width; k += LANES) {
            double all = rows[k];
            UNROLLED_BY(8)
            for (int row = 1; row < count; row++) {
                const double next = rows[(size_t)row * apart * width + k];
                all = k < mark ? all + next : larger(all, next);
            }
            rows[k] = all;
            if ((int64_t)apart * FOLDED_ROWS >= work.most_rows)
                hand_over(at, width, k, all);
        }
    }

    static MEMBER void hand_over(const tile_place &at, int width, int k, double reading) {
        const batch_arrays &arrays = at.work.arrays;
        const size_t number = (size_t)at.outline().number;
        at.work.readings[(size_t)at.system * width + k] = reading;
        if (!at.work.plans || k >= SUMMED_FORCES)
            return;
        void *array = k == SUMMED_ENERGY ? arrays.energies : arrays.derivative[OF_CELLS];
        if (array)
            store_result(arrays.totals_type, array,
                         k == SUMMED_ENERGY ? number : 9 * number + k - SUMMED_VIRIAL, reading);
    }
};

#endif
