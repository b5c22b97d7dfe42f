/* When floats will do. */
#ifndef KERNELS_PLAN_PRECISION_H
#define KERNELS_PLAN_PRECISION_H

#include "kernels/plan/snapshot.h"

/* The precision to try first; never auto. */
int32_t first_precision(const coulomb_options *options);

/* For the sums whose rounding is not measured. Takes a snapshot for each channel. */
double least_tolerance_in_floats(const subject *fixed, const snapshot *planned);

#endif
