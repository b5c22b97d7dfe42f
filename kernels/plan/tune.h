/* Keeps the tolerance's promise: chooses both channels' parameters, and the margins in which they
 * hold. */
#ifndef KERNELS_PLAN_TUNE_H
#define KERNELS_PLAN_TUNE_H

#include "kernels/plan/parameters.h"
#include "kernels/plan/snapshot.h"

typedef struct choice {
    parameters values[CHANNELS]; /* Coulomb's precision is the job's */
    double measured_error[CHANNELS];
    /* The margins within which the choice holds. */
    double min_stretch, max_stretch, charge_margin;
    /* RMS, for unit charges; 0 if no fall can break the promise or be seen. */
    double least_force[STATES];
} choice;

/* Both take a snapshot for each channel. */
coulomb_status tune(const subject *fixed, const snapshot *planned, choice *out, fault *why);

/* Measures a choice, made in that basis, on a later configuration. Notes the error if it holds. */
coulomb_status recheck(const subject *fixed, const snapshot *now, const basis_change *basis,
                       choice *chosen, bool *still_holds, fault *why);

#endif
