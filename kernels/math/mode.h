/* The reciprocal-space terms. */
#ifndef KERNELS_MATH_MODE_H
#define KERNELS_MATH_MODE_H

#include "kernels/math/curve.h"

/* The signed wave numbers of an entry of the half spectrum. */
SHARED void mode_of_entry(const int grid[3], int x, int y, int z, int mode[3]) {
    /* Two planes hold both k and -k. On a Nyquist line of a skewed cell their wave numbers would
     * not be opposite, so each takes those of the same one of the two. */
    const bool holds_both = z == 0 || 2 * z == grid[2];
    const bool y_is_own_mirror = y == 0 || 2 * y == grid[1];
    if (holds_both && (2 * y > grid[1] || (y_is_own_mirror && 2 * x > grid[0]))) {
        x = x ? grid[0] - x : 0;
        y = y ? grid[1] - y : 0;
    }
    mode[0] = 2 * x > grid[0] ? x - grid[0] : x;
    mode[1] = 2 * y > grid[1] ? y - grid[1] : y;
    mode[2] = z;
}

FORMULA void wave_vector(const int mode[3], const real reciprocal[9], real k[3]) {
    const real two_pi = (real)(2 * M_PI);
    const real turns[3] = {two_pi * mode[0], two_pi * mode[1], two_pi * mode[2]};
    transform(turns, reciprocal, k);
}

/* The influence function 4 pi f(k^2) / (V k^2) times weight, which undoes the window. With sums,
 * also adds the mode's energy and virial; power is its |rho|^2, doubled if it stands for -k too. */
FORMULA real influence(const curve *filter, const real k[3], real inverse_volume, real weight,
                       real power, bool wants_energy, real sums[SUMS]) {
    const real k2 = dot(k, k);
    if (k2 == 0 || k2 >= (real)filter->range)
        return 0;
    real value, slope;
    curve_at(filter, k2, &value, &slope);
    const real inverse_k2 = 1 / k2;
    const real bare = (real)(4 * M_PI) * inverse_volume * inverse_k2 * weight;
    if (wants_energy) {
        const real energy = (real)0.5 * bare * value * power;
        sums[SUM_ENERGY] += energy;
        for (int c = 0; c < 3; c++)
            sums[SUM_VIRIAL + c] += energy;
        add_to_virial(bare * (slope - value * inverse_k2) * power, k, sums);
    }
    return bare * value;
}

/* Likewise for dispersion, which attracts, and keeps k = 0. */
FORMULA real dispersion_influence(real beta2, const real k[3], real inverse_volume, real weight,
                                  real power, bool wants_energy, real sums[SUMS]) {
    const real b2 = dot(k, k) / (4 * beta2), b = sqrt(b2), root_pi = (real)(2 / M_2_SQRTPI);
    if (b2 > 40)
        return 0;
    const real decay = exp(-b2), tail = root_pi * b * erfc(b) - decay;
    const real bare = -(real)(M_PI / 3) * root_pi * beta2 * sqrt(beta2) * inverse_volume * weight;
    const real value = bare * (decay + 2 * b2 * tail);
    if (wants_energy) {
        const real energy = (real)0.5 * value * power;
        sums[SUM_ENERGY] += energy;
        for (int c = 0; c < 3; c++)
            sums[SUM_VIRIAL + c] += energy;
        add_to_virial(bare * 3 * tail / (4 * beta2) * power, k, sums);
    }
    return value;
}

#endif
