#include "kernels/model/enclosure.h"

#include "kernels/math/formula.h"
#include "kernels/model/cell.h"
#include "kernels/model/distances.h"
#include "kernels/tables/split.h"
#include "protocol/model/bounds.h"

/* In spacings between atoms: the planner chooses no longer a cutoff for a compact system. A sparse
 * one needs more, to keep its mesh small. */
static const double usual_reach = 6, reach_by_width = 1.0 / 16;

/* On each side: a share of the width, and so many spacings. */
static const double slack_by_width = 0.05, slack_by_spacing = 1.5;

/* Mesh points in a cutoff's length that the reference may need, for each digit of the tolerance.
 * Measured on alternating chains, whose forces vanish. */
static const double points_by_digit = 8;

static double period_of(int32_t boundary, const double given[9]) {
    const double *along = given + 3 * named_axis(boundary);
    return hypot(hypot(along[0], along[1]), along[2]);
}

static double slab_area(int32_t boundary, const double given[9]) {
    double normal[3];
    return cell_face(given, named_axis(boundary), normal);
}

static void set_slab_normal(int32_t boundary, const double given[9], double cell[9]) {
    const int axis = named_axis(boundary);
    double normal[3];
    const double area = cell_face(given, axis, normal);
    for (int c = 0; c < 3; c++)
        cell[3 * axis + c] = area > 0 && isfinite(area) ? normal[c] / area : 0;
}

/* Turns the Cartesian axes by the least rotation that lays the named one along the wire. A plan
 * lasts only while they follow the wire smoothly. They must jump somewhere, so that is where the
 * wire crosses a plane in which no usual direction lies. */
static void set_wire_normals(int32_t boundary, const double given[9], double cell[9]) {
    static const double pole[3] = {0.6913, 0.4721, 0.5470};
    const int axis = named_axis(boundary);
    const double period = period_of(boundary, given), *along = given + 3 * axis;
    if (!(period > 0 && isfinite(period)))
        return;
    double unit[3];
    for (int c = 0; c < 3; c++)
        unit[c] = along[c] / copysign(period, dot(along, pole));
    for (int row = 0; row < 3; row++)
        for (int c = 0; c < 3 && row != axis; c++)
            cell[3 * row + c] -= unit[row] * (unit[c] + (c == axis)) / (1 + unit[axis]);
}

void enclosure_directions(int32_t boundary, const double given[9], double cell[9]) {
    for (int i = 0; i < 9; i++)
        cell[i] = is_open_axis(boundary, i / 3) ? i % 4 == 0 : given[i];
    if (is_slab_boundary(boundary))
        set_slab_normal(boundary, given, cell);
    if (is_wire_boundary(boundary))
        set_wire_normals(boundary, given, cell);
}

coulomb_status enclosure_cell(const enclosure *around, const double given[9], double cell[9],
                              fault *why) {
    const int32_t boundary = around->boundary;
    enclosure_directions(boundary, given, cell);
    for (int i = 0; i < 9; i++)
        if (is_open_axis(boundary, i / 3) && cell[i] != 0)
            cell[i] *= around->length[i / 3];
    if (is_slab_boundary(boundary) && slab_area(boundary, given) == 0)
        return FAIL(why, COULOMB_E_INVALID,
                    "the slab's cell is singular: its two periodic vectors span no area");
    if (is_wire_boundary(boundary) && period_of(boundary, given) == 0)
        return FAIL(why, COULOMB_E_INVALID,
                    "the wire's cell is singular: its periodic vector has no length");
    return cell_check(cell, why);
}

extent extent_of(int32_t boundary, const double given[9], const double *points, size_t count) {
    double direction[9];
    extent found = {0};
    enclosure_directions(boundary, given, direction);
    for (int axis = 0; axis < 3; axis++) {
        if (!is_open_axis(boundary, axis) || count == 0)
            continue;
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            const double along = dot(points + 3 * i, direction + 3 * axis);
            low = fmin(low, along);
            high = fmax(high, along);
        }
        found.centre[axis] = (low + high) / 2;
        found.width[axis] = high - low;
    }
    for (size_t i = 0; i < count && !is_slab_boundary(boundary); i++) {
        double d[3] = {0};
        for (int axis = 0; axis < 3; axis++)
            if (is_open_axis(boundary, axis))
                d[axis] = dot(points + 3 * i, direction + 3 * axis) - found.centre[axis];
        found.radius = fmax(found.radius, sqrt(dot(d, d)));
    }
    return found;
}

/* The longest distance between two points, along the directions that are not periodic. */
static double span_of(int32_t boundary, const extent *points) {
    return is_slab_boundary(boundary) ? points->width[named_axis(boundary)] : 2 * points->radius;
}

/* Positions are rounded relative to the padded cell, in the reference too. A slab's or a wire's is
 * held to its periodic length, which is the caller's. */
coulomb_status enclosure_check_span(const topology *fixed, const double given[9],
                                    const extent *points, const double *positions, fault *why) {
    const int32_t boundary = fixed->boundary;
    const char *name = "the distance between neighbours";
    double unit;
    if (is_slab_boundary(boundary)) {
        name = "the slab's width";
        unit = sqrt(slab_area(boundary, given));
    } else if (is_wire_boundary(boundary)) {
        name = "the wire's period";
        unit = period_of(boundary, given);
    } else {
        unit = distance_of_neighbours(positions, fixed->atoms, &fixed->listed);
    }
    const double span = span_of(boundary, points);
    const double most = fmin(MAX_SPAN, MAX_SPAN_BY_TOLERANCE * fixed->options.tolerance);
    if (unit > 0 && span > most * unit)
        return FAIL(why, COULOMB_E_LIMIT,
                    "an atom or a probe lies too far from the rest: they span %g, and the limit is "
                    "%g times %s, %g",
                    span, most, name, unit);
    return COULOMB_OK;
}

/* The spacing that the atoms would have if they formed a sheet or a line, and so its thickness. */
static double least_thickness(int32_t boundary, const double given[9], const extent *atoms,
                              double count, double lone_spacing) {
    if (is_slab_boundary(boundary))
        return sqrt(slab_area(boundary, given) / count);
    if (is_wire_boundary(boundary)) {
        const double in_line = period_of(boundary, given) / count;
        return fmax(in_line, sqrt(in_line * 2 * atoms->radius));
    }
    return atoms->radius > 0 ? 2 * atoms->radius / cbrt(count) : lone_spacing;
}

enclosure enclosure_tight(int32_t boundary, const double given[9], const extent *atoms, int count,
                          double lone_spacing) {
    const double least = least_thickness(boundary, given, atoms, fmax(count, 1), lone_spacing);
    enclosure tight = {.boundary = boundary};
    for (int axis = 0; axis < 3; axis++)
        tight.length[axis] =
            fmax(atoms->width[axis], fmax(least, 1e-9 * fabs(atoms->centre[axis])));
    return tight;
}

/* A mesh's edge is limited, so a long wire's is coarse and needs a long cutoff. */
double enclosure_least_reach(const topology *fixed, const double given[9]) {
    const coulomb_options *options = &fixed->options;
    double reach = fmax(options->cutoff, options->vdw_cutoff);
    if (options->alpha != 0)
        reach = fmax(reach, exact_cutoff(options->alpha));
    if (is_wire_boundary(fixed->boundary) && fixed->is_ewald) {
        const double digits = fmax(-log10(options->tolerance), 3);
        reach = fmax(reach,
                     points_by_digit * digits * period_of(fixed->boundary, given) / MAX_GRID_EDGE);
    }
    return reach;
}

/* The split smears the truncation over a cutoff's length, so that is left clear on both sides. */
enclosure enclosure_padded(int32_t boundary, const extent *points, double spacing,
                           double least_reach) {
    const bool is_slab = is_slab_boundary(boundary);
    const double width = span_of(boundary, points);
    const double slack = slack_by_width * width + slack_by_spacing * spacing;
    enclosure made = {.boundary = boundary,
                      .reach =
                          fmax(fmax(usual_reach * spacing, reach_by_width * width), least_reach)};
    made.radius = width + 2 * slack + made.reach;
    for (int axis = 0; axis < 3; axis++) {
        if (!is_open_axis(boundary, axis))
            continue;
        const double half_width = points->width[axis] / 2 + slack;
        const double length = made.length[axis] =
            is_slab ? 2 * made.radius : 2 * half_width + made.radius + made.reach;
        made.room.centre[axis] = points->centre[axis] / length;
        made.room.per_half_width[axis] = length / half_width;
        made.room.per_radius[axis] = is_slab ? 0 : length / (points->radius + slack);
    }
    return made;
}
