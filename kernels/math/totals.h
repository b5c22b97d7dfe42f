/* What follows from sums over all atoms: the self and background terms, and the step's result. */
#ifndef KERNELS_MATH_TOTALS_H
#define KERNELS_MATH_TOTALS_H

#include "kernels/engine/step.h"
#include "kernels/math/formula.h"

#include <stddef.h>

typedef struct charge_sums {
    double net, squares, largest;
    double overlap; /* with the planned charges, scaled to unit norm */
} charge_sums;

HOST_DEVICE void charge_sums_add(charge_sums *sums, double charge, double planned) {
    sums->net += charge;
    sums->squares += charge * charge;
    sums->largest = fmax(sums->largest, fabs(charge));
    sums->overlap += charge * planned;
}

#define MOST_IN_CHARGE_UNITS 1e6

/* A common factor leaves the relative error as it is, so it counts only where floats run out. A
 * second state that is not there has sums of zero. */
HOST_DEVICE bool charges_have_drifted(const charge_sums sums[STATES],
                                      const job_constants *constants) {
    const double largest = fmax(sums[STATE_A].largest, sums[STATE_B].largest);
    bool has_drifted =
        largest > MOST_IN_CHARGE_UNITS || (largest > 0 && largest < 1 / MOST_IN_CHARGE_UNITS);
    for (const charge_sums *own = sums; own < sums + STATES; own++)
        has_drifted |= own->squares > 0 &&
                       own->squares < constants->free_spread * own->largest * own->largest &&
                       1 - own->overlap * own->overlap / own->squares >
                           constants->charge_margin * constants->charge_margin;
    return has_drifted;
}

HOST_DEVICE int pass_of_state(int state) {
    return state == STATE_A ? (int)CHANNEL_COULOMB : (int)PASS_STATE_B;
}

HOST_DEVICE double share_of_state(const step_input *step, int state) {
    return state == STATE_A ? 1 - step->lambda : step->lambda;
}

HOST_DEVICE double background_potential(const job_constants *constants, const charge_sums *charges,
                                        const step_input *step) {
    return -constants->background * charges->net * step->geometry[CHANNEL_COULOMB].inverse_volume;
}

typedef struct channel_sums {
    double mesh[SUMS];
    double pairs[SUMS]; /* these count each pair from both ends */
} channel_sums;

/* What parking has changed belongs to the term that reaches across the gap. */
HOST_DEVICE void add_stray_sums(bool is_direct, const double strays[SUMS], channel_sums *sums) {
    for (int s = 0; s < SUMS; s++)
        if (is_direct)
            sums->pairs[s] += 2 * strays[s];
        else
            sums->mesh[s] += strays[s];
}

HOST_DEVICE double virial_of(const channel_sums *sums, int a, int b) {
    const int slot = virial_slot(a, b);
    return sums->mesh[slot] + 0.5 * sums->pairs[slot];
}

/* Adds a state's share of Coulomb's terms, and returns its whole energy. Sums that start at zero
 * never end at a negative one. */
HOST_DEVICE double add_state(const job_constants *constants, const charge_sums *charges,
                             const step_input *step, const channel_sums *sums, double share,
                             coulomb_result *out) {
    const double unit = share * constants->energy_unit;
    const double mesh = sums->mesh[SUM_ENERGY], self = -0.5 * constants->self * charges->squares;
    const double background = 0.5 * charges->net * background_potential(constants, charges, step);
    const double pairs = 0.5 * sums->pairs[SUM_ENERGY],
                 listed = 0.5 * sums->pairs[SUM_LISTED_ENERGY];
    out->energy_mesh += unit * mesh;
    out->energy_self += unit * self;
    out->energy_background += unit * background;
    out->energy_pairs += unit * pairs;
    out->energy_listed += unit * listed;
    UNROLLED
    for (int i = 0; i < 9; i++)
        out->virial[i] += unit * (virial_of(sums, i / 3, i % 3) + (i % 4 == 0 ? background : 0));
    return constants->energy_unit * (mesh + self + background + pairs + listed);
}

/* Likewise for Lennard-Jones. */
HOST_DEVICE double add_vdw(const job_constants *constants, const step_input *step,
                           const channel_sums *sums, coulomb_result *out) {
    const double unit = constants->vdw_energy_unit,
                 density = step->geometry[CHANNEL_VDW].inverse_volume;
    out->energy_vdw_pairs += unit * 0.5 * sums->pairs[SUM_ENERGY];
    out->energy_vdw_listed += unit * 0.5 * sums->pairs[SUM_LISTED_ENERGY];
    out->energy_vdw_mesh += unit * (sums->mesh[SUM_ENERGY] + step->vdw.self);
    out->energy_vdw_tail += unit * step->vdw.tail_energy * density;
    UNROLLED
    for (int i = 0; i < 9; i++)
        out->virial[i] += unit * (virial_of(sums, i / 3, i % 3) +
                                  (i % 4 == 0 ? step->vdw.tail_virial * density : 0));
    return out->energy_vdw_pairs + out->energy_vdw_listed + out->energy_vdw_mesh +
           out->energy_vdw_tail;
}

/* What the stages of multipoles add up in place of the constants' self and background terms. */
enum { TERM_SELF, TERM_BACKGROUND, TERM_SOLVER, TERM_EXTERNAL, TERM_ITERATIONS };

HOST_DEVICE void add_multipole_terms(double unit, const double terms[SUMS], coulomb_result *out) {
    out->energy_self += unit * terms[TERM_SELF];
    out->energy_background += unit * terms[TERM_BACKGROUND];
    out->energy_solver += unit * terms[TERM_SOLVER];
    out->energy_external += unit * terms[TERM_EXTERNAL];
    out->iterations = (uint64_t)terms[TERM_ITERATIONS];
    UNROLLED
    for (int i = 0; i < 9; i += 4)
        out->virial[i] += unit * terms[TERM_BACKGROUND];
}

/* The terms are NULL for point charges. The client can write to *out, so it is never read; and its
 * head is the daemon's. */
HOST_DEVICE void write_result(const job_constants *constants, const charge_sums charges[STATES],
                              const step_input *step, const channel_sums sums[PASSES],
                              const double *terms, coulomb_result *out) {
    coulomb_result own = {0};
    if (terms)
        add_multipole_terms(constants->energy_unit, terms, &own);
    const double vdw = add_vdw(constants, step, &sums[CHANNEL_VDW], &own);
    const double a = add_state(constants, &charges[STATE_A], step, &sums[CHANNEL_COULOMB],
                               share_of_state(step, STATE_A), &own);
    if (constants->states > 1) {
        const double b = add_state(constants, &charges[STATE_B], step, &sums[PASS_STATE_B],
                                   share_of_state(step, STATE_B), &own);
        own.energy_a = a + vdw;
        own.energy_b = b + vdw;
        own.dedl = b - a;
    }
    own.energy = own.energy_mesh + own.energy_self + own.energy_background + own.energy_pairs +
                 own.energy_listed + own.energy_solver + own.energy_external + vdw;
    const size_t head = offsetof(coulomb_result, energy);
    UNROLLED
    for (size_t at = head; at < offsetof(coulomb_result, iterations); at += sizeof(double))
        *(double *)((char *)out + at) = *(const double *)((const char *)&own + at);
    out->iterations = own.iterations;
}

#endif
