/* The real-space kernel of two Gaussian sites, scale erf(r/w)/r - S(r), as a ladder; see pair.h.
 * Each ladder is added with a factor, up to its top rung. */
#ifndef KERNELS_MATH_MULTIPOLES_LADDER_H
#define KERNELS_MATH_MULTIPOLES_LADDER_H

#include "kernels/math/multipoles/pair.h"
#include "kernels/math/pair_table.h"

/* Below this (r/w)^2, the ladders of 1/r and erfc/r would cancel, and erf/r takes its series. */
enum { SERIES_REACH = 2 };

#ifdef __cplusplus
enum { MOST_RUNGS = RUNGS + 2 }; /* a batch takes one more for each direction */
#else
enum { MOST_RUNGS = RUNGS };
#endif

/* erfc(z), given exp(-z^2). The float's polynomial is a minimax fit for z up to 7, within 2e-7. */
FORMULA real erfc_from_decay(real z, real decay) {
    if (sizeof(real) > sizeof(float))
        return (real)erfc((double)z);
    const real fit[8] = {0.225247919F,  0.232619355F, 0.160075728F,  0.349991555F,
                         -0.275432696F, 0.588162081F, -0.343749759F, 0.0630856482F};
    const real t = rough_inverse(1 + 0.4F * (float)z);
    return decay * t * polynomial(fit, 8, t);
}

/* Of 1/r. */
FORMULA void add_bare_ladder(int top, real factor, real inverse, real *B) {
    real rung = factor * inverse;
    UNROLLED
    for (int n = 0; n < MOST_RUNGS; n++) {
        if (n <= top)
            B[n] += rung;
        rung *= (real)(2 * n + 1) * (inverse * inverse);
    }
}

/* Of erfc(a r)/r. decay is exp(-(a r)^2). */
FORMULA void add_screened_ladder(int top, real factor, real a, real r2, real inverse, real decay,
                                 real *B) {
    real rung = factor * erfc_from_decay(a * r2 * inverse, decay) * inverse;
    real gaussian = factor * (real)M_2_SQRTPI * a * decay;
    UNROLLED
    for (int n = 0; n < MOST_RUNGS; n++) {
        if (n <= top)
            B[n] += rung;
        rung = ((real)(2 * n + 1) * rung + gaussian) * (inverse * inverse);
        gaussian *= 2 * a * a;
    }
}

/* Of erf(a r)/r, within the series' reach: Boys's functions, from the top rung down. */
FORMULA void add_smooth_ladder(int top, real factor, real a, real r2, real decay, real *B) {
    const int terms = sizeof(real) > sizeof(float) ? 24 : 14;
    const real twice = 2 * a * a * r2;
    real boys[MOST_RUNGS] = {0}, series = 0;
    UNROLLED
    for (int n = MOST_RUNGS - 1 + terms; n >= 0; n--)
        if (n <= top + terms) {
            series = (twice * series + 1) * ((real)1 / (real)(2 * n + 1));
            if (n < MOST_RUNGS)
                boys[n] = series;
        }
    real unit = factor * (real)M_2_SQRTPI * a * decay;
    UNROLLED
    for (int n = 0; n < MOST_RUNGS; n++) {
        if (n <= top)
            B[n] += unit * boys[n];
        unit *= 2 * a * a;
    }
}

/* How a step splits the kernel. Without the closed form only the first two rungs are right. */
typedef struct ladder_split {
    bool is_gaussian;
    pair_flavour flavour;
} ladder_split;

/* Of bare/r - S. */
FORMULA void add_split_ladder(int top, ladder_split split, const real *potential, bool is_listed,
                              real bare, real r2, real inverse, real B[RUNGS]) {
    if (split.is_gaussian) {
        const bool is_near = (bare != 1 || inverse == 0) && r2 < SERIES_REACH;
        const real decay = exp_of_minus(r2);
        if (is_near)
            add_smooth_ladder(top, (real)-1, (real)1, r2, decay, B);
        else
            add_screened_ladder(top, (real)1, (real)1, r2, inverse, decay, B);
        if (bare != 1)
            add_bare_ladder(top, is_near ? bare : bare - 1, inverse, B);
        return;
    }
    real value, slope;
    if (is_listed) {
        const listed_rules rules = {split.flavour, NULL, 0, false};
        listed_coulomb_pair(&rules, potential, (real)0, r2, inverse, &value, &slope);
        value = -value;
    } else {
        smooth_coulomb(split.flavour, potential, r2, &value, &slope);
    }
    B[0] -= value;
    B[1] += slope;
    add_bare_ladder(top, bare, inverse, B);
}

/* Adds the other's effect across d, which points at the site. An unlisted pair has a scale of 1.
 * Returns false if the two are points that coincide and must not. */
FORMULA bool add_site_pair(multipole_detail detail, ladder_split split, const real *potential,
                           bool is_listed, real scale, const real *own, const real *other,
                           const real d[3], real *effect) {
    const int top = top_rung(detail);
    const real r2 = dot(d, d), inverse = inverse_distance(r2);
    const real w2 = 2 * (own[SOURCE_VARIANCE] + other[SOURCE_VARIANCE]);
    const real last_bit = (real)((sizeof(real) > sizeof(float) ? 38 : 15) + 3 * top);
    const bool overlaps = r2 < SERIES_REACH * w2;
    real B[RUNGS] = {0, 0, 0, 0, 0, 0}, widening[RUNGS] = {0, 0, 0, 0, 0, 0};
    add_split_ladder(top, split, potential, is_listed, overlaps ? 0 : scale, r2, inverse, B);
    if (r2 < last_bit * w2 && scale != 0) {
        const real a = inverse_sqrt(w2), decay = exp_of_minus(a * a * r2);
        if (overlaps)
            add_smooth_ladder(top, scale, a, r2, decay, B);
        else
            add_screened_ladder(top, -scale, a, r2, inverse, decay, B);
        widening[0] = (real)(-2 * M_2_SQRTPI) * scale * a * a * a * decay;
        UNROLLED
        for (int n = 1; n < RUNGS; n++)
            widening[n] = 2 * a * a * widening[n - 1];
    }
    add_multipole_pair(detail, own, other, d, B, widening,
                       is_listed ? EFFECT_LISTED_ENERGY : EFFECT_ENERGY, effect);
    return inverse != 0 || overlaps || scale == 0 || own[SOURCE_STRENGTH] == 0 ||
           other[SOURCE_STRENGTH] == 0;
}

/* A listed partner, with all its images; see add_listed_pair. */
FORMULA bool add_listed_site(multipole_detail detail, ladder_split split, const real *potential,
                             const step_geometry *geometry, uint32_t terms, real scale,
                             const real *own, const real *other, const real nearest[3],
                             real *effect) {
    if ((terms & COULOMB_TERM_PAIRS) && potential[POTENTIAL_CUTOFF2] > (real)geometry->nearest_r2) {
        image_walk walk = images_around(geometry, potential, nearest);
        for (real d[3]; next_farther_image(&walk, geometry, potential, nearest, d);)
            add_site_pair(detail, split, potential, false, (real)1, own, other, d, effect);
    }
    return !(terms & COULOMB_TERM_LISTED) ||
           add_site_pair(detail, split, potential, true, scale, own, other, nearest, effect);
}

/* Lennard-Jones's effects hold only energies and virials, for the per-atom outputs. */

FORMULA void add_vdw_effect(int form, const real *potential, const real mix[MIX_PARTS],
                            const real d[3], real *effect) {
    const real r2 = dot(d, d);
    real energy, force_over_r;
    vdw_pair(form, potential, mix, r2, inverse_distance(r2), &energy, &force_over_r);
    effect[EFFECT_ENERGY] += energy;
    add_outer(force_over_r, d, d, effect + EFFECT_VIRIAL);
}

FORMULA void add_sums_to_effect(real energy, const real sums[SUMS], real *effect) {
    effect[EFFECT_ENERGY] += energy;
    UNROLLED
    for (int v = 0; v < 6; v++)
        effect[EFFECT_VIRIAL + v] += sums[SUM_VIRIAL + v];
}

FORMULA void add_listed_vdw_effect(const listed_rules *rules, const real *potential,
                                   const real d[3], const real mix[MIX_PARTS], real scale,
                                   real sigma2, real *effect) {
    real field[4] = {0, 0, 0, 0}, sums[SUMS] = {0, 0, 0, 0, 0, 0, 0, 0};
    add_listed_pair(rules, potential, d, mix, scale, sigma2, (real)1, field, sums);
    add_sums_to_effect(field[3], sums, effect);
}

/* The same two for pair tables. The sum of the forces reports a pair that is too close. */

FORMULA void add_table_effect(const pair_tables *tables, const real *potential, int types,
                              real product, const real d[3], real *effect) {
    real energy, force_over_r;
    unlisted_table_pair(tables, potential, types, product, true, dot(d, d), &energy, &force_over_r);
    effect[EFFECT_ENERGY] += energy;
    add_outer(force_over_r, d, d, effect + EFFECT_VIRIAL);
}

FORMULA void add_listed_table_effect(const listed_rules *rules, const pair_tables *tables,
                                     const real *potential, const real d[3], int types,
                                     real product, real scale, real *effect) {
    real field[4] = {0, 0, 0, 0}, sums[SUMS] = {0, 0, 0, 0, 0, 0, 0, 0};
    add_listed_table_pair(rules, tables, potential, d, types, product, scale, field, sums);
    add_sums_to_effect(field[3], sums, effect);
}

#endif
