/* Measures a channel's parameters with every set of charges that they must serve: each state's, and
 * for free charges two more. The worst decides. */
#ifndef KERNELS_TUNE_TRIAL_H
#define KERNELS_TUNE_TRIAL_H

#include "kernels/tune/reference.h"

typedef struct trial_bench trial_bench;

/* Each call is like the one of its name in reference.h or accuracy.h. Call trial_close whatever the
 * outcome. */
coulomb_status trial_open(const topology *fixed, const snapshot *planned, int channel,
                          trial_bench **out, fault *why);
void trial_close(trial_bench *bench);
void trial_mind_total(trial_bench *bench, const trial_bench *other);
double trial_force_scale(const trial_bench *bench);
double trial_allowed_error(const trial_bench *bench);
coulomb_status trial_leave_out_pairs(trial_bench *bench, double alpha, fault *why);

coulomb_status trial_measure(trial_bench *bench, const parameters *values, verdict *out,
                             fault *why);

#endif
