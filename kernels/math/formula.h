/* Lets one formula compile as C, in double precision, and as CUDA, in either precision.
 * Formulas work in the split's units: lengths times alpha, charges over the job's charge unit,
 * and a Coulomb constant of 1. So no caller's choice of units can overflow a float. */
#ifndef KERNELS_MATH_FORMULA_H
#define KERNELS_MATH_FORMULA_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define SHARED __device__ __forceinline__
#define FORMULA                                                                                    \
    template <typename real>                                                                       \
    SHARED

SHARED float inverse_sqrt(float x) {
    return rsqrtf(x);
}

SHARED double inverse_sqrt(double x) {
    return rsqrt(x);
}
#else
#define SHARED static inline
#define FORMULA SHARED
typedef double real;

SHARED double inverse_sqrt(double x) {
    return 1 / sqrt(x);
}
#endif

/* A row vector times a matrix stored by rows. */
FORMULA void transform(const real v[3], const real matrix[9], real out[3]) {
    for (int c = 0; c < 3; c++)
        out[c] = v[0] * matrix[c] + v[1] * matrix[3 + c] + v[2] * matrix[6 + c];
}

FORMULA real dot(const real a[3], const real b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* What a stage adds up: two energies, then the virial as xx, yy, zz, xy, xz, yz. */
enum { SUM_ENERGY, SUM_LISTED_ENERGY, SUM_VIRIAL, SUMS = SUM_VIRIAL + 6 };

FORMULA void add_to_virial(real factor, const real v[3], real sums[SUMS]) {
    for (int c = 0; c < 3; c++)
        sums[SUM_VIRIAL + c] += factor * v[c] * v[c];
    sums[SUM_VIRIAL + 3] += factor * v[0] * v[1];
    sums[SUM_VIRIAL + 4] += factor * v[0] * v[2];
    sums[SUM_VIRIAL + 5] += factor * v[1] * v[2];
}

#endif
