/* The directions along which a system of a batch is not periodic. Valid in C, C++ and CUDA. */
#ifndef KERNELS_BATCH_AXES_H
#define KERNELS_BATCH_AXES_H

#include "kernels/math/formula.h"

/* One that has no direction becomes zero. */
HOST_DEVICE void make_unit(double v[3]) {
    const double square = dot(v, v), scale = 1 / sqrt(square);
    for (int c = 0; c < 3; c++)
        v[c] = square > 0 && scale > 0 ? v[c] * scale : 0;
}

HOST_DEVICE int periodic_axes_of(int32_t boundary) {
    return 3 - (boundary & 1) - (boundary >> 1 & 1) - (boundary >> 2 & 1);
}

/* The caller's number for a vector of the frame, which has the periodic ones first. */
HOST_DEVICE int callers_axis(int32_t boundary, int axis) {
    const int periodic = periodic_axes_of(boundary);
    const int first = periodic == 2 ? boundary / 2 + 1 : periodic == 1 ? (7 - boundary) / 2 : 0;
    return (first + axis) % 3;
}

/* The periodic vectors of any cell, and then unit vectors at right angles to all. */
HOST_DEVICE void find_axes(int32_t boundary, const double cell[9], double axes[9]) {
    const int periodic = periodic_axes_of(boundary);
    for (int k = 0; k < 9; k++)
        axes[k] = k / 3 < periodic ? cell[3 * callers_axis(boundary, k / 3) + k % 3] : k % 4 == 0;
    if (periodic == 1) {
        const double x = fabs(axes[0]), y = fabs(axes[1]), z = fabs(axes[2]);
        const int least = x <= y && x <= z ? 0 : y <= z ? 1 : 2;
        const double aside[3] = {1.0 * (least == 0), 1.0 * (least == 1), 1.0 * (least == 2)};
        cross_product(axes, aside, axes + 3);
        make_unit(axes + 3);
    }
    if (periodic == 1 || periodic == 2) {
        cross_product(axes, axes + 3, axes + 6);
        make_unit(axes + 6);
    }
}

#endif
