#ifndef KERNELS_TUNE_PARAMETERS_H
#define KERNELS_TUNE_PARAMETERS_H

#include "kernels/model/sources.h"
#include "kernels/tables/split.h"
#include "kernels/tables/window_rungs.h"

#include <stdbool.h>
#include <stdint.h>

/* One way to compute a channel, in the caller's units. */
typedef struct parameters {
    int32_t method; /* auto only if the channel has nothing to compute */
    int32_t precision;
    bool is_dispersion;
    source_profile sources; /* that it is for */
    double alpha, cutoff;   /* alpha is 0 unless the split is Gaussian */
    int grid[3], order;
    const window_rung *rung; /* esp only */
    bool is_ik;
    bool grid_is_callers; /* so it lies along the caller's cell vectors, not the reduced ones */
    double wave_cutoff;   /* of the plain sum: the largest |k| */
    int polynomial_terms; /* for the pairs of Coulomb's Ewald sum; 0 takes the table */
} parameters;

/* 0 unless the split is prolate. */
static inline double bandwidth_of(const parameters *values) {
    return values->rung ? values->rung->bandwidth : 0;
}

static inline bool has_split(const parameters *values) {
    return values->alpha != 0 || bandwidth_of(values) != 0;
}

/* The pairs' table and polynomial give one derivative, and end where the split has converged. */
static inline bool needs_closed_form(const parameters *values, int derivatives) {
    return values->alpha != 0 &&
           (derivatives > 1 ||
            (values->sources.widest > 0 && values->cutoff > exact_cutoff(values->alpha)));
}

/* From the caller's lengths to the split's. */
static inline double per_length_of(const parameters *values) {
    return values->alpha != 0 ? values->alpha : 1 / values->cutoff;
}

#endif
