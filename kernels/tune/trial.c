#include "kernels/tune/trial.h"

#include <stdlib.h>

/* Free charges' errors may add up at random, or in step. */
enum { SCRAMBLED = STATES, ALIKE, PATTERNS };

/* Two samples of charges do not hold the worst. */
static const double free_margin = 1.6;

struct trial_bench {
    reference_sum *pattern[PATTERNS]; /* NULL where there is nothing to measure */
    double charge_change;             /* the norm of the states' difference */
};

static coulomb_status add_free_patterns(trial_bench *bench, const topology *fixed,
                                        const snapshot *planned, fault *why) {
    double *charges = malloc((size_t)planned->atoms * sizeof *charges);
    if (!charges)
        return FAIL_MEMORY(why);
    snapshot_scramble(planned, charges);
    coulomb_status status =
        reference_open(fixed, planned, CHANNEL_COULOMB, charges, &bench->pattern[SCRAMBLED], why);
    for (int i = 0; i < planned->atoms; i++)
        charges[i] = fabs(charges[i]);
    if (status == COULOMB_OK)
        status =
            reference_open(fixed, planned, CHANNEL_COULOMB, charges, &bench->pattern[ALIKE], why);
    free(charges);
    for (int state = 0; state < STATES && status == COULOMB_OK; state++)
        if (bench->pattern[state])
            reference_distrust(bench->pattern[SCRAMBLED], bench->pattern[state]);
    return status;
}

coulomb_status trial_open(const topology *fixed, const snapshot *planned, int channel,
                          trial_bench **out, fault *why) {
    trial_bench *bench = *out = calloc(1, sizeof *bench);
    if (!bench)
        return FAIL_MEMORY(why);
    double *const *charges = planned->charges;
    if (channel == CHANNEL_VDW)
        return reference_open(fixed, planned, channel, charges[STATE_A], &bench->pattern[STATE_A],
                              why);
    const charge_sizes sizes = charge_sizes_of(
        COULOMB_FLOAT64, (const void *const[]){charges[STATE_A], charges[STATE_B]}, planned->atoms);
    bench->charge_change = sizes.change;
    for (int state = 0; state < STATES; state++)
        if (sizes.rms[state] > 0 || (state == STATE_A && planned->profile.uncharged > 0))
            TRY(reference_open(fixed, planned, channel, charges[state], &bench->pattern[state],
                               why));
    return fixed->options.free_charges == COULOMB_ON && fixed->is_promised
               ? add_free_patterns(bench, fixed, planned, why)
               : COULOMB_OK;
}

void trial_close(trial_bench *bench) {
    for (int p = 0; bench && p < PATTERNS; p++)
        reference_close(bench->pattern[p]);
    free(bench);
}

void trial_mind_total(trial_bench *bench, const trial_bench *other) {
    for (int own = 0; own < STATES; own++)
        for (int state = 0; state < STATES; state++)
            if (bench->pattern[own] && other->pattern[state])
                reference_mind_total(bench->pattern[own], other->pattern[state]);
}

static double least_of(const trial_bench *bench, double (*quantity)(const error_scales *)) {
    double least = INFINITY;
    for (int p = 0; p < PATTERNS; p++)
        if (bench->pattern[p])
            least = fmin(least, quantity(reference_scales(bench->pattern[p])));
    return least;
}

double trial_force_scale(const trial_bench *bench) {
    return least_of(bench, scales_force);
}

double trial_allowed_error(const trial_bench *bench) {
    return least_of(bench, scales_allowed_error);
}

coulomb_status trial_leave_out_pairs(trial_bench *bench, double alpha, fault *why) {
    for (int p = 0; p < PATTERNS; p++)
        if (bench->pattern[p])
            TRY(reference_leave_out_pairs(bench->pattern[p], alpha, why));
    return COULOMB_OK;
}

coulomb_status trial_measure(trial_bench *bench, const parameters *values, verdict *out,
                             fault *why) {
    const error_scales *scales[PATTERNS] = {NULL};
    verdict of[PATTERNS] = {0};
    for (int p = 0; p < PATTERNS; p++)
        if (bench->pattern[p]) {
            scales[p] = reference_scales(bench->pattern[p]);
            TRY(reference_measure(bench->pattern[p], values, &of[p], why));
        }
    *out = verdict_of_states(scales, of, bench->charge_change);
    for (int p = STATES; p < PATTERNS; p++)
        verdict_raise(out, &of[p], free_margin);
    return COULOMB_OK;
}
