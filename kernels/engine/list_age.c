#include "kernels/engine/list_age.h"

#include "kernels/model/cell.h"

#include <string.h>

/* Covers the rounding of distances that were measured in floats. */
static const double safety = 0.999;

/* At least 1. Gershgorin's bound, which is exact for a strain along the axes. */
static double shrinkage(const double before[9], const double now[9]) {
    double inverse[9], back[9], most = 1;
    cell_inverse(now, inverse);
    cell_multiply(inverse, before, back);
    for (int a = 0; a < 3; a++) {
        double row = 0;
        for (int b = 0; b < 3; b++)
            row += fabs(dot(back + 3 * a, back + 3 * b));
        most = fmax(most, row);
    }
    return sqrt(most);
}

void list_age_follow(list_age *age, const job *work, const step_input *step) {
    for (int i = 0; i < 9; i++)
        age->cell[i] =
            step->geometry[CHANNEL_COULOMB].cell[i] / work->channel[CHANNEL_COULOMB].buffer;
    for (const job_channel *each = work->channel; each < work->channel + CHANNELS; each++)
        if (uses_pair_list(each))
            age->cutoff = fmax(age->cutoff, each->cutoff / each->buffer);
}

double list_age_allowance(const list_age *age) {
    if (!age->is_built)
        return -1;
    return ((age->cutoff + safety) / shrinkage(age->built_cell, age->cell) - age->cutoff) / 2;
}

void list_age_renew(list_age *age) {
    memcpy(age->built_cell, age->cell, sizeof age->cell);
    age->is_built = true;
}
