/* A site's weights on a mesh, and what undoes them. Point charges without a direction take a fitted
 * window. All else needs more derivatives than that has, and takes B-splines (Essmann et al. 1995).
 */
#ifndef KERNELS_BATCH_STAGES_WINDOW_H
#define KERNELS_BATCH_STAGES_WINDOW_H

#include "kernels/batch/stages/lanes.h"

/* These two write each node's weight, and so many of its derivatives by the fractional coordinate.
 * The site lies t past the first node, and the others follow downwards. */

/* The recurrence of Cox and de Boor. A derivative is a difference of a lower order's weights. */
template <int depth, typename real>
HOST_DEVICE void weigh_by_spline(int order, real t, real edge, real weights[][MAX_ORDER]) {
    if (order <= depth) /* choice.c sees to that */
        __builtin_unreachable();
    weights[0][0] = 1;
    for (int k = 2; k <= order; k++) {
        UNROLLED
        for (int d = 1; d <= depth; d++) {
            if (k <= order - d)
                continue;
            const real *from = weights[k == order - d + 1 ? 0 : d];
            real below = 0;
            for (int j = 0; j < k; j++) {
                const real own = j < k - 1 ? from[j] : 0;
                weights[d][j] = (own - below) * edge;
                below = own;
            }
        }
        const real share = 1 / (real)(k - 1);
        real below = 0;
        for (int j = 0; j < k; j++) {
            const real own = j < k - 1 ? weights[0][j] * share : 0, at = t + (real)j;
            weights[0][j] = at * own + ((real)k - at) * below;
            below = own;
        }
    }
}

template <int depth, typename real>
HOST_DEVICE void weigh_by_window(const real *rows, int order, real t, real edge,
                                 real weights[][MAX_ORDER]) {
    const real offset = (real)0.5 - t;
    for (int j = 0; j < order; j++, rows += order + 1) {
        real value = rows[order], slope = 0;
        for (int p = order - 1; p >= 0; p--) {
            slope = slope * offset + value;
            value = value * offset + rows[p];
        }
        weights[0][j] = value;
        if constexpr (depth > 0)
            weights[1][j] = -slope * edge;
    }
}

/* Of one wave number along one axis. */
template <typename real>
struct __attribute__((aligned(2 * sizeof(real)))) undoing {
    real factor; /* the inverse of the window's transform */
    real alias2; /* how much of the wave goes to its first alias, times that alias's wave number */
};

/* The axes follow each other, each from 0 to half its edge. */
template <typename real>
HOST_DEVICE undoing<real> *undoings_of(const batch_plan &plan, int axis) {
    return (undoing<real> *)plan.memory.undoings + (axis > 0 ? plan.grid[0] / 2 + 1 : 0) +
           (axis > 1 ? plan.grid[1] / 2 + 1 : 0);
}

/* A fitted window's aliases are about even, so they go with the wave's own number. */
template <typename real>
HOST_DEVICE undoing<real> undo_window(const batch_plan &plan, int axis, int wave_number) {
    const double share = (double)wave_number / plan.grid[axis], angle = 2 * M_PI * share;
    double transform = 1, alias = wave_number;
    if (const batch_window *window = plan.memory.window) {
        transform = 0;
        for (int n = WINDOW_TERMS - 1; n >= 0; n--)
            transform = transform * angle * angle + window->series[n];
    } else if (wave_number > 0) {
        const double sinc = 2 * phasor_at(share / 2).im / angle, ratio = share / (1 - share);
        alias = plan.grid[axis] - wave_number;
        for (int k = 0; k < plan.order; k++) {
            transform *= sinc;
            alias *= ratio;
        }
    }
    const double *row = plan.reciprocal + 3 * axis;
    return {(real)(1 / transform), (real)(alias * alias * dot(row, row))};
}

template <typename real>
HOST_DEVICE void prepare_window(const batch_plan &plan, int lane) {
    for (int axis = 0; axis < 3; axis++)
        for (int n = lane; n <= plan.grid[axis] / 2; n += LANES)
            undoings_of<real>(plan, axis)[n] = undo_window<real>(plan, axis, n);
    for (int k = lane; k < plan.order * (plan.order + 1) && plan.memory.window; k += LANES)
        ((real *)plan.memory.window_rows)[k] = (real)plan.memory.window->rows[k];
}

#endif
