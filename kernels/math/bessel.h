/* The modified Bessel functions of the second kind, which neither C nor CUDA has. */
#ifndef KERNELS_MATH_BESSEL_H
#define KERNELS_MATH_BESSEL_H

#include "kernels/math/formula.h"

#define EULER_GAMMA 0.57721566490153286061

typedef struct bessel_pair {
    double k0, k1;
} bessel_pair;

/* The power series. Up to x = 2 its terms cancel by less than one digit. */
HOST_DEVICE bessel_pair bessel_k_by_series(double x) {
    const double quarter_square = x * x / 4;
    double term = 1;                            /* (x/2)^2n / n!^2 */
    double digamma = -EULER_GAMMA - log(x / 2); /* psi(n + 1) - ln(x/2) */
    double k0 = 0, rest = 0;
    UNROLLED
    for (int n = 0; n < 13; n++) {
        const double next = 1.0 / (n + 1);
        k0 += term * digamma;
        rest += term * next * (digamma + next / 2);
        digamma += next;
        term *= quarter_square * (next * next);
    }
    const bessel_pair found = {k0, 1 / x - x / 2 * rest};
    return found;
}

/* K0(x) is exp(-x) times the integral of exp(-u^2) / sqrt(2x + u^2) over all u, and K1 has
 * 1 + u^2/x in it too. From x = 2 on, the trapezoid rule with this step errs by less than 1e-16. */
HOST_DEVICE bessel_pair bessel_k_by_quadrature(double x) {
    const double step = 0.3;
    double plain = inverse_sqrt(2 * x) / 2, moment = 0;
    UNROLLED
    for (int n = 1; n <= 20; n++) {
        const double u2 = (step * n) * (step * n), term = exp(-u2) * inverse_sqrt(2 * x + u2);
        plain += term;
        moment += term * u2;
    }
    const double scale = 2 * step * exp(-x);
    const bessel_pair found = {scale * plain, scale * (plain + moment / x)};
    return found;
}

/* K0 and K1 of x > 0, to a few units in the last place. */
HOST_DEVICE bessel_pair bessel_k(double x) {
    return x < 2 ? bessel_k_by_series(x) : bessel_k_by_quadrature(x);
}

#endif
