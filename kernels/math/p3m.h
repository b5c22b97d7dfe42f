/* What P3M adds to the mesh pipeline (Hockney and Eastwood 1988), in units of 1/alpha. The optimal
 * influence function for ik is as in Deserno and Holm 1998, and that for analytic differentiation
 * as in Ballenegger, Cerda and Holm 2012. */
#ifndef KERNELS_MATH_P3M_H
#define KERNELS_MATH_P3M_H

#include "kernels/math/mode.h"

/* An axis' table has these for each wave number from 0 to the Nyquist one. With W^2 as the weight
 * of each alias: the number's own weight and its nearest alias's, over the square of their total;
 * and the mean and variance of the aliases' wave numbers. */
enum { ALIAS_OWN, ALIAS_NEAREST, ALIAS_MEAN, ALIAS_VARIANCE, ALIAS_COLUMNS };

/* The optimal influence function over 4 pi f(k^2) / (V k^2). The sums that hold f take the 8
 * nearest aliases, since it has died away at the others. */
FORMULA real optimal_weight(const real *const aliases[3], const int grid[3], const int mode[3],
                            const real reciprocal[9], bool is_ik) {
    const real two_pi = (real)(2 * M_PI);
    const real *row[3];
    real k[3], mean[3], mean_k[3], variance = 0, sum = 0;
    wave_vector(mode, reciprocal, k);
    const real k2 = dot(k, k);
    if (k2 == 0)
        return 1;
    for (int axis = 0; axis < 3; axis++) {
        const int sign = mode[axis] < 0 ? -1 : 1;
        row[axis] = aliases[axis] + ALIAS_COLUMNS * sign * mode[axis];
        mean[axis] = two_pi * (real)sign * row[axis][ALIAS_MEAN];
        variance += two_pi * two_pi * row[axis][ALIAS_VARIANCE] *
                    dot(reciprocal + 3 * axis, reciprocal + 3 * axis);
    }
    for (int corner = 0; corner < 8; corner++) {
        int alias[3];
        real weight = 1, alias_k[3];
        for (int axis = 0; axis < 3; axis++) {
            const int is_aliased = corner >> axis & 1;
            alias[axis] = mode[axis] + is_aliased * (mode[axis] < 0 ? grid[axis] : -grid[axis]);
            weight *= row[axis][is_aliased ? ALIAS_NEAREST : ALIAS_OWN];
        }
        wave_vector(alias, reciprocal, alias_k);
        const real alias_k2 = dot(alias_k, alias_k), exponent = (k2 - alias_k2) / 4;
        if (exponent > -36) /* and the cap keeps a float finite where f(k^2) is 0 anyway */
            sum += weight * exp(exponent < 40 ? exponent : (real)40) *
                   (is_ik ? dot(k, alias_k) / alias_k2 : 1);
    }
    transform(mean, reciprocal, mean_k);
    return is_ik ? sum : sum * k2 / (dot(mean_k, mean_k) + variance);
}

/* The k by which an entry is differentiated. A Nyquist wave has no slope at the nodes. */
FORMULA void ik_vector(const int grid[3], const int index[3], const real reciprocal[9], real k[3]) {
    int mode[3];
    for (int axis = 0; axis < 3; axis++)
        mode[axis] = 2 * index[axis] < grid[axis]   ? index[axis]
                     : 2 * index[axis] > grid[axis] ? index[axis] - grid[axis]
                                                    : 0;
    wave_vector(mode, reciprocal, k);
}

#endif
