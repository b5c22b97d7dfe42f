/* Pairs whose potential is the caller's table for their two types. As in math/vdw.h, a formula
 * gives the energy and the force over r. An unlisted pair takes no branch, so that a GPU overlaps
 * the loads of several pairs and a CPU's loop is vectorised. */
#ifndef KERNELS_MATH_PAIR_TABLE_H
#define KERNELS_MATH_PAIR_TABLE_H

#include "kernels/math/listed.h"

/* What two sites bring to their pair. */
FORMULA int type_pair_of(const pair_tables *tables, real type_a, real type_b) {
    return (int)type_a * tables->types + (int)type_b;
}

/* The alignment lets a GPU read a row in one load. */
FORMULA void read_table_row(const void *rows, int row, real out[TABLE_WIDTH]) {
    UNROLLED
    for (int part = 0; part < TABLE_WIDTH; part++)
        out[part] = ((const real *)__builtin_assume_aligned(rows, 16))[TABLE_WIDTH * row + part];
}

/* Gives 0 unless the pair acts and is inside the table. Returns whether it acts and is too close.
 */
FORMULA bool table_at(const pair_tables *tables, const real span[TABLE_WIDTH], bool acts, real r2,
                      real inverse, real *energy, real *force_over_r) {
    const real variable = tables->is_geometric ? binary_log(r2) : r2 * inverse;
    const real depth = (span[SPAN_END] - variable) * span[SPAN_SCALE];
    const bool is_inside = acts & (r2 < span[SPAN_CUTOFF2]) & (span[SPAN_SCALE] != 0);
    const bool is_covered = (depth <= (real)tables->deepest) & (inverse != 0);
    const bool reads = is_inside & is_covered;
    const real place = (reads & (depth > 0)) ? depth : 0, last = (real)(tables->intervals - 1);
    const int interval = (int)(place < last ? place : last);
    const real t = place - (real)interval;
    real c[TABLE_WIDTH];
    read_table_row(tables->cubics, (int)(reads ? span[SPAN_FIRST_CUBIC] : 0) + interval, c);
    const real per_r = tables->is_geometric ? (real)(2 * M_LOG2E) * inverse * inverse : inverse;
    *energy = c[0] + t * (c[1] + t * (c[2] + t * c[3]));
    *force_over_r = (c[1] + t * (2 * c[2] + 3 * t * c[3])) * span[SPAN_SCALE] * per_r;
    return is_inside & !is_covered;
}

/* smooth_dispersion at any distance. A table need not have a wall that would hide the closed form's
 * rounding, so below y = 2 this takes the series of near_smooth_dispersion. */
FORMULA void mesh_share_at(real beta2, real r2, real inverse, real *energy, real *force_over_r) {
    const real y = beta2 * r2, factor = beta2 * beta2 * beta2 * exp_of_minus(y);
    real rest = 1;
    UNROLLED
    for (int n = sizeof(real) == sizeof(float) ? 16 : 24; n > 4; n--)
        rest = 1 + rest * (y * (real)(1.0 / n));
    smooth_dispersion(beta2, r2, inverse * inverse, energy, force_over_r);
    *energy = y < 2 ? factor * (4 + y * rest) * (real)(1.0 / 24) : *energy;
    *force_over_r = y < 2 ? factor * beta2 * rest / 4 : *force_over_r;
}

/* Gives 0 unless it acts, which it does only within the potential's reach. product is that of its
 * charges on the dispersion mesh. Returns whether it is too close. */
FORMULA bool unlisted_table_pair(const pair_tables *tables, const real *potential, int types,
                                 real product, bool acts, real r2, real *energy,
                                 real *force_over_r) {
    const real inverse = inverse_distance(r2);
    real span[TABLE_WIDTH];
    read_table_row(tables->spans, types, span);
    const bool is_too_close = table_at(tables, span, acts, r2, inverse, energy, force_over_r);
    if (tables->has_mesh) {
        real smooth, smooth_force_over_r;
        mesh_share_at(potential[POTENTIAL_BETA2], r2, inverse, &smooth, &smooth_force_over_r);
        const real outer2 = r2 < span[SPAN_CUTOFF2] ? 0 : inverse * inverse;
        const real attraction = outer2 * outer2 * outer2;
        *energy += acts ? product * (smooth - attraction) : 0;
        *force_over_r += acts ? product * (smooth_force_over_r - 6 * attraction * outer2) : 0;
    }
    return is_too_close;
}

/* As add_listed_pair. Returns false if an image is too close. */
FORMULA bool add_listed_table_pair(const listed_rules *rules, const pair_tables *tables,
                                   const real *potential, const real nearest[3], int types,
                                   real product, real scale, real field[4], real sums[SUMS]) {
    bool is_too_close = false;
    real energy, force_over_r;
    if (potential[POTENTIAL_CUTOFF2] > (real)rules->geometry->nearest_r2) {
        image_walk walk = images_around(rules->geometry, potential, nearest);
        for (real d[3]; next_farther_image(&walk, rules->geometry, potential, nearest, d);) {
            is_too_close |= unlisted_table_pair(tables, potential, types, product, true, dot(d, d),
                                                &energy, &force_over_r);
            add_image(rules, SUM_ENERGY, d, energy, force_over_r, field, sums);
        }
    }
    const real r2 = dot(nearest, nearest), inverse = inverse_distance(r2);
    real span[TABLE_WIDTH], smooth = 0, smooth_force_over_r = 0;
    read_table_row(tables->spans, types, span);
    is_too_close |= table_at(tables, span, scale != 0, r2, inverse, &energy, &force_over_r);
    if (tables->has_mesh)
        mesh_share_at(potential[POTENTIAL_BETA2], r2, inverse, &smooth, &smooth_force_over_r);
    add_image(rules, SUM_LISTED_ENERGY, nearest, scale * energy + product * smooth,
              scale * force_over_r + product * smooth_force_over_r, field, sums);
    return !is_too_close;
}

#endif
