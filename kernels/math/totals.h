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
                                   const step_input *step) {
    return -constants->background * charges->net * step->geometry[CHANNEL_COULOMB].inverse_volume;
}

typedef struct channel_sums {
    double mesh[SUMS];
    double pairs[SUMS]; /* these count each pair from both ends */
} channel_sums;

SHARED double virial_of(const channel_sums *sums, int a, int b) {
    const int slot = SUM_VIRIAL + (a == b ? a : a + b + 2);
    return sums->mesh[slot] + 0.5 * sums->pairs[slot];
}

SHARED void write_result(const job_constants *constants, const charge_sums *charges,
                         const step_input *step, const channel_sums sums[CHANNELS],
                         coulomb_result *out) {
    const channel_sums *coulomb = &sums[CHANNEL_COULOMB], *vdw = &sums[CHANNEL_VDW];
    const double unit = constants->energy_unit, vdw_unit = constants->vdw_energy_unit;
    const double vdw_density = step->geometry[CHANNEL_VDW].inverse_volume;
    const double background = 0.5 * charges->net * background_potential(constants, charges, step);
    /* Adding zero turns a negative zero into a plain one. */
    double energy = 0;
    energy += out->energy_mesh = unit * coulomb->mesh[SUM_ENERGY];
    energy += out->energy_self = unit * -0.5 * constants->self * charges->squares + 0.0;
    energy += out->energy_background = unit * background + 0.0;
    energy += out->energy_pairs = unit * 0.5 * coulomb->pairs[SUM_ENERGY];
    energy += out->energy_listed = unit * 0.5 * coulomb->pairs[SUM_LISTED_ENERGY];
    energy += out->energy_vdw_pairs = vdw_unit * 0.5 * vdw->pairs[SUM_ENERGY];
    energy += out->energy_vdw_listed = vdw_unit * 0.5 * vdw->pairs[SUM_LISTED_ENERGY];
    energy += out->energy_vdw_mesh = vdw_unit * (vdw->mesh[SUM_ENERGY] + constants->vdw_self);
    energy += out->energy_vdw_tail = vdw_unit * constants->tail_energy * vdw_density + 0.0;
    out->energy = energy;
    const double diagonal = unit * background + vdw_unit * constants->tail_virial * vdw_density;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            out->virial[3 * a + b] = unit * virial_of(coulomb, a, b) +
                                     vdw_unit * virial_of(vdw, a, b) + (a == b ? diagonal : 0);
}

#endif
