#include "kernels/model/cell.h"

#include "kernels/math/formula.h"
#include "protocol/model/bounds.h"

#include <string.h>

/* The volume over the product of the edges. It also keeps a basis change within 32 bits. */
static const double least_fullness = 1e-9;
static const double most_edge_ratio = 1e9;

static double determinant(const double cell[9]) {
    double normal[3];
    cross_product(cell + 3, cell + 6, normal);
    return dot(cell, normal);
}

double cell_volume(const double cell[9]) {
    return fabs(determinant(cell));
}

void cell_inverse(const double cell[9], double inverse[9]) {
    const double scale = 1 / determinant(cell);
    for (int axis = 0; axis < 3; axis++) {
        double normal[3];
        cross_product(cell + 3 * ((axis + 1) % 3), cell + 3 * ((axis + 2) % 3), normal);
        for (int c = 0; c < 3; c++)
            inverse[3 * c + axis] = normal[c] * scale;
    }
}

void cell_reciprocal(const double cell[9], double reciprocal[9]) {
    double inverse[9];
    cell_inverse(cell, inverse);
    for (int i = 0; i < 9; i++)
        reciprocal[i] = inverse[i % 3 * 3 + i / 3];
}

void cell_multiply(const double a[9], const double b[9], double product[9]) {
    for (int row = 0; row < 3; row++)
        transform(a + 3 * row, b, product + 3 * row);
}

void cell_lengths(const double cell[9], double length[3]) {
    for (int axis = 0; axis < 3; axis++)
        length[axis] = sqrt(dot(cell + 3 * axis, cell + 3 * axis));
}

double cell_face(const double cell[9], int axis, double normal[3]) {
    cross_product(cell + 3 * ((axis + 1) % 3), cell + 3 * ((axis + 2) % 3), normal);
    return sqrt(dot(normal, normal));
}

void cell_widths(const double cell[9], double width[3]) {
    double inverse[9];
    cell_inverse(cell, inverse);
    for (int axis = 0; axis < 3; axis++) {
        const double normal[3] = {inverse[axis], inverse[3 + axis], inverse[6 + axis]};
        width[axis] = inverse_sqrt(dot(normal, normal));
    }
}

coulomb_status cell_check(const double cell[9], fault *why) {
    for (int i = 0; i < 9; i++)
        if (!isfinite(cell[i]))
            return FAIL(why, COULOMB_E_INVALID, "the cell is not finite: vector %d holds %g", i / 3,
                        cell[i]);
    double length[3];
    cell_lengths(cell, length);
    const double longest = fmax(length[0], fmax(length[1], length[2]));
    const double shortest = fmin(length[0], fmin(length[1], length[2]));
    if (longest <= MAX_MAGNITUDE &&
        !(cell_volume(cell) > least_fullness * length[0] * length[1] * length[2]))
        return FAIL(why, COULOMB_E_INVALID,
                    "the cell is singular: its vectors span no volume, which only a slab, a wire "
                    "or an open system may do");
    if (longest > MAX_MAGNITUDE || shortest < MIN_MAGNITUDE || longest > most_edge_ratio * shortest)
        return FAIL(why, COULOMB_E_LIMIT,
                    "cell vectors of length %g to %g are past the limits (%g to %g, ratio %g)",
                    shortest, longest, MIN_MAGNITUDE, MAX_MAGNITUDE, most_edge_ratio);
    return COULOMB_OK;
}

/* Adds multiples of the other two vectors to one, if that makes it clearly shorter. */
static bool try_shortening(double cell[9], basis_change *change, int axis, double m, double n) {
    const int first = 3 * ((axis + 1) % 3), second = 3 * ((axis + 2) % 3);
    double *own = cell + 3 * axis, moved[3];
    for (int c = 0; c < 3; c++)
        moved[c] = own[c] + m * cell[first + c] + n * cell[second + c];
    /* Ties, as in hexagonal cells typed with few digits, keep the caller's basis. */
    if (!(dot(moved, moved) < dot(own, own) * (1 - 1e-6)))
        return false;
    memcpy(own, moved, sizeof moved);
    for (int c = 0; c < 3; c++)
        change->entry[3 * axis + c] += m * change->entry[first + c] + n * change->entry[second + c];
    return true;
}

static bool shorten(double cell[9], basis_change *change, int axis) {
    const double *own = cell + 3 * axis;
    const double *u = cell + 3 * ((axis + 1) % 3), *v = cell + 3 * ((axis + 2) % 3);
    const double uu = dot(u, u), uv = dot(u, v), vv = dot(v, v);
    const double ou = dot(own, u), ov = dot(own, v);
    const double area2 = uu * vv - uv * uv;
    if (area2 > 1e-12 * uu * vv && /* first the nearest point of their plane, which saves rounds */
        try_shortening(cell, change, axis, -rint((ou * vv - ov * uv) / area2),
                       -rint((ov * uu - ou * uv) / area2)))
        return true;
    return try_shortening(cell, change, axis, -rint(ou / uu), 0) ||
           try_shortening(cell, change, axis, 0, -rint(ov / vv)) ||
           try_shortening(cell, change, axis, 1, 1) || try_shortening(cell, change, axis, 1, -1) ||
           try_shortening(cell, change, axis, -1, 1) || try_shortening(cell, change, axis, -1, -1);
}

/* Then no sum of its vectors is shorter. Most cells are so, and a batch has thousands. */
static bool is_nearly_square(const double cell[9]) {
    for (int axis = 0; axis < 3; axis++) {
        const double *u = cell + 3 * axis, *v = cell + 3 * ((axis + 1) % 3);
        const double overlap = 5 * fabs(dot(u, v));
        if (!(overlap <= dot(u, u) && overlap <= dot(v, v)))
            return false;
    }
    return true;
}

basis_change cell_reduce(const double cell[9], double reduced[9]) {
    basis_change change = {{1, 0, 0, 0, 1, 0, 0, 0, 1}};
    memcpy(reduced, cell, 9 * sizeof *cell);
    bool shortened = !is_nearly_square(cell);
    for (int round = 0; shortened && round < 1000; round++) {
        shortened = false;
        for (int axis = 2; axis >= 0; axis--)
            shortened |= shorten(reduced, &change, axis);
    }
    return change;
}

/* Sylvester's criterion. */
static bool is_positive_definite(const double m[9]) {
    return m[0] > 0 && m[0] * m[4] > m[1] * m[3] && determinant(m) > 0;
}

bool cell_is_within(const double from[9], const double to[9], double least, double most) {
    double inverse[9], deformation[9], above_least[9], below_most[9];
    cell_inverse(from, inverse);
    cell_multiply(inverse, to, deformation);
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++) {
            const double metric = dot(deformation + 3 * a, deformation + 3 * b);
            above_least[3 * a + b] = metric - (a == b ? least * least : 0);
            below_most[3 * a + b] = (a == b ? most * most : 0) - metric;
        }
    return is_positive_definite(above_least) && is_positive_definite(below_most);
}
