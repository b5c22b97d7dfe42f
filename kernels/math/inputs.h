/* Which positions and charges are taken. The planner and both back ends must agree on it. */
#ifndef KERNELS_MATH_INPUTS_H
#define KERNELS_MATH_INPUTS_H

#include "kernels/math/formula.h"
#include "protocol/bounds.h"

/* Both are false for NaN. */
SHARED bool is_valid_position(const double fractional[3]) {
    return fabs(fractional[0]) + fabs(fractional[1]) + fabs(fractional[2]) <= MAX_CELLS_AWAY;
}

SHARED bool is_valid_charge(double charge) {
    return fabs(charge) <= MAX_MAGNITUDE;
}

#endif
