/* Which positions and charges are taken. The planner and both back ends must agree on it. */
#ifndef KERNELS_MATH_INPUTS_H
#define KERNELS_MATH_INPUTS_H

#include "kernels/engine/step.h"
#include "kernels/math/formula.h"
#include "protocol/model/bounds.h"

/* The one to report. */
HOST_DEVICE step_problem lesser_problem(step_problem a, step_problem b) {
    return a < b ? a : b;
}

/* Both are false for NaN. */
HOST_DEVICE bool is_valid_position(const double fractional[3]) {
    return fabs(fractional[0]) + fabs(fractional[1]) + fabs(fractional[2]) <= MAX_CELLS_AWAY;
}

HOST_DEVICE bool is_valid_charge(double charge) {
    return fabs(charge) <= MAX_MAGNITUDE;
}

HOST_DEVICE bool is_confined(const confines *room, const double fractional[3]) {
    double ball = 0;
    bool is_in_box = true;
    for (int c = 0; c < 3; c++) {
        const double offset = fractional[c] - room->centre[c], radii = offset * room->per_radius[c];
        is_in_box &= fabs(offset) * room->per_half_width[c] <= 1;
        ball += radii * radii;
    }
    return is_in_box && ball <= 1;
}

/* Takes the shift of the point's group. A leader that is not valid is blamed, and not its group. */
HOST_DEVICE void park_point(const double shift[3], double fractional[3]) {
    for (int c = 0; c < 3; c++)
        fractional[c] -= fabs(shift[c]) <= 2 * MAX_CELLS_AWAY ? shift[c] : 0;
}

/* The kind names what the point is: PROBLEM_POSITION or PROBLEM_PROBE. */
HOST_DEVICE step_problem check_point(const job_constants *constants, const double fractional[3],
                                     int kind, int index) {
    if (!is_valid_position(fractional))
        return PROBLEM(kind, index, 0);
    return is_confined(&constants->room, fractional) ||
                   (kind == PROBLEM_PROBE && constants->sums_far_probes)
               ? NO_PROBLEM
               : PROBLEM(PROBLEM_ESCAPED, 0, 0);
}

/* For a point inside the room, whose fractional coordinate may have been wrapped. */
HOST_DEVICE double from_centre(const confines *room, int axis, double fractional) {
    const double offset = fractional - (room->centre[axis] - rint(room->centre[axis]));
    return offset - rint(offset);
}

#endif
