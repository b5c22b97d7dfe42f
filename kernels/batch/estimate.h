/* The error model of a batch, with its margins. tests/sweep/batches.py measures what they leave. */
#ifndef KERNELS_BATCH_ESTIMATE_H
#define KERNELS_BATCH_ESTIMATE_H

#include "kernels/batch/choice.h"

/* These set the values' alpha, and their wave cutoff, so that each leaves its share of the error.
 */
void fit_alpha(const batch_aim *aim, parameters *values);
void fit_waves(const batch_subject *subject, const batch_aim *aim, parameters *values);

/* The spacing of a mesh that leaves that share, for the values' alpha and order. */
double fit_spacing(const batch_subject *subject, const batch_aim *aim, const parameters *values);

/* The same with a fitted window, which it sets. 0 if that order has none so fine. */
double fit_window(const batch_subject *subject, const batch_aim *aim, parameters *values);

/* Past it, the widest sites act as points. */
double least_cutoff(const source_profile *sources, const batch_aim *aim);

/* Of the force, at the aim's density and coherence. */
double estimate_error(const batch_subject *subject, const batch_aim *aim,
                      const batch_choice *choice);

#endif
