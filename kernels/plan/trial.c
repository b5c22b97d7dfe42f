#include "kernels/plan/trial.h"

#include "protocol/bounds.h"

#include <stdlib.h>

/* Free charges' errors may add up at random, or in step. */
enum { SCRAMBLED = STATES, ALIKE, PATTERNS };

/* Two samples of charges do not hold the worst, and two states' forces may partly cancel. */
static const double free_margin = 1.6, mixing_margin = 1.2;

/* A state this much weaker than the other has no part in any error. */
static const double least_state_share = 1e-20;

/* dE/dlambda may err like a potential, but a difference of energies has their rounding. */
static const double dedl_multiple = 5, energy_rounding = 1e-13;

struct trial_bench {
    yardstick *pattern[PATTERNS]; /* NULL where there is nothing to measure */
    double tolerance;
    double charge_change; /* the norm of the states' difference */
};

static bool is_worth_measuring(const snapshot *planned, const double *charges) {
    const double least = fmax(least_state_share * planned->largest_charge, MIN_MAGNITUDE);
    for (int i = 0; charges && i < planned->atoms; i++)
        if (fabs(charges[i]) >= least)
            return true;
    return false;
}

static coulomb_status add_free_patterns(trial_bench *bench, const subject *fixed,
                                        const snapshot *planned, fault *why) {
    double *charges = malloc((size_t)planned->atoms * sizeof *charges);
    if (!charges)
        return FAIL_MEMORY(why);
    snapshot_scramble(planned, charges);
    coulomb_status status =
        yardstick_open(fixed, planned, CHANNEL_COULOMB, charges, &bench->pattern[SCRAMBLED], why);
    for (int i = 0; i < planned->atoms; i++)
        charges[i] = fabs(charges[i]);
    if (status == COULOMB_OK)
        status =
            yardstick_open(fixed, planned, CHANNEL_COULOMB, charges, &bench->pattern[ALIKE], why);
    free(charges);
    for (int state = 0; state < STATES && status == COULOMB_OK; state++)
        if (bench->pattern[state])
            yardstick_distrust(bench->pattern[SCRAMBLED], bench->pattern[state]);
    return status;
}

coulomb_status trial_open(const subject *fixed, const snapshot *planned, int channel,
                          trial_bench **out, fault *why) {
    trial_bench *bench = *out = calloc(1, sizeof *bench);
    if (!bench)
        return FAIL_MEMORY(why);
    bench->tolerance = fixed->options.tolerance;
    double *const *charges = planned->charges;
    if (channel == CHANNEL_VDW)
        return yardstick_open(fixed, planned, channel, charges[STATE_A], &bench->pattern[STATE_A],
                              why);
    for (int state = 0; state < STATES; state++)
        if (is_worth_measuring(planned, charges[state]))
            TRY(yardstick_open(fixed, planned, channel, charges[state], &bench->pattern[state],
                               why));
    for (int i = 0; charges[STATE_B] && i < planned->atoms; i++)
        bench->charge_change =
            hypot(bench->charge_change, charges[STATE_B][i] - charges[STATE_A][i]);
    return fixed->options.free_charges == COULOMB_ON && fixed->is_promised
               ? add_free_patterns(bench, fixed, planned, why)
               : COULOMB_OK;
}

void trial_close(trial_bench *bench) {
    for (int p = 0; bench && p < PATTERNS; p++)
        yardstick_close(bench->pattern[p]);
    free(bench);
}

void trial_mind_total(trial_bench *bench, const trial_bench *other) {
    for (int own = 0; own < STATES; own++)
        for (int state = 0; state < STATES; state++)
            if (bench->pattern[own] && other->pattern[state])
                yardstick_mind_total(bench->pattern[own], other->pattern[state]);
}

static double least_of(const trial_bench *bench, double (*quantity)(const yardstick *)) {
    double least = INFINITY;
    for (int p = 0; p < PATTERNS; p++)
        if (bench->pattern[p])
            least = fmin(least, quantity(bench->pattern[p]));
    return least;
}

double trial_force_scale(const trial_bench *bench) {
    return least_of(bench, yardstick_force_scale);
}

double trial_allowed_error(const trial_bench *bench) {
    return least_of(bench, yardstick_allowed_error);
}

coulomb_status trial_leave_out_pairs(trial_bench *bench, double alpha, fault *why) {
    for (int p = 0; p < PATTERNS; p++)
        if (bench->pattern[p])
            TRY(yardstick_leave_out_pairs(bench->pattern[p], alpha, why));
    return COULOMB_OK;
}

/* With one charged state, the limit on its energy is the limit on dE/dlambda. */
static double dedl_excess(const trial_bench *bench, const verdict of[PATTERNS]) {
    if (!bench->pattern[STATE_A] || !bench->pattern[STATE_B])
        return 0;
    const yardstick_sizes a = yardstick_get_sizes(bench->pattern[STATE_A]),
                          b = yardstick_get_sizes(bench->pattern[STATE_B]);
    const double scale = fmax(fabs(b.energy - a.energy),
                              fmin(a.potential_scale, b.potential_scale) * bench->charge_change);
    return fabs(of[STATE_B].energy_error - of[STATE_A].energy_error) /
           fmax(yardstick_allowance(dedl_multiple, bench->tolerance) * scale,
                energy_rounding * a.energy_scale);
}

coulomb_status trial_measure(trial_bench *bench, const parameters *values, verdict *out,
                             fault *why) {
    verdict of[PATTERNS] = {0};
    *out = (verdict){0};
    for (int p = 0; p < PATTERNS; p++) {
        if (bench->pattern[p])
            TRY(yardstick_measure(bench->pattern[p], values, &of[p], why));
        if (p < STATES)
            out->force_error = fmax(out->force_error, of[p].force_error);

        const double margin = p >= STATES                ? free_margin
                              : bench->charge_change > 0 ? mixing_margin
                                                         : 1;
        out->excess = fmax(out->excess, margin * of[p].excess);
        out->bare_excess = fmax(out->bare_excess, of[p].bare_excess);
    }
    for (int state = 0; state < STATES; state++)
        if (bench->pattern[state])
            out->absolute_error[state] =
                fmax(*of[state].absolute_error, *of[SCRAMBLED].absolute_error);
    out->excess = fmax(out->excess, dedl_excess(bench, of));
    return COULOMB_OK;
}
