#include "kernels/model/enclosure.h"

#include "kernels/math/formula.h"
#include "kernels/model/cell.h"

/* In spacings between atoms: the planner chooses no longer a cutoff for a compact system. A sparse
 * one needs more, to keep its mesh small. */
static const double usual_reach = 6, reach_by_width = 1.0 / 16;

/* On each side: a share of the width, and so many spacings. */
static const double slack_by_width = 0.05, slack_by_spacing = 1.5;

void enclosure_directions(int32_t boundary, const double given[9], double cell[9]) {
    for (int i = 0; i < 9; i++)
        cell[i] = is_open_axis(boundary, i / 3) ? i % 4 == 0 : given[i];
    for (int axis = 0; axis < 3; axis++)
        if (boundary == 1 << axis) {
            double normal[3];
            const double area = cell_face(given, axis, normal);
            for (int c = 0; c < 3; c++)
                cell[3 * axis + c] = area > 0 && isfinite(area) ? normal[c] / area : 0;
        }
}

coulomb_status enclosure_cell(const enclosure *around, const double given[9], double cell[9],
                              fault *why) {
    enclosure_directions(around->boundary, given, cell);
    for (int i = 0; i < 9; i++)
        if (is_open_axis(around->boundary, i / 3) && cell[i] != 0)
            cell[i] *= around->length[i / 3];
    double normal[3];
    const bool is_slab = around->boundary && around->boundary != COULOMB_BOUNDARY_OPEN;
    if (is_slab && cell_face(given, around->boundary / 2, normal) == 0)
        return FAIL(why, COULOMB_E_INVALID,
                    "the slab's cell is singular: its two periodic vectors span no area");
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
    for (size_t i = 0; i < count && boundary == COULOMB_BOUNDARY_OPEN; i++) {
        const double *point = points + 3 * i, *centre = found.centre;
        const double d[3] = {point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]};
        found.radius = fmax(found.radius, sqrt(dot(d, d)));
    }
    return found;
}

enclosure enclosure_tight(int32_t boundary, const double given[9], const extent *atoms, int count,
                          double lone_spacing) {
    /* A sheet or a line is given a spacing's thickness. */
    double least = 2 * atoms->radius / cbrt(fmax(count, 1)), normal[3];
    if (boundary != COULOMB_BOUNDARY_OPEN)
        least = sqrt(cell_face(given, boundary / 2, normal) / fmax(count, 1));
    else if (least == 0)
        least = lone_spacing;
    enclosure tight = {.boundary = boundary};
    for (int axis = 0; axis < 3; axis++)
        tight.length[axis] =
            fmax(atoms->width[axis], fmax(least, 1e-9 * fabs(atoms->centre[axis])));
    return tight;
}

/* The split smears the truncation over a cutoff's length, so that is left clear on both sides. */
enclosure enclosure_padded(int32_t boundary, const extent *points, double spacing,
                           double least_reach) {
    const bool is_slab = boundary != COULOMB_BOUNDARY_OPEN;
    const double width = is_slab ? points->width[boundary / 2] : 2 * points->radius;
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
