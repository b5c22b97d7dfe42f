/* An unlisted pair, in any flavour. Kernels pass the form and terms as constants, and the compiler
 * leaves out the other flavours, and the energy if nothing reads it. */
#ifndef KERNELS_MATH_PAIR_H
#define KERNELS_MATH_PAIR_H

#include "kernels/math/curve.h"
#include "kernels/math/vdw.h"

/* Closer than this, squared, two sites count as one. They have no 1/r, and a kernel reports them
 * if they needed it. */
#define COINCIDENT_R2 1e-18

typedef struct pair_flavour {
    int form, terms;
    const curve *smooth;
} pair_flavour;

HOST_DEVICE bool is_vdw_form(int form) {
    return form >= FORM_SHIFT;
}

/* Whether a pair's potential is infinite at distance 0. */
FORMULA bool is_singular(int form, const real mix[MIX_PARTS]) {
    return is_vdw_form(form) ? mix[MIX_DEPTH] != 0 && mix[MIX_SIGMA2] != 0 : mix[MIX_CHARGES] != 0;
}

FORMULA real inverse_distance(real r2) {
    return r2 > (real)COINCIDENT_R2 ? inverse_sqrt(r2) : 0;
}

/* S and dS/dr over r. Past the cutoff the results mean nothing. */
FORMULA void smooth_coulomb(pair_flavour flavour, const real *potential, real r2, real *value,
                            real *slope) {
    if (flavour.form == FORM_TABLE) {
        const real range = (real)flavour.smooth->range;
        curve_at(flavour.smooth, r2 < range ? r2 : range, value, slope);
        *slope *= 2;
    } else {
        const real variable =
            flavour.terms <= MOST_PLAIN_TERMS ? r2 : r2 * potential[POTENTIAL_TO_VARIABLE] - 1;
        *value = polynomial(potential + POTENTIAL_VALUE, flavour.terms + 1, variable);
        *slope = polynomial(potential + POTENTIAL_SLOPE, flavour.terms, variable);
    }
}

/* The energy and the force over r. Coulomb's are for unit charges. */
FORMULA void unlisted_pair(pair_flavour flavour, const real *potential, const real mix[MIX_PARTS],
                           real r2, real inverse, real *energy, real *force_over_r) {
    if (is_vdw_form(flavour.form)) {
        vdw_pair(flavour.form, potential, mix, r2, inverse, energy, force_over_r);
        return;
    }
    real value, slope;
    smooth_coulomb(flavour, potential, r2, &value, &slope);
    *energy = inverse - value;
    *force_over_r = inverse * inverse * inverse + slope;
}

#endif
