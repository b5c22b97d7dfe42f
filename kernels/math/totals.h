/* What follows from sums over all atoms: the self and background terms, and the step's result. */
#ifndef KERNELS_MATH_TOTALS_H
#define KERNELS_MATH_TOTALS_H

#include "kernels/math/formula.h"
#include "kernels/step.h"

typedef struct charge_sums {
    double net, squares, largest;
    double overlap; /* with the planned charges, scaled to unit norm */
} charge_sums;

SHARED void charge_sums_add(charge_sums *sums, double charge, double planned) {
    sums->net += charge;
    sums->squares += charge * charge;
    sums->largest = fmax(sums->largest, fabs(charge));
    sums->overlap += charge * planned;
}

/* A common factor leaves the relative error as it is, so it counts only where floats run out. */
SHARED bool charges_have_drifted(const charge_sums *sums, const job_constants *constants) {
    if (sums->largest == 0)
        return false;
    const double new_part = 1 - sums->overlap * sums->overlap / sums->squares;
    return sums->largest > 1e6 || sums->largest < 1e-6 ||
           new_part > constants->charge_margin * constants->charge_margin;
}

/* The error stays as it is when forces fall, so the relative error grows. This is the least that
 * the squares of all force components may add up to. */
SHARED double least_force_squares(const step_input *step, const charge_sums *charges, int atoms) {
    const double least = step->least_force * charges->squares;
    return least * least / atoms;
}

SHARED double background_potential(const job_constants *constants, const charge_sums *charges,
                                   const step_geometry *geometry) {
    return -constants->background * charges->net * geometry->inverse_volume;
}

/* The pair sums count each pair from both ends. */
SHARED void write_result(const job_constants *constants, const charge_sums *charges,
                         const step_geometry *geometry, const double mesh[SUMS],
                         const double pairs[SUMS], coulomb_result *out) {
    const double unit = constants->energy_unit;
    const double self = -0.5 * constants->self * charges->squares;
    const double background =
        0.5 * charges->net * background_potential(constants, charges, geometry);
    const double real_space = 0.5 * (pairs[SUM_ENERGY] + pairs[SUM_LISTED_ENERGY]);
    /* Adding zero turns a negative zero into a plain one. */
    out->energy = unit * (mesh[SUM_ENERGY] + self + background + real_space);
    out->energy_mesh = unit * mesh[SUM_ENERGY];
    out->energy_self = unit * self + 0.0;
    out->energy_background = unit * background + 0.0;
    out->energy_pairs = unit * 0.5 * pairs[SUM_ENERGY];
    out->energy_listed = unit * 0.5 * pairs[SUM_LISTED_ENERGY];
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++) {
            const int slot = SUM_VIRIAL + (a == b ? a : a + b + 2);
            out->virial[3 * a + b] =
                unit * (mesh[slot] + 0.5 * pairs[slot] + (a == b ? background : 0));
        }
}

#endif
