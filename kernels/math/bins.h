/* The spatial sort's bins: columns along the third cell vector, cut into thin slices. Bin (a, b, c)
 * has the number (a * bins[1] + b) * bins[2] + c, so a stretch of a column is contiguous. */
#ifndef KERNELS_MATH_BINS_H
#define KERNELS_MATH_BINS_H

#include "kernels/math/formula.h"

/* Consecutive bins, and the cell translation of the image in which they are met. */
typedef struct bin_run {
    int first, end;
    int image[3];
} bin_run;

/* Visits every image of every bin that comes within the cutoff of a point. */
typedef struct bin_walk {
    int start_bin[3], start_image[3], span[3];
    int bin[3], image[3], left[3];
} bin_walk;

SHARED void bin_walk_rewind(bin_walk *walk, int axis) {
    walk->bin[axis] = walk->start_bin[axis];
    walk->image[axis] = walk->start_image[axis];
    walk->left[axis] = walk->span[axis];
}

SHARED void bin_walk_start(bin_walk *walk, const int bins[3], const double fractional[3],
                           const double reach[3]) {
    for (int axis = 0; axis < 3; axis++) {
        const int first = (int)floor((fractional[axis] - reach[axis]) * bins[axis]);
        const int last = (int)floor((fractional[axis] + reach[axis]) * bins[axis]);
        walk->start_image[axis] = (first < 0 ? first - bins[axis] + 1 : first) / bins[axis];
        walk->start_bin[axis] = first - walk->start_image[axis] * bins[axis];
        walk->span[axis] = last - first + 1;
        bin_walk_rewind(walk, axis);
    }
}

/* Returns whether the axis has been walked to its end. */
SHARED bool bin_walk_advance(bin_walk *walk, const int bins[3], int axis, int count) {
    walk->bin[axis] += count;
    if (walk->bin[axis] == bins[axis]) {
        walk->bin[axis] = 0;
        walk->image[axis]++;
    }
    walk->left[axis] -= count;
    return walk->left[axis] == 0;
}

SHARED bool bin_walk_next(bin_walk *walk, const int bins[3], bin_run *run) {
    if (walk->left[0] == 0)
        return false;
    const int to_top = bins[2] - walk->bin[2];
    const int count = walk->left[2] < to_top ? walk->left[2] : to_top;
    run->first = (walk->bin[0] * bins[1] + walk->bin[1]) * bins[2] + walk->bin[2];
    run->end = run->first + count;
    for (int axis = 0; axis < 3; axis++)
        run->image[axis] = walk->image[axis];
    if (bin_walk_advance(walk, bins, 2, count)) {
        bin_walk_rewind(walk, 2);
        if (bin_walk_advance(walk, bins, 1, 1)) {
            bin_walk_rewind(walk, 1);
            bin_walk_advance(walk, bins, 0, 1);
        }
    }
    return true;
}

/* The atoms in the walk's bins, plus one for each run. Stops counting once past the limit. */
SHARED int bin_walk_count(bin_walk walk, const int bins[3], const int *bin_start, int limit) {
    int count = 0;
    for (bin_run run; count <= limit && bin_walk_next(&walk, bins, &run);)
        count += 1 + bin_start[run.end] - bin_start[run.first];
    return count;
}

#endif
