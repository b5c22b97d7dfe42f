/* Ewald's split, S(r) = erf(r)/r, with alpha as the unit of inverse length. */
#ifndef KERNELS_PLAN_GAUSSIAN_H
#define KERNELS_PLAN_GAUSSIAN_H

#include "kernels/plan/curve_fit.h"

#define GAUSSIAN_SELF M_2_SQRTPI /* S(0) */
#define GAUSSIAN_BACKGROUND M_PI /* the integral of 1/r - S over space */

/* S against r^2. Beyond its range S is 1/r to the last bit. */
extern const curve_function gaussian_smooth;

/* A cutoff, or the distance at which the pairs have converged to the last bit if that is less. */
static inline double gaussian_reach(double cutoff) {
    return fmin(cutoff, sqrt(gaussian_smooth.range));
}

/* The transform of S, over 4 pi / k^2, against k^2. Beyond its range it is dropped. */
extern const curve_function gaussian_filter;

#endif
