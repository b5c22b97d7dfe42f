/* The spatial sort's bins: columns along the third cell vector, cut into thin slices. Bin (a, b, c)
 * has the number (a * bins[1] + b) * bins[2] + c, so a stretch of a column is contiguous. Each
 * column's atoms are cut into clusters, which the pair kernels take one at a time (Pall and Hess
 * 2013). */
#ifndef KERNELS_MATH_BINS_H
#define KERNELS_MATH_BINS_H

#include "kernels/engine/step.h"
#include "kernels/math/formula.h"
#include "protocol/model/bounds.h"

enum { CLUSTER = 8, MOST_RUNS = 1 << 20 /* for divide_down */ };

/* Wide Gaussians need a long cutoff, so a system with widths has this many times MAX_CANDIDATES. */
enum { WIDTHS_CROWDING = 8 };

/* Consecutive atoms of the sort. */
typedef struct cluster_range {
    int first, count;
} cluster_range;

/* Clusters are numbered from the bins' starts alone. That leaves a column up to one empty one. */
HOST_DEVICE int first_cluster_of(const int bins[3], const int *bin_start, int column) {
    return bin_start[column * bins[2]] / CLUSTER + column;
}

HOST_DEVICE cluster_range cluster_in(const int bins[3], const int *bin_start, int column,
                                     int cluster) {
    const int start = bin_start[column * bins[2]];
    const int atoms = bin_start[(column + 1) * bins[2]] - start;
    const int clusters = (atoms + CLUSTER - 1) / CLUSTER;
    const int place = cluster - first_cluster_of(bins, bin_start, column);
    cluster_range range = {start, 0};
    if (place < clusters) { /* in even shares */
        const int least = atoms / clusters, larger = atoms % clusters;
        range.first += place * least + (place < larger ? place : larger);
        range.count = least + (place < larger);
    }
    return range;
}

HOST_DEVICE cluster_range cluster_at(const int bins[3], const int *bin_start, int cluster) {
    int column = 0;
    for (int end = bins[0] * bins[1]; end - column > 1;) {
        const int middle = (column + end) / 2;
        if (first_cluster_of(bins, bin_start, middle) <= cluster)
            column = middle;
        else
            end = middle;
    }
    return cluster_in(bins, bin_start, column, cluster);
}

/* Every image of every bin within reach of a cluster. */
typedef struct bin_box {
    int first[3], last[3];   /* counted on past the cell's faces */
    int first_layer, layers; /* of cells along the third vector */
    /* In bins from the first: the cluster's ends, and its reach. Floats do for a rounded-up guess.
     */
    float low[3], high[3], reach[3], skew;
    int runs;
    int most_candidates; /* the limit on the runs and their atoms together */
} bin_box;

/* Consecutive atoms of the sort, and the cell translation of the image in which they are met. */
typedef struct bin_run {
    int first, end;
    int image[3];
} bin_run;

/* The cluster spans the fractional coordinates from low to high. */
HOST_DEVICE bin_box bin_box_around(const int bins[3], const double low[3], const double high[3],
                                   const step_geometry *geometry) {
    const double *reach = geometry->reach;
    bin_box box;
    box.skew = (float)(1.001 * geometry->skew);
    for (int axis = 0; axis < 3; axis++) {
        box.first[axis] = (int)floor((low[axis] - reach[axis]) * bins[axis]);
        box.last[axis] = (int)floor((high[axis] + reach[axis]) * bins[axis]);
        box.low[axis] = (float)(low[axis] * bins[axis] - box.first[axis] - 1e-3);
        box.high[axis] = (float)(high[axis] * bins[axis] - box.first[axis] + 1e-3) * 1.00001F;
        box.reach[axis] = (float)(reach[axis] * bins[axis]);
    }
    box.first_layer = divide_down(box.first[2], bins[2]);
    box.layers = divide_down(box.last[2], bins[2]) - box.first_layer + 1;
    /* A thin column's cluster is long. It may meet more, since the column has few of them. */
    const double lengths = 1 + floor((high[2] - low[2]) / (2 * reach[2] + 8.0 / bins[2]));
    const int crowding = geometry->has_widths ? (int)WIDTHS_CROWDING : 1;
    box.most_candidates = (int)fmin(lengths * crowding * MAX_CANDIDATES, 1 << 24);
    const double runs =
        (box.last[0] - box.first[0] + 1.0) * (box.last[1] - box.first[1] + 1.0) * box.layers;
    box.runs = runs > box.most_candidates || runs > MOST_RUNS ? box.most_candidates + 1 : (int)runs;
    return box;
}

/* How much of the reach it takes to get to a column along one axis, squared. */
HOST_DEVICE float reach_used(const bin_box *box, int axis, int column) {
    const float gap =
        fmaxf(fmaxf((float)column - box->high[axis], box->low[axis] - (float)(column + 1)), 0);
    return rough_ratio(gap * gap, box->reach[axis] * box->reach[axis]);
}

/* A far column's run is shorter, so that the runs fill a ball and not the whole box. */
HOST_DEVICE bin_run bin_box_run(const bin_box *box, const int bins[3], const int *bin_start,
                                int number) {
    const int across = box->last[1] - box->first[1] + 1, column = divide_down(number, box->layers);
    const int row = divide_down(column, across), a = box->first[0] + row,
              b = box->first[1] + column - row * across;
    bin_run run = {0,
                   0,
                   {divide_down(a, bins[0]), divide_down(b, bins[1]),
                    box->first_layer + number - column * box->layers}};
    const float left =
        box->skew - reach_used(box, 0, a - box->first[0]) - reach_used(box, 1, b - box->first[1]);
    const float height = box->reach[2] * sqrtf(fminf(fmaxf(left, 0), 1));
    const int base = box->first[2] - run.image[2] * bins[2];
    const int lowest = base + (int)fmaxf(box->low[2] - height, 0),
              highest = base + (int)(box->high[2] + height);
    const int bottom = lowest > 0 ? lowest : 0, top = highest < bins[2] ? highest + 1 : bins[2];
    if (left < 0 || bottom >= top)
        return run;
    const int *start =
        bin_start + ((a - run.image[0] * bins[0]) * bins[1] + b - run.image[1] * bins[1]) * bins[2];
    run.first = start[bottom];
    run.end = start[top];
    return run;
}

#endif
