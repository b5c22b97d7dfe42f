/* Measures a channel's parameters against a far tighter sum, on the caller's configuration, with
 * one set of charges and all of that channel's terms. */
#ifndef KERNELS_PLAN_YARDSTICK_H
#define KERNELS_PLAN_YARDSTICK_H

#include "kernels/plan/accuracy.h"
#include "kernels/plan/parameters.h"

typedef struct yardstick yardstick;

/* Computes the tight sum. Expects the channel to have some force, and a snapshot for each channel,
 * which must outlive it. Call yardstick_close whatever the outcome. */
coulomb_status yardstick_open(const subject *fixed, const snapshot *planned, int channel,
                              const double *charges, yardstick **out, fault *why);
void yardstick_close(yardstick *self);

/* These two are like accuracy.h's. */
void yardstick_mind_total(yardstick *self, const yardstick *other);
void yardstick_distrust(yardstick *self, const yardstick *other);

const error_scales *yardstick_scales(const yardstick *self);

/* From now on measures the mesh alone, against a tight one at this alpha. */
coulomb_status yardstick_leave_out_pairs(yardstick *self, double alpha, fault *why);

coulomb_status yardstick_measure(yardstick *self, const parameters *values, verdict *out,
                                 fault *why);

#endif
