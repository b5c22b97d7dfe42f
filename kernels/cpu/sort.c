/* The spatial sort: a stable counting sort into the bins of math/bins.h.
 * CUDA twin: cuda/neighbours/sort.cu. */
#include "kernels/cpu/instance.h"

#include <string.h>

static int bin_of(const int bins[3], const double fractional[3]) {
    int bin = 0;
    for (int axis = 0; axis < 3; axis++)
        bin = bin * bins[axis] + (int)(fractional[axis] * bins[axis]);
    return bin;
}

void cpu_sort(cpu_channel *self) {
    const job_channel *work = self->work;
    const size_t bins = bin_count(work);
    /* Counting two places up leaves each bin's start in place once its atoms are filed. */
    int *start = self->bin_start;
    memset(start, 0, (bins + 2) * sizeof *start);
    for (int i = 0; i < work->atoms; i++)
        start[bin_of(work->bins, self->fractional[i]) + 2]++;
    for (size_t bin = 2; bin <= bins; bin++)
        start[bin] += start[bin - 1];
    for (int i = 0; i < work->atoms; i++)
        self->order[start[bin_of(work->bins, self->fractional[i]) + 1]++] = i;
}
