#ifndef TESTS_STAGES_SPLINE_H
#define TESTS_STAGES_SPLINE_H

#include <math.h>

/* The cardinal B-spline M of an order from 2 up, by its recursion. It is 0 outside (0, order). */
static inline double spline(int order, double u) {
    if (u <= 0 || u >= order)
        return 0;
    if (order == 2)
        return 1 - fabs(u - 1);
    return (u * spline(order - 1, u) + (order - u) * spline(order - 1, u - 1)) / (order - 1);
}

#endif
