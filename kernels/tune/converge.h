/* Finds one channel's parameters: the model proposes, and measurement decides. */
#ifndef KERNELS_TUNE_CONVERGE_H
#define KERNELS_TUNE_CONVERGE_H

#include "kernels/tune/parameter_search.h"
#include "kernels/tune/trial.h"

typedef struct attempt {
    candidate tried;
    verdict result;
} attempt;

/* The share of the tolerance to aim for. The rest covers later configurations, and those of few
 * atoms scatter more. */
double converge_aim(int atoms);

/* Moves the model's target by what each measurement shows. Updates *best if it finds better. */
coulomb_status converge(trial_bench *bench, const snapshot *planned, const coulomb_options *options,
                        attempt *best, fault *why);

/* The same, going on to double precision if the options allow it and floats fall short. */
coulomb_status converge_in_any_precision(trial_bench *bench, const snapshot *planned,
                                         coulomb_options options, attempt *best, fault *why);

/* For a caller that sums the pairs itself, at a split that it has fixed: their truncation and
 * their number are then its own affair. */
coulomb_status converge_mesh_alone(trial_bench *bench, const snapshot *planned,
                                   coulomb_options options, attempt *best, fault *why);

/* Whether it keeps the tolerance, if perhaps with no room for other configurations. */
bool attempt_holds(const attempt *best);

/* Says why the best attempt is not good enough. */
coulomb_status attempt_refuse(const coulomb_options *options, const attempt *best, fault *why);

#endif
