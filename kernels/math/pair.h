/* The real-space terms. */
#ifndef KERNELS_MATH_PAIR_H
#define KERNELS_MATH_PAIR_H

#include "kernels/math/curve.h"
#include "kernels/step.h"

/* Closer than this, squared, two sites count as one. */
#define COINCIDENT_R2 1e-18

/* For unit charges: scale/r - S(r), and minus its derivative over r. Coincident sites have no
 * scale/r; the caller reports them if they needed it. */
FORMULA void pair_kernel(const curve *smooth, real r2, real scale, real *potential,
                         real *force_over_r) {
    const real inverse = r2 > (real)COINCIDENT_R2 ? inverse_sqrt(r2) : 0;
    real value = 0, slope = 0;
    if (r2 < (real)smooth->range)
        curve_at(smooth, r2, &value, &slope);
    else
        scale -= 1;
    *potential = scale * inverse - value;
    *force_over_r = scale * inverse * inverse * inverse + 2 * slope;
}

/* Adds a neighbour's field (entries 0 to 2) and potential (3) at an atom; d points at the atom. */
FORMULA void add_neighbour(const curve *smooth, const real d[3], real r2, real scale, real charge,
                           int energy_slot, bool wants_energy, real field[4], real sums[SUMS]) {
    real potential, force_over_r;
    pair_kernel(smooth, r2, scale, &potential, &force_over_r);
    for (int c = 0; c < 3; c++)
        field[c] += charge * force_over_r * d[c];
    field[3] += charge * potential;
    if (wants_energy) {
        sums[energy_slot] += charge * potential;
        add_to_virial(charge * force_over_r, d, sums);
    }
}

/* Replaces d by its shortest image. In a reduced cell the 26 neighbours hold every shortcut. */
SHARED void shorten_to_nearest_image(const step_geometry *geometry, double d[3]) {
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
SHARED void listed_image(const step_geometry *geometry, const double fractional[3], bool is_lower,
                         double d[3]) {
    const double sign = is_lower ? 1 : -1;
    const double from_lower[3] = {sign * fractional[0], sign * fractional[1], sign * fractional[2]};
    transform(from_lower, geometry->cell, d);
    shorten_to_nearest_image(geometry, d);
    for (int c = 0; c < 3; c++)
        d[c] *= sign;
}

/* Two images of one pair lie a whole cell width apart, so a loose comparison is exact. */
FORMULA bool is_same_image(const step_geometry *geometry, const real d[3], const double other[3]) {
    const double gap[3] = {d[0] - other[0], d[1] - other[1], d[2] - other[2]};
    return dot(gap, gap) < geometry->nearest_r2;
}

/* Searches an atom's ascending partners. */
SHARED bool is_listed(const int32_t *partner, int first, int end, int atom) {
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

#endif
