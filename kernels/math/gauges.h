/* What one atom adds to the gauges. Each gauge is a sum of squares, in its channel's units. Charges
 * are scaled to unit norm first, since a common factor leaves the relative error as it is. */
#ifndef KERNELS_MATH_GAUGES_H
#define KERNELS_MATH_GAUGES_H

#include "kernels/math/totals.h"

#include <float.h>
#include <stdalign.h>

/* An atom in the last step whose error was measured. */
typedef struct anchor {
    alignas(16) uint32_t place[3]; /* fractional, in fixed point */
    float charge;                  /* scaled to unit norm */
} anchor;

/* A state that is too weak for floats reads as one without charges. */
HOST_DEVICE double per_norm_of(const charge_sums *charges) {
    return charges->squares > 1e-30 ? inverse_sqrt(charges->squares) : 0;
}

/* One Cartesian component of the move from the anchor, modulo the cell. */
FORMULA real move_from(const anchor *from, const uint32_t place[3], const double cell[9], int c) {
    real move = 0;
    UNROLLED
    for (int axis = 0; axis < 3; axis++)
        move += (real)(int32_t)(place[axis] - from->place[axis]) * (real)cell[3 * axis + c];
    return move * (real)0x1p-32;
}

HOST_DEVICE float as_reading(double sum) {
    return (float)(sum < FLT_MAX ? sum : FLT_MAX);
}

HOST_DEVICE bool is_outside_window(uint32_t flags, float low, float high, float reading) {
    return !(flags & STEP_ANCHOR) && (reading < low || reading > high);
}

#endif
