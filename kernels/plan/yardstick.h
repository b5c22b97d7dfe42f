/* Measures a channel's parameters against a far tighter sum, on the caller's configuration, with
 * one set of charges and all of that channel's terms. */
#ifndef KERNELS_PLAN_YARDSTICK_H
#define KERNELS_PLAN_YARDSTICK_H

#include "kernels/plan/parameters.h"
#include "kernels/plan/snapshot.h"

typedef struct yardstick yardstick;

typedef struct verdict {
    double force_error;            /* relative, on the configuration as it is */
    double absolute_error[STATES]; /* the same, for unit charges; a yardstick gives the first */
    double energy_error;           /* with its sign, in the caller's units */
    double excess;      /* the worst error of any quantity over what the tolerance allows it */
    double bare_excess; /* the same, were this configuration and this channel all that mattered */
} verdict;

/* In the caller's units. */
typedef struct yardstick_sizes {
    double energy;
    double energy_scale, potential_scale; /* what errors are relative to */
} yardstick_sizes;

/* Computes the tight sum. Expects the channel to have some force, and a snapshot for each channel,
 * which must outlive it. Call yardstick_close whatever the outcome. */
coulomb_status yardstick_open(const subject *fixed, const snapshot *planned, int channel,
                              const double *charges, yardstick **out, fault *why);
void yardstick_close(yardstick *self);

/* Where the other channel cancels part of this one, holds errors to the tolerance of their sum. */
void yardstick_mind_total(yardstick *self, const yardstick *other);

/* For random charges: credits them with no more force than the others have, and with none of the
 * energy that they have by chance. */
void yardstick_distrust(yardstick *self, const yardstick *other);

/* The RMS force that the tolerance is relative to, for unit charges. */
double yardstick_force_scale(const yardstick *self);

/* The RMS error, for unit charges, that uses the tolerance up. */
double yardstick_allowed_error(const yardstick *self);

yardstick_sizes yardstick_get_sizes(const yardstick *self);

/* Quantities other than forces may err by a multiple of the tolerance, which stops growing at 1e-3.
 */
double yardstick_allowance(double multiple, double tolerance);

/* From now on measures the mesh alone, against a tight one at this alpha. */
coulomb_status yardstick_leave_out_pairs(yardstick *self, double alpha, fault *why);

coulomb_status yardstick_measure(yardstick *self, const parameters *values, verdict *out,
                                 fault *why);

#endif
