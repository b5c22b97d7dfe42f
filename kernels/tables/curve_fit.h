#ifndef KERNELS_TABLES_CURVE_FIT_H
#define KERNELS_TABLES_CURVE_FIT_H

#include "kernels/math/curve.h"
#include "kernels/tables/prolate.h"

typedef long double (*series_function)(const even_series *series, long double x);

typedef struct curve_function {
    series_function value, slope;
    double range;
    even_series series; /* what the two are given */
} curve_function;

/* Interpolates at Chebyshev nodes, in a variable from -1/2 to 1/2 that spans the width. */
void polynomial_fit(series_function function, const even_series *series, long double centre,
                    long double width, int terms, double *coefficients);

/* Writes pieces + 1 such pieces in the layout of math/curve.h. */
void curve_fit(const curve_function *function, int pieces, int terms, double *coefficients);

#endif
