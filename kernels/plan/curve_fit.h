#ifndef KERNELS_PLAN_CURVE_FIT_H
#define KERNELS_PLAN_CURVE_FIT_H

#include "kernels/math/curve.h"

typedef struct curve_function {
    long double (*value)(long double x);
    long double (*slope)(long double x);
    double range;
} curve_function;

/* Writes pieces + 1 pieces in the layout of math/curve.h, by interpolation at Chebyshev nodes. */
void curve_fit(const curve_function *function, int pieces, int terms, double *coefficients);

#endif
