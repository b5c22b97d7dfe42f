/* When floats will do. */
#ifndef KERNELS_TUNE_PRECISION_H
#define KERNELS_TUNE_PRECISION_H

#include "kernels/tune/jumps.h"

/* The precision to try first; never auto. */
int32_t first_precision(const coulomb_options *options);

/* Whether auto must mean double, for sums whose rounding is not measured. Takes both snapshots. */
bool is_past_floats(const topology *fixed, const snapshot *planned);

/* What is needed to ask that again for new parameters of Lennard-Jones or new pair tables. */
typedef struct float_limits {
    double least_sigma; /* that the largest must keep */
    packing packed[CHANNELS];
} float_limits;

void float_limits_of(const topology *fixed, const snapshot *planned, float_limits *out);
bool are_sites_past_floats(const topology *fixed, const float_limits *limits);

bool is_solver_past_floats(const topology *fixed);

#endif
