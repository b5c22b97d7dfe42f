/* Listed pairs. Which image is the nearest may change while a pair list lasts, so lists mask every
 * image of a listed pair, and all of them are summed here. */
#ifndef KERNELS_MATH_LISTED_H
#define KERNELS_MATH_LISTED_H

#include "kernels/engine/step.h"
#include "kernels/math/pair.h"

/* Replaces d by its shortest image. In a reduced cell the 26 neighbours hold every shortcut. */
HOST_DEVICE void shorten_to_nearest_image(const step_geometry *geometry, double d[3]) {
    double s[3], shift[3];
    transform(d, geometry->compact_inverse, s);
    for (int c = 0; c < 3; c++)
        s[c] = rint(s[c]);
    transform(s, geometry->compact_cell, shift);
    for (int c = 0; c < 3; c++)
        d[c] -= shift[c];
    for (bool shortened = true; shortened && dot(d, d) > geometry->nearest_r2;) {
        shortened = false;
        for (int n = 0; n < 27; n++) {
            const int whole[3] = {n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1};
            const double step[3] = {(double)whole[0], (double)whole[1], (double)whole[2]};
            transform(step, geometry->compact_cell, shift);
            const double moved[3] = {d[0] + shift[0], d[1] + shift[1], d[2] + shift[2]};
            if (dot(moved, moved) < dot(d, d) * (1 - 1e-14)) {
                for (int c = 0; c < 3; c++)
                    d[c] = moved[c];
                shortened = true;
            }
        }
    }
}

/* The image of a listed pair that the list speaks of, from any difference of fractional
 * coordinates. Both atoms must settle a tie alike, so the lower index decides. */
HOST_DEVICE void listed_image(const step_geometry *geometry, const double fractional[3],
                              bool is_lower, double d[3]) {
    const double sign = is_lower ? 1 : -1;
    const double from_lower[3] = {sign * fractional[0], sign * fractional[1], sign * fractional[2]};
    transform(from_lower, geometry->cell, d);
    shorten_to_nearest_image(geometry, d);
    for (int c = 0; c < 3; c++)
        d[c] *= sign;
}

/* Searches an atom's ascending partners. */
HOST_DEVICE bool is_listed(const int32_t *partner, int first, int end, int atom) {
    while (first < end) {
        const int middle = (first + end) / 2;
        if (partner[middle] == atom)
            return true;
        if (partner[middle] < atom)
            first = middle + 1;
        else
            end = middle;
    }
    return false;
}

/* The range of indices that holds an atom and all its listed partners. */
typedef struct suspects {
    int lowest;
    unsigned span;
} suspects;

HOST_DEVICE suspects suspects_of(const int32_t *start, const int32_t *partner, int atom) {
    const int first = start[atom], end = start[atom + 1];
    const int lowest = first < end && partner[first] < atom ? partner[first] : atom;
    const int highest = first < end && partner[end - 1] > atom ? partner[end - 1] : atom;
    const suspects range = {lowest, (unsigned)(highest - lowest)};
    return range;
}

HOST_DEVICE bool is_suspect(suspects range, int atom) {
    return (unsigned)(atom - range.lowest) <= range.span;
}

/* What all listed pairs of a step have in common. */
typedef struct listed_rules {
    pair_flavour flavour;
    const step_geometry *geometry;
    uint32_t terms;
    bool wants_energy;
} listed_rules;

/* Adds to an atom's field (entries 0 to 2) and potential (3); d points at the atom. */
FORMULA void add_image(const listed_rules *rules, int energy_slot, const real d[3], real energy,
                       real force_over_r, real field[4], real sums[SUMS]) {
    for (int c = 0; c < 3; c++)
        field[c] += force_over_r * d[c];
    field[3] += energy;
    if (rules->wants_energy) {
        sums[energy_slot] += energy;
        add_to_virial(force_over_r, d, sums);
    }
}

/* For unit charges: scale/r - S(r). */
FORMULA void listed_coulomb_pair(const listed_rules *rules, const real *potential, real scale,
                                 real r2, real inverse, real *energy, real *force_over_r) {
    const curve *pieces = rules->flavour.smooth;
    const pair_flavour tabulated = {FORM_TABLE, 0, pieces};
    real value = 0, slope = 0;
    if (r2 < potential[POTENTIAL_LISTED_SMOOTH2])
        smooth_coulomb(pieces->coefficients ? tabulated : rules->flavour, potential, r2, &value,
                       &slope);
    else if (pieces->coefficients) /* past its table, S is 1/r */
        scale -= 1;
    *energy = scale * inverse - value;
    *force_over_r = scale * inverse * inverse * inverse + slope;
}

/* Goes through the box of cells that holds a listed pair's images inside the cutoff. */
typedef struct image_walk {
    int low[3], high[3], next[3];
} image_walk;

FORMULA image_walk images_around(const step_geometry *geometry, const real *potential,
                                 const real nearest[3]) {
    const double *inverse = geometry->compact_inverse,
                 from[3] = {nearest[0], nearest[1], nearest[2]};
    double s[3];
    image_walk walk;
    transform(from, inverse, s);
    for (int c = 0; c < 3; c++) {
        const double column[3] = {inverse[c], inverse[3 + c], inverse[6 + c]};
        const double reach = sqrt(potential[POTENTIAL_CUTOFF2] * dot(column, column)) * (1 + 1e-6);
        walk.next[c] = walk.low[c] = (int)ceil(-reach - s[c]);
        walk.high[c] = (int)floor(reach - s[c]);
    }
    return walk;
}

/* Sets d to the next of them but the nearest. Returns whether there was one. */
FORMULA bool next_farther_image(image_walk *walk, const step_geometry *geometry,
                                const real *potential, const real nearest[3], real d[3]) {
    for (int *n = walk->next; n[0] <= walk->high[0];) {
        const double cells[3] = {(double)n[0], (double)n[1], (double)n[2]};
        const bool is_nearest = !(n[0] | n[1] | n[2]);
        if (++n[2] > walk->high[2]) {
            n[2] = walk->low[2];
            if (++n[1] > walk->high[1]) {
                n[1] = walk->low[1];
                n[0]++;
            }
        }
        double shift[3];
        transform(cells, geometry->compact_cell, shift);
        for (int c = 0; c < 3; c++)
            d[c] = (real)(nearest[c] + shift[c]);
        if (dot(d, d) < potential[POTENTIAL_CUTOFF2] && !is_nearest)
            return true;
    }
    return false;
}

/* The other images count as unlisted pairs. Only a small cell brings one inside the cutoff. */
FORMULA void add_farther_images(const listed_rules *rules, const real *potential,
                                const real nearest[3], const real mix[MIX_PARTS], real weight,
                                real field[4], real sums[SUMS]) {
    image_walk walk = images_around(rules->geometry, potential, nearest);
    for (real d[3]; next_farther_image(&walk, rules->geometry, potential, nearest, d);) {
        const real r2 = dot(d, d);
        real energy, force_over_r;
        unlisted_pair(rules->flavour, potential, mix, r2, inverse_sqrt(r2), &energy, &force_over_r);
        add_image(rules, SUM_ENERGY, d, weight * energy, weight * force_over_r, field, sums);
    }
}

/* Adds a partner whose nearest image is at d. The pair would have mix if it were not listed, and
 * has scale (for Lennard-Jones, times its depth) and sigma2 instead. weight is the partner's
 * charge, or 1 for Lennard-Jones. Returns false if the two coincide and must not. */
FORMULA bool add_listed_pair(const listed_rules *rules, const real *potential, const real d[3],
                             const real mix[MIX_PARTS], real scale, real sigma2, real weight,
                             real field[4], real sums[SUMS]) {
    const int form = rules->flavour.form;
    if ((rules->terms & COULOMB_TERM_PAIRS) &&
        potential[POTENTIAL_CUTOFF2] > (real)rules->geometry->nearest_r2)
        add_farther_images(rules, potential, d, mix, weight, field, sums);
    if (!(rules->terms & COULOMB_TERM_LISTED))
        return true;
    const real r2 = dot(d, d), inverse = inverse_distance(r2);
    const real own[MIX_PARTS] = {sigma2, scale, mix[MIX_CHARGES]};
    real energy, force_over_r;
    if (is_vdw_form(form))
        listed_vdw_pair(form, potential, own, r2, inverse, &energy, &force_over_r);
    else
        listed_coulomb_pair(rules, potential, scale, r2, inverse, &energy, &force_over_r);
    add_image(rules, SUM_LISTED_ENERGY, d, weight * energy, weight * force_over_r, field, sums);
    return inverse != 0 || scale == 0 || !is_singular(form, own);
}

#endif
