/* A wire's 1/r, truncated at a cylinder of radius R round its axis (Rozzi et al. 2006). With the
 * wave numbers x / R across the axis and y / R along it, the transform 4 pi / k^2 gains the factor
 *
 *     1 + x J1(x) K0(y) - y J0(x) K1(y).
 *
 * For y = 0 the charges are lines. If the image n periods L along counts as 1/|r + nL| - 1/|nL|,
 * a line's potential is 2 ln(2L / rho) - 2 gamma. Only 2 ln(R / rho) of that is truncated, which
 * leaves no step at R and gives the factor 1 - J0(x). The rest is a constant, and goes to k = 0. */
#ifndef KERNELS_MATH_CYLINDER_H
#define KERNELS_MATH_CYLINDER_H

#include "kernels/engine/step.h"
#include "kernels/math/bessel.h"

/* Keeps the Bessel functions out of the loops that other boundaries run. */
#ifdef __CUDACC__
#define OUT_OF_LINE inline __device__ __noinline__
#else
#define OUT_OF_LINE static inline
#endif

/* A strain carries the padded cell along and keeps R. The factor then changes with k^2 and, apart
 * from that, with the period; the axis's tilt is all in k^2, since y depends on the period alone.
 * At k = 0 the members are the transform's own, over 4 pi. */
typedef struct cylinder_mode {
    double factor;
    double slope;     /* against k^2 */
    double axial;     /* minus the slope against the period's logarithm */
    double isotropic; /* the same for the volume's, which only k = 0 has */
} cylinder_mode;

HOST_DEVICE cylinder_mode cylinder_at_zero(double radius, double period, double volume) {
    const double per_logarithm = volume / (2 * M_PI * period);
    const double constant = per_logarithm * (log(2 * period / radius) - EULER_GAMMA);
    const cylinder_mode found = {radius * radius / 4 + constant, 0, constant - per_logarithm,
                                 -constant};
    return found;
}

HOST_DEVICE cylinder_mode cylinder_factor(double radius, double x, double y) {
    cylinder_mode found = {1, 0, 0, 0};
    if (y > 50) /* K0 and K1 are below 1e-22 */
        return found;
    const double bessel_j0 = j0(x), j1_over_x = x > 0 ? j1(x) / x : 0.5;
    double k0 = 0, y_k1 = 1;
    if (y > 0) {
        const bessel_pair modified = bessel_k(y);
        k0 = modified.k0;
        y_k1 = y * modified.k1;
        found.axial = -y_k1 * j1_over_x * (x * x + y * y);
    }
    found.factor = 1 + x * x * j1_over_x * k0 - bessel_j0 * y_k1;
    found.slope = radius * radius / 2 * (bessel_j0 * k0 + j1_over_x * y_k1);
    return found;
}

/* For the mode (a, b, c) of a cell whose vectors are at right angles, and periodic along that axis.
 * Phases run to hundreds of turns, so this is never in floats. */
OUT_OF_LINE cylinder_mode cylinder_at(double radius, const step_geometry *geometry, int axis, int a,
                                      int b, int c) {
    const int mode[3] = {a, b, c};
    double across2 = 0, along2 = 0;
    UNROLLED
    for (int row = 0; row < 3; row++) {
        const double *vector = geometry->reciprocal + 3 * row;
        const double turns2 = (double)mode[row] * mode[row] * dot(vector, vector);
        across2 += row == axis ? 0 : turns2;
        along2 += row == axis ? turns2 : 0;
    }
    if (a | b | c)
        return cylinder_factor(radius, 2 * M_PI * radius * sqrt(across2),
                               2 * M_PI * radius * sqrt(along2));
    const double *along = geometry->reciprocal + 3 * axis;
    return cylinder_at_zero(radius, inverse_sqrt(dot(along, along)), 1 / geometry->inverse_volume);
}

#endif
