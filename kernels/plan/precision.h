/* When floats will do. */
#ifndef KERNELS_PLAN_PRECISION_H
#define KERNELS_PLAN_PRECISION_H

#include "kernels/plan/snapshot.h"

/* The precision to try first; never auto. */
int32_t first_precision(const coulomb_options *options);

/* Whether auto must mean double, for sums whose rounding is not measured. Takes both snapshots. */
bool is_too_sparse_for_floats(const subject *fixed, const snapshot *planned);

#endif
