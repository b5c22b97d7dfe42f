/* Lennard-Jones pairs. Each formula gives the energy and the push, which is -dV/dr over r. */
#ifndef KERNELS_MATH_VDW_H
#define KERNELS_MATH_VDW_H

#include "kernels/math/formula.h"
#include "kernels/math/law.h"

FORMULA void mix_by_rule(const real *law, const real a[SITE_PARTS], const real b[SITE_PARTS],
                         real mix[MIX_PARTS]) {
    const real both = law[LAW_ARITHMETIC];
    mix[MIX_SIGMA2] = (a[SITE_SIZE] + both * b[SITE_SIZE]) * (both * a[SITE_SIZE] + b[SITE_SIZE]);
    mix[MIX_DEPTH] = a[SITE_DEPTH] * b[SITE_DEPTH];
}

FORMULA void mix_by_table(const real *by_type, int types, const real a[SITE_PARTS],
                          const real b[SITE_PARTS], real mix[MIX_PARTS]) {
    const int entry = 2 * ((int)a[SITE_SIZE] * types + (int)b[SITE_SIZE]);
    mix[MIX_SIGMA2] = by_type[entry];
    mix[MIX_DEPTH] = by_type[entry + 1];
}

FORMULA void plain_vdw(real sigma2, real depth, real inverse2, real *energy, real *push) {
    const real ratio2 = sigma2 * inverse2, ratio6 = ratio2 * ratio2 * ratio2;
    const real attraction = depth * ratio6;
    *energy = attraction * (ratio6 - 1);
    *push = attraction * (12 * ratio6 - 6) * inverse2;
}

/* What the mesh takes of 1/r^6: (1 - exp(-y) (1 + y + y^2/2)) / r^6, with y = beta^2 r^2. */
FORMULA void smooth_dispersion(real beta2, real r2, real inverse2, real *energy, real *push) {
    const real y = beta2 * r2, decay = exp_of_minus(y);
    *energy = (1 - decay * (1 + y + y * y / 2)) * inverse2 * inverse2 * inverse2;
    *push = (6 * *energy - beta2 * beta2 * beta2 * decay) * inverse2;
}

/* The same by its series, for y below 2. There the closed form cancels, which matters only to a
 * pair without repulsion. */
FORMULA void near_smooth_dispersion(real beta2, real r2, real *energy, real *push) {
    const real y = beta2 * r2, factor = beta2 * beta2 * beta2 * exp_of_minus(y);
    real rest = 1; /* the sum of y^n 4! / (n + 4)! */
    for (int n = 24; n > 4; n--)
        rest = 1 + rest * y / (real)n;
    *energy = factor * (4 + y * rest) / 24;
    *push = factor * beta2 * rest / 4;
}

/* Multiplies a potential by a switch, whose push is likewise minus its derivative over r. */
FORMULA void apply_switch(real factor, real factor_push, real *energy, real *push) {
    *push = *push * factor + *energy * factor_push;
    *energy *= factor;
}

/* An unlisted pair within the law's reach. */
FORMULA void vdw_pair(int form, const real *law, const real mix[MIX_PARTS], real r2, real inverse,
                      real *energy, real *push) {
    const real inverse2 = inverse * inverse, start = law[LAW_SWITCH];
    const real sigma6 = mix[MIX_SIGMA2] * mix[MIX_SIGMA2] * mix[MIX_SIGMA2];
    const real c6 = mix[MIX_DEPTH] * sigma6, c12 = c6 * sigma6;
    const real past = not_below_zero(r2 * inverse - start);
    plain_vdw(mix[MIX_SIGMA2], mix[MIX_DEPTH], inverse2, energy, push);
    if (form == FORM_POTENTIAL_SWITCH) {
        const real x = past * law[LAW_SWITCH_SCALE];
        apply_switch(1 - x * x * x * (10 - x * (15 - 6 * x)),
                     30 * x * x * (1 - x) * (1 - x) * law[LAW_SWITCH_SCALE] * inverse, energy,
                     push);
    } else if (form == FORM_CHARMM_SWITCH) {
        const real x = not_below_zero(r2 - start * start) * law[LAW_SWITCH_SCALE];
        apply_switch(1 - x * x * (3 - 2 * x), 12 * x * (1 - x) * law[LAW_SWITCH_SCALE], energy,
                     push);
    } else {
        *energy -= c12 * law[LAW_SHIFT] - c6 * law[LAW_SHIFT + 1];
    }
    if (form == FORM_FORCE_SWITCH) {
        const real cubic = c12 * law[LAW_CUBIC] - c6 * law[LAW_CUBIC + 1];
        const real quartic = c12 * law[LAW_QUARTIC] - c6 * law[LAW_QUARTIC + 1];
        *energy -= past * past * past * (cubic * (real)(1.0 / 3) + quartic * past / 4);
        *push += past * past * (cubic + quartic * past) * inverse;
    } else if (form == FORM_DISPERSION_MESH) {
        real smooth, smooth_push;
        smooth_dispersion(law[LAW_BETA2], r2, inverse2, &smooth, &smooth_push);
        /* Past the cutoff, only what the mesh leaves of the attraction goes on. */
        const real attraction = mix[MIX_CHARGES] * inverse2 * inverse2 * inverse2;
        *energy = mix[MIX_CHARGES] * smooth + (r2 < 1 ? *energy - mix[MIX_CHARGES] : -attraction);
        *push = mix[MIX_CHARGES] * smooth_push + (r2 < 1 ? *push : -6 * attraction * inverse2);
    }
}

/* The nearest image of a listed pair: its own plain potential, and the mesh's share taken back. */
FORMULA void listed_vdw_pair(int form, const real *law, const real own[MIX_PARTS], real r2,
                             real inverse, real *energy, real *push) {
    *energy = *push = 0;
    if (own[MIX_DEPTH] != 0)
        plain_vdw(own[MIX_SIGMA2], own[MIX_DEPTH], inverse * inverse, energy, push);
    if (form != FORM_DISPERSION_MESH)
        return;
    real smooth, smooth_push;
    if (law[LAW_BETA2] * r2 < 2)
        near_smooth_dispersion(law[LAW_BETA2], r2, &smooth, &smooth_push);
    else
        smooth_dispersion(law[LAW_BETA2], r2, inverse * inverse, &smooth, &smooth_push);
    *energy += own[MIX_CHARGES] * smooth;
    *push += own[MIX_CHARGES] * smooth_push;
}

#endif
