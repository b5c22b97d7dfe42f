/* The first prolate spheroidal wave function (Slepian and Pollak 1961): of all functions on
 * [-1, 1], the one with the most of its transform inside the bandwidth. There the transform has the
 * function's own shape. */
#ifndef KERNELS_TABLES_PROLATE_H
#define KERNELS_TABLES_PROLATE_H

/* Enough for bandwidths up to 45. */
enum { PROLATE_TERMS = 64 };

/* A power series in x^2. */
typedef struct even_series {
    long double term[PROLATE_TERMS];
} even_series;

/* Scaled so that its integral from 0 to 1 is 1. */
even_series prolate_of(double bandwidth);

long double series_value(const even_series *series, long double x2);
long double series_slope(const even_series *series, long double x2); /* against x^2 */

#endif
