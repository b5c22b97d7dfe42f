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

/* Where a pair reads its table: the cubic's number, the fraction of its interval, and what turns
 * the cubic's slope into the force over r. */
enum { PLACE_CUBIC, PLACE_FRACTION, PLACE_RATE, PLACE_PARTS };

/* The place is in cubic 0 unless the pair acts and is inside the table. Returns whether it acts and
 * is too close. */
FORMULA bool place_in_table(const pair_tables *tables, const real span[TABLE_WIDTH], bool acts,
                            real r2, real inverse, real place[PLACE_PARTS]) {
    const real below_all = (real)-1e9, least = (real)1e-30, last = (real)(tables->intervals - 1);
    const real variable = tables->is_geometric ? binary_log(r2) : r2 * inverse;
    real depth =
        (span[SPAN_END] - (r2 > (real)COINCIDENT_R2 ? variable : below_all)) * span[SPAN_SCALE];
    depth = depth > least ? depth : least; /* so that only the cutoff says who is inside */
    depth = (acts & (r2 < span[SPAN_CUTOFF2])) ? depth : 0;
    const real read = depth > (real)tables->deepest ? 0 : depth;
    const real interval = floor(read < last ? read : last);
    const real per_r = tables->is_geometric ? (real)(2 * M_LOG2E) * inverse * inverse : inverse;
    place[PLACE_CUBIC] = (read > 0 ? span[SPAN_FIRST_CUBIC] : 0) + interval;
    place[PLACE_FRACTION] = read - interval;
    place[PLACE_RATE] = span[SPAN_SCALE] * per_r;
    return depth > (real)tables->deepest;
}

FORMULA void cubic_at(const real c[TABLE_WIDTH], const real place[PLACE_PARTS], real *energy,
                      real *force_over_r) {
    const real t = place[PLACE_FRACTION];
    *energy = c[0] + t * (c[1] + t * (c[2] + t * c[3]));
    *force_over_r = (c[1] + t * (2 * c[2] + 3 * t * c[3])) * place[PLACE_RATE];
}

/* Both of those. */
FORMULA bool table_at(const pair_tables *tables, const real span[TABLE_WIDTH], bool acts, real r2,
                      real inverse, real *energy, real *force_over_r) {
    real place[PLACE_PARTS], cubic[TABLE_WIDTH];
    const bool is_too_close = place_in_table(tables, span, acts, r2, inverse, place);
    read_table_row(tables->cubics, (int)place[PLACE_CUBIC], cubic);
    cubic_at(cubic, place, energy, force_over_r);
    return is_too_close;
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

/* For an unlisted pair: takes the mesh's share back, and gives the attraction past the cutoff. */
FORMULA void add_dispersion(const real *potential, const real span[TABLE_WIDTH], real product,
                            real r2, real inverse, real *energy, real *force_over_r) {
    real smooth, smooth_force_over_r;
    mesh_share_at(potential[POTENTIAL_BETA2], r2, inverse, &smooth, &smooth_force_over_r);
    const real outer2 = r2 < span[SPAN_CUTOFF2] ? 0 : inverse * inverse;
    const real attraction = outer2 * outer2 * outer2;
    *energy += product * (smooth - attraction);
    *force_over_r += product * (smooth_force_over_r - 6 * attraction * outer2);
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
    if (tables->has_mesh)
        add_dispersion(potential, span, acts ? product : 0, r2, inverse, energy, force_over_r);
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
