/* Which quadrupoles are taken. */
#ifndef KERNELS_MATH_MULTIPOLES_QUADRUPOLE_H
#define KERNELS_MATH_MULTIPOLES_QUADRUPOLE_H

#include "kernels/math/formula.h"

/* Of a quadrupole's size. It lets through what has been rounded to floats or to six digits. */
#define QUADRUPOLE_SLACK 1e-5

/* Takes the symmetric and traceless part. Returns whether the rest is only rounding, or noise. */
HOST_DEVICE bool fit_quadrupole(const double given[9], double noise, double out[6]) {
    double size = 0, misfit = 0;
    UNROLLED
    for (int i = 0; i < 9; i++)
        size += given[i] * given[i];
    const double mean = (given[0] + given[4] + given[8]) * (1.0 / 3);
    UNROLLED
    for (int i = 0; i < 9; i++) {
        const double kept = (given[i] + given[i % 3 * 3 + i / 3]) / 2 - (i % 4 == 0 ? mean : 0);
        out[tensor_slot(i / 3, i % 3)] = kept;
        misfit += (given[i] - kept) * (given[i] - kept);
    }
    return !(misfit > QUADRUPOLE_SLACK * QUADRUPOLE_SLACK * size + noise * noise);
}

#endif
