#ifndef KERNELS_PLAN_PARAMETERS_H
#define KERNELS_PLAN_PARAMETERS_H

#include <stdbool.h>
#include <stdint.h>

/* One way to compute a system, in the caller's units. */
typedef struct parameters {
    int32_t method, precision; /* never auto */
    double alpha, cutoff;
    int grid[3], order;
    bool grid_is_callers; /* so it lies along the caller's cell vectors, not the reduced ones */
    double wave_cutoff;   /* of the plain sum: the largest |k| */
} parameters;

#endif
