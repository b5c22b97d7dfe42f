/* The two ways to write 1/r = S(r) + remainder. Ewald's (1921) has S = erf(r)/r, and 1/alpha as its
 * unit of length. The prolate one (Liang et al. 2025, arXiv:2505.09727) has the integral of a
 * prolate function in place of erf, and the cutoff as its unit. */
#ifndef KERNELS_TABLES_SPLIT_H
#define KERNELS_TABLES_SPLIT_H

#include "kernels/tables/curve_fit.h"

typedef struct split {
    curve_function smooth; /* S against r^2. Beyond its range S is 1/r to the last bit */
    curve_function
        filter;        /* S's transform, over 4 pi / k^2, against k^2; dropped beyond its range */
    double self;       /* S(0) */
    double background; /* the integral of 1/r - S over space */
} split;

/* A bandwidth of 0 gives Ewald's. */
split split_of(double bandwidth);

/* A cutoff, or the distance at which Ewald's pairs have converged to the last bit if that is less.
 */
double gaussian_reach(double cutoff);

/* That distance in the caller's units. */
static inline double exact_cutoff(double alpha) {
    return gaussian_reach(INFINITY) / alpha;
}

#endif
