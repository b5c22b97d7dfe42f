/* Judges a sum by what it has read on its way. */
#ifndef KERNELS_BATCH_VERDICT_H
#define KERNELS_BATCH_VERDICT_H

#include "kernels/batch/choice.h"

/* What a first sum aims at. It counts on a force that the verdict must then find. */
batch_aim first_aim(const batch_terms *terms, const batch_subject *subject);

/* An atom's force counts towards the tolerance's scale only up to this. */
double calm_force(const batch_subject *subject);

/* Takes a sum's SUMMED_ readings. Unless its results keep the tolerance, it changes the aim. */
coulomb_status judge_sum(const batch_terms *terms, const batch_subject *subject,
                         const batch_choice *choice, const double *readings, batch_aim *aim,
                         bool *is_done, fault *why);

#endif
