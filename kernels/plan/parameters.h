#ifndef KERNELS_PLAN_PARAMETERS_H
#define KERNELS_PLAN_PARAMETERS_H

#include <stdbool.h>
#include <stdint.h>

/* One way to compute a channel, in the caller's units. */
typedef struct parameters {
    int32_t method; /* auto only if the channel has nothing to compute */
    int32_t precision;
    bool is_dispersion;
    double alpha, cutoff;
    int grid[3], order;
    bool grid_is_callers; /* so it lies along the caller's cell vectors, not the reduced ones */
    double wave_cutoff;   /* of the plain sum: the largest |k| */
    int polynomial_terms; /* for the pairs of Coulomb's Ewald sum; 0 takes the table */
} parameters;

#endif
