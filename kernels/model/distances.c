#include "kernels/model/distances.h"

#include "kernels/math/listed.h"

#include <stdlib.h>

enum { SAMPLES = 9 };

double distance_to_nearest(const double *points, int count, int from, const listed_pairs *listed) {
    const double *own = points + 3 * (size_t)from;
    double least = INFINITY;
    for (int i = 0; i < count; i++) {
        const double *at = points + 3 * (size_t)i;
        const double d[3] = {at[0] - own[0], at[1] - own[1], at[2] - own[2]}, r2 = dot(d, d);
        if (r2 > 0 && r2 < least &&
            !(listed &&
              is_listed(listed->partner, listed->start[from], listed->start[from + 1], i)))
            least = r2;
    }
    return isfinite(least) ? sqrt(least) : 0;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double distance_of_neighbours(const double *positions, int atoms, const listed_pairs *listed) {
    const int samples = atoms < SAMPLES ? atoms : SAMPLES;
    double distance[SAMPLES] = {0};
    for (int n = 0; n < samples; n++)
        distance[n] = distance_to_nearest(positions, atoms, n * atoms / samples, listed);
    qsort(distance, (size_t)samples, sizeof *distance, ascending);
    return distance[(samples - 1) / 2];
}
