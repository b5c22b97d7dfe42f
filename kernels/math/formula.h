/* Lets one formula compile as C, in double precision, and as C++ or CUDA, in any kind of number.
 * Formulas work in a channel's units: lengths times alpha or over the cutoff, charges and depths
 * over the largest, and a Coulomb constant of 1. So no caller's units can overflow a float. */
#ifndef KERNELS_MATH_FORMULA_H
#define KERNELS_MATH_FORMULA_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define FORMULA                                                                                    \
    template <typename real>                                                                       \
    HOST_DEVICE
#else
#define FORMULA HOST_DEVICE
typedef double real;
#endif

#define PRAGMA(words) _Pragma(#words)

#ifdef __CUDACC__
#define HOST_DEVICE __device__ __forceinline__
#define MEMBER HOST_DEVICE

/* Here and below, CUDA's own functions spend three more instructions on denormals. */
HOST_DEVICE float inverse_sqrt(float x) {
    float root;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
}

HOST_DEVICE double inverse_sqrt(double x) {
    return rsqrt(x);
}

HOST_DEVICE float rough_ratio(float a, float b) {
    return __fdividef(a, b);
}

HOST_DEVICE float exp_of_minus(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(-(float)M_LOG2E * x));
    return power;
}

HOST_DEVICE float rough_inverse(float x) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}

HOST_DEVICE double exp_of_minus(double x) {
    return exp(-x);
}

HOST_DEVICE float binary_log(float x) {
    float power;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

HOST_DEVICE double binary_log(double x) {
    return log2(x);
}

#define UNROLLED _Pragma("unroll")
#define UNROLLED_BY(count) PRAGMA(unroll count)
#else
/* Inlining all of a batch's templates would take minutes. */
#if defined(__cplusplus) && !defined(INLINES_FORMULAS)
#define HOST_DEVICE static inline
#define MEMBER inline
#define UNROLLED
#else /* a loop is vectorised only if all that it calls is inlined */
#define HOST_DEVICE static inline __attribute__((always_inline))
#define MEMBER inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 41")
#endif
#define UNROLLED_BY(count)

HOST_DEVICE double inverse_sqrt(double x) {
    return 1 / sqrt(x);
}

HOST_DEVICE float rough_ratio(float a, float b) {
    return a / b;
}

HOST_DEVICE float rough_inverse(float x) {
    return 1 / x;
}

/* To within 1e-14, for x >= 0. A call to libm would keep its loop from being vectorised. */
HOST_DEVICE double exp_of_minus(double x) {
    const double small = (x < 64 ? x : 64) * (-1.0 / 32);
    double power = 1;
    UNROLLED
    for (int n = 11; n > 0; n--)
        power = 1 + power * (small * (1.0 / n));
    UNROLLED
    for (int squaring = 0; squaring < 5; squaring++)
        power *= power;
    return power;
}

/* Likewise to the last bits, for x > 0: its exponent, and the series of atanh for a mantissa within
 * a factor of root 2 of 1. */
HOST_DEVICE double binary_log(double x) {
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd,
                   two_to_52 = 0x4330000000000000;
    uint64_t bits;
    double exponent, mantissa, series = 0;
    memcpy(&bits, &x, sizeof bits);
    bits += one - root_half;
    const uint64_t top = two_to_52 | bits >> 52, rest = (bits << 12 >> 12) + root_half;
    memcpy(&exponent, &top, sizeof top);
    memcpy(&mantissa, &rest, sizeof rest);
    const double ratio = (mantissa - 1) / (mantissa + 1);
    UNROLLED
    for (int n = 19; n > 0; n -= 2)
        series = series * (ratio * ratio) + 2 * M_LOG2E / n;
    return (exponent - (0x1p52 + 1023)) + ratio * series;
}
#endif

/* For quotients up to 2^20. A GPU takes three times as long to divide integers. */
HOST_DEVICE int divide_down(int number, int by) {
    const int guess = (int)floorf(rough_ratio((float)number, (float)by)),
              rest = number - guess * by;
    return guess + (rest >= by) - (rest < 0);
}

FORMULA real not_below_zero(real x) {
    return x > 0 ? x : 0;
}

/* A row vector times a matrix stored by rows. */
FORMULA void transform(const real v[3], const real matrix[9], real out[3]) {
    UNROLLED
    for (int c = 0; c < 3; c++)
        out[c] = v[0] * matrix[c] + v[1] * matrix[3 + c] + v[2] * matrix[6 + c];
}

FORMULA real dot(const real a[3], const real b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

FORMULA void cross_product(const real a[3], const real b[3], real out[3]) {
    out[0] = a[1] * b[2] - a[2] * b[1];
    out[1] = a[2] * b[0] - a[0] * b[2];
    out[2] = a[0] * b[1] - a[1] * b[0];
}

/* A symmetric tensor goes as xx, yy, zz, xy, xz, yz. */
HOST_DEVICE int tensor_slot(int a, int b) {
    return a == b ? a : a + b + 2;
}

/* What a stage adds up: two energies, then the virial. */
enum { SUM_ENERGY, SUM_LISTED_ENERGY, SUM_VIRIAL, SUMS = SUM_VIRIAL + 6 };

HOST_DEVICE int virial_slot(int a, int b) {
    return SUM_VIRIAL + tensor_slot(a, b);
}

FORMULA void add_to_virial(real factor, const real v[3], real sums[SUMS]) {
    UNROLLED
    for (int c = 0; c < 3; c++)
        sums[SUM_VIRIAL + c] += factor * v[c] * v[c];
    sums[SUM_VIRIAL + 3] += factor * v[0] * v[1];
    sums[SUM_VIRIAL + 4] += factor * v[0] * v[2];
    sums[SUM_VIRIAL + 5] += factor * v[1] * v[2];
}

#endif
