/* Measures a channel's parameters against a far tighter sum, on the caller's configuration, with
 * one set of charges and all of that channel's terms. */
#ifndef KERNELS_TUNE_REFERENCE_H
#define KERNELS_TUNE_REFERENCE_H

#include "kernels/tune/accuracy.h"
#include "kernels/tune/parameters.h"

typedef struct reference_sum reference_sum;

/* Computes the tight sum. Expects the channel to have some force, and a snapshot for each channel,
 * which must outlive it. Call reference_close whatever the outcome. */
coulomb_status reference_open(const topology *fixed, const snapshot *planned, int channel,
                              const double *charges, reference_sum **out, fault *why);
void reference_close(reference_sum *self);

/* These two are like accuracy.h's. */
void reference_mind_total(reference_sum *self, const reference_sum *other);
void reference_distrust(reference_sum *self, const reference_sum *other);

const error_scales *reference_scales(const reference_sum *self);

/* From now on measures the mesh alone, against a tight one at this alpha. */
coulomb_status reference_leave_out_pairs(reference_sum *self, double alpha, fault *why);

coulomb_status reference_measure(reference_sum *self, const parameters *values, verdict *out,
                                 fault *why);

#endif
