/* Measures a channel's parameters against a far tighter sum, on the caller's configuration and with
 * all of that channel's terms. */
#ifndef KERNELS_PLAN_TRIAL_H
#define KERNELS_PLAN_TRIAL_H

#include "kernels/plan/parameters.h"
#include "kernels/plan/snapshot.h"

typedef struct trial_bench trial_bench;

typedef struct verdict {
    double force_error; /* relative, on the configuration as it is */
    double excess;      /* the worst error of any quantity over what the tolerance allows it */
    double bare_excess; /* the same, were this configuration and this channel all that mattered */
    double force_scale; /* trial_force_scale, for when the bench has gone */
} verdict;

/* Computes the tight sum. Expects the channel to have some force, and a snapshot for each channel.
 * Call trial_close whatever the outcome. */
coulomb_status trial_open(const subject *fixed, const snapshot *planned, int channel,
                          trial_bench **out, fault *why);
void trial_close(trial_bench *bench);

/* Where the other channel cancels part of this one, holds errors to the tolerance of their sum. */
void trial_mind_total(trial_bench *bench, const trial_bench *other);

/* The RMS force that the tolerance is relative to, for unit charges. */
double trial_force_scale(const trial_bench *bench);

/* The RMS error, for unit charges, that uses the tolerance up. */
double trial_allowed_error(const trial_bench *bench);

/* From now on measures the mesh alone, against a tight one at this alpha. */
coulomb_status trial_leave_out_pairs(trial_bench *bench, double alpha, fault *why);

coulomb_status trial_measure(trial_bench *bench, const parameters *values, verdict *out,
                             fault *why);

#endif
