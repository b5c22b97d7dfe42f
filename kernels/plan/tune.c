#include "kernels/plan/tune.h"

#include "kernels/backend.h"
#include "kernels/plan/error_model.h"
#include "kernels/plan/gaussian.h"
#include "kernels/plan/laws.h"
#include "kernels/plan/search.h"
#include "kernels/plan/trial.h"
#include "protocol/bounds.h"

#include <float.h>
#include <math.h>

enum { MOST_ROUNDS = 12, ROUNDS_TO_SAVE_TIME = 3 };

/* Rounding in mixed precision costs about 1e-6. */
static const double least_mixed_tolerance = 1e-5;
/* A float rounds a pair's distance relative to its cluster's length, and Lennard-Jones is steep.
 * This much tolerance covers that for each sigma: of the spacing of sites, or of a cell with a
 * vacuum, which a cluster may span. Coulomb's pairs are like those of a sigma of so many spacings.
 */
static const double rounding_by_spacing = 3e-6, rounding_by_vacuum = 2e-7, coulomb_sigma = 6;
/* However well a measurement turns out, the model's error may exceed the aim only by this factor.
 * Water beats the model about threefold; more than that is luck or symmetry. */
static const double most_optimism = 5;
/* What a choice may use of the tolerance when it is measured again. */
static const double most_checked_excess = 0.95;

static const double promised_min_stretch = 0.95, promised_charge_margin = 0.2;
/* Without a promise, only the bins and the reduced basis go out of date. */
static const double unpromised_stretch = 1.25;

typedef struct attempt {
    candidate tried;
    verdict result;
} attempt;

/* The share of the tolerance to aim for. The rest covers later configurations, and those of few
 * atoms scatter more. */
static double aim_for(int atoms) {
    return 0.8 / (1 + 4 / sqrt(fmax(atoms, 1)));
}

static int32_t first_precision(const coulomb_options *options) {
    if (!active_backend()->has_mixed_precision)
        return COULOMB_PRECISION_DOUBLE;
    if (options->precision != COULOMB_PRECISION_AUTO)
        return options->precision;
    return options->tolerance >= least_mixed_tolerance ? COULOMB_PRECISION_MIXED
                                                       : COULOMB_PRECISION_DOUBLE;
}

static bool same_values(const parameters *a, const parameters *b) {
    return a->alpha == b->alpha && a->cutoff == b->cutoff && a->order == b->order &&
           a->grid[0] == b->grid[0] && a->grid[1] == b->grid[1] && a->grid[2] == b->grid[2] &&
           a->wave_cutoff == b->wave_cutoff && a->polynomial_terms == b->polynomial_terms;
}

static bool is_preferable(const attempt *next, const attempt *best, double aim) {
    if (next->result.excess <= aim && best->result.excess <= aim)
        return next->tried.cost < best->tried.cost;
    return next->result.excess < best->result.excess;
}

/* Targets come in steps of 4%, so that the last bits of a measurement do not show in the choice. */
static double on_ladder(double target) {
    return exp2(floor(16 * log2(target)) / 16);
}

/* Moves the model's target by what each measurement shows. Updates *best if it finds better. */
static coulomb_status converge(trial_bench *bench, const snapshot *planned,
                               const coulomb_options *options, attempt *best, fault *why) {
    const double aim = aim_for(planned->atoms);
    double target = aim * trial_allowed_error(bench);
    const double loosest = most_optimism * target;
    attempt last = {.result.excess = INFINITY};
    for (int round = 0, stalls = 0; round < MOST_ROUNDS && stalls < 3; round++) {
        attempt next = last;
        if (!search(planned, options, on_ladder(target), &next.tried))
            break;
        if (!same_values(&next.tried.values, &last.tried.values))
            TRY(trial_measure(bench, &next.tried.values, &next.result, why));
        if (is_preferable(&next, best, aim))
            *best = next;

        const double excess = next.result.excess;
        if (best->result.excess <= aim &&
            (round + 1 >= ROUNDS_TO_SAVE_TIME || (excess <= aim && excess > 0.7 * aim)))
            break;
        /* Rounding, or something that the caller fixed, may set a floor. */
        stalls = excess > aim && excess > 0.9 * last.result.excess ? stalls + 1 : 0;
        const double correction = fmax(0.9 * aim / excess, 0.01);
        target = fmin(fmin(target, next.tried.error) * correction, loosest);
        last = next;
    }
    return COULOMB_OK;
}

static coulomb_status converge_in_any_precision(trial_bench *bench, const snapshot *planned,
                                                coulomb_options options, attempt *best,
                                                fault *why) {
    const bool may_choose = options.precision == COULOMB_PRECISION_AUTO;
    options.precision = first_precision(&options);
    TRY(converge(bench, planned, &options, best, why));
    if (best->result.excess <= aim_for(planned->atoms) || !may_choose ||
        options.precision == COULOMB_PRECISION_DOUBLE)
        return COULOMB_OK;
    options.precision = COULOMB_PRECISION_DOUBLE;
    return converge(bench, planned, &options, best, why);
}

static coulomb_status refuse(const coulomb_options *options, const attempt *best, fault *why) {
    if (isfinite(best->result.excess))
        return FAIL(why, COULOMB_E_TOLERANCE,
                    "tolerance %g is unreachable with the options given: the best parameters "
                    "found keep %.2g",
                    options->tolerance, options->tolerance * best->result.excess);
    if (options->method == COULOMB_METHOD_EWALD)
        return FAIL(why, COULOMB_E_LIMIT,
                    "method 'ewald' cannot reach tolerance %g here within its limits of %d wave "
                    "vectors and %d for atoms times wave vectors; use 'pme'",
                    options->tolerance, MAX_EWALD_MODES, MAX_EWALD_TERMS);
    return FAIL(why, COULOMB_E_TOLERANCE,
                "tolerance %g is unreachable with the options given, within the limits on grid "
                "and neighbours",
                options->tolerance);
}

/* A growing cell and falling forces share what is left of the tolerance: each may raise the
 * relative error by this factor. */
static double leeway_of(const verdict *result) {
    return sqrt(fmax(0.98 / result->excess, 1));
}

static double max_stretch_of(const snapshot *planned, const attempt *chosen) {
    double growth = 0.05;
    while (growth > 0.001 && search_error_growth(planned, &chosen->tried.values, 1 + growth) >
                                 leeway_of(&chosen->result))
        growth *= 0.8;
    return 1 + growth;
}

/* Only a system with every term sees its whole force. */
static double least_force_of(const subject *fixed, const snapshot *planned, const verdict *result) {
    const double least =
        result->force_scale * result->force_error / fixed->options.tolerance * leeway_of(result);
    return fixed->is_promised && has_all_coulomb_terms(fixed) &&
                   least > snapshot_force_floor(planned, planned->mean_density)
               ? least
               : 0;
}

/* For a caller that sums the pairs itself, at a split that it has fixed: their truncation and
 * their number are then its own affair. */
static coulomb_status converge_mesh_alone(trial_bench *bench, const snapshot *planned,
                                          coulomb_options options, attempt *best, fault *why) {
    if (options.alpha == 0) {
        const double allowed = 0.2 * options.tolerance * trial_force_scale(bench);
        options.alpha = model_real_reach(&(parameters){.cutoff = options.cutoff},
                                         planned->local_density, allowed) /
                        options.cutoff;
    }
    options.cutoff = exact_cutoff(options.alpha);
    *best = (attempt){.result.excess = INFINITY};
    TRY(trial_leave_out_pairs(bench, options.alpha, why));
    return converge_in_any_precision(bench, planned, options, best, why);
}

static coulomb_status settle_on(const coulomb_options *options, const snapshot *planned,
                                int channel, const attempt *best, choice *out, fault *why) {
    if (best->result.excess > 1)
        return refuse(options, best, why);
    out->values[channel] = best->tried.values;
    out->measured_error[channel] = best->result.force_error;
    out->min_stretch = promised_min_stretch;
    out->max_stretch = fmin(out->max_stretch, max_stretch_of(&planned[channel], best));
    return COULOMB_OK;
}

static coulomb_status choose_by_measurement(trial_bench *bench, const subject *fixed,
                                            const coulomb_options *options, const snapshot *planned,
                                            choice *out, fault *why) {
    attempt best = {.result.excess = INFINITY};
    coulomb_status status = converge_in_any_precision(bench, planned, *options, &best, why);
    if (!(options->terms & COULOMB_TERM_PAIRS) &&
        (status == COULOMB_E_LIMIT
             ? options->alpha != 0 || options->cutoff != 0
             : status == COULOMB_OK && best.result.excess > 1 && options->alpha != 0))
        status = converge_mesh_alone(bench, planned, *options, &best, why);
    TRY(status);
    TRY(settle_on(options, planned, CHANNEL_COULOMB, &best, out, why));
    out->least_force = least_force_of(fixed, planned, &best.result);
    if (options->cutoff != 0)
        out->values[CHANNEL_COULOMB].cutoff = options->cutoff;
    return COULOMB_OK;
}

/* For when there is nothing to measure, or nothing but the cutoff to choose. */
static coulomb_status choose_by_model(const subject *fixed, coulomb_options options,
                                      const snapshot *planned, parameters *out, fault *why) {
    options.precision = first_precision(&options);
    attempt best = {.result.excess = INFINITY};
    if (!search(planned, &options,
                options.tolerance * snapshot_force_floor(planned, planned->local_density),
                &best.tried))
        return refuse(&options, &best, why);
    *out = best.tried.values;
    if (!fixed->is_promised && out->polynomial_terms) /* the caller expects the sum that it named */
        out->polynomial_terms = law_terms_needed(
            gaussian_reach(out->alpha * out->cutoff),
            out->precision == COULOMB_PRECISION_MIXED ? FLT_EPSILON / 8 : DBL_EPSILON,
            out->precision);
    return COULOMB_OK;
}

/* Without a promise a measurement is a courtesy, and the system runs without it. */
static bool is_excused(const subject *fixed, coulomb_status status) {
    return !fixed->is_promised && (status == COULOMB_E_LIMIT || status == COULOMB_E_MEMORY);
}

static bool is_vdw_promised(const subject *fixed) {
    return fixed->has_vdw_mesh && (fixed->options.terms & COULOMB_TERM_VDW);
}

/* Leaves NULL where there is nothing to measure. Call close_benches whatever the outcome. */
static coulomb_status open_benches(const subject *fixed, const snapshot *planned,
                                   trial_bench *bench[CHANNELS], fault *why) {
    trial_bench **coulomb = &bench[CHANNEL_COULOMB], **vdw = &bench[CHANNEL_VDW];
    if (fixed->is_ewald && planned->largest_charge > 0) {
        const coulomb_status status = trial_open(fixed, planned, CHANNEL_COULOMB, coulomb, why);
        if (is_excused(fixed, status)) {
            trial_close(*coulomb);
            *coulomb = NULL;
        } else {
            TRY(status);
        }
    }
    if (is_vdw_promised(fixed) ||
        (*coulomb && fixed->is_promised && planned[CHANNEL_VDW].largest_charge > 0))
        TRY(trial_open(fixed, planned, CHANNEL_VDW, vdw, why));
    if (*coulomb && *vdw) {
        trial_mind_total(*coulomb, *vdw);
        trial_mind_total(*vdw, *coulomb);
    }
    return COULOMB_OK;
}

static void close_benches(trial_bench *bench[CHANNELS]) {
    for (int c = 0; c < CHANNELS; c++)
        trial_close(bench[c]);
}

static coulomb_status measure_coulomb(trial_bench *bench, const subject *fixed, const snapshot *now,
                                      const parameters *values, verdict *out, fault *why) {
    const verdict unmeasured = {.force_error =
                                    fixed->is_ewald && now->largest_charge == 0 ? 0 : NAN};
    const coulomb_status status = bench ? trial_measure(bench, values, out, why) : COULOMB_OK;
    if (bench && !is_excused(fixed, status))
        return status;
    *out = unmeasured;
    return COULOMB_OK;
}

static coulomb_status choose_coulomb(trial_bench *bench, const subject *fixed,
                                     const coulomb_options *options, const snapshot *planned,
                                     choice *out, fault *why) {
    parameters *values = &out->values[CHANNEL_COULOMB];
    if (fixed->is_promised && bench)
        return choose_by_measurement(bench, fixed, options, planned, out, why);
    values->precision = first_precision(options);
    /* A promise means a new choice when charges appear, so until then Lennard-Jones runs alone. */
    if (fixed->is_promised && options->terms == (COULOMB_TERMS | COULOMB_TERM_VDW))
        return COULOMB_OK;
    if (fixed->is_ewald) {
        TRY(choose_by_model(fixed, *options, planned, values, why));
    } else if (options->terms & COULOMB_TERMS) {
        values->method = options->method;
        values->cutoff = options->cutoff;
    }
    verdict result;
    TRY(measure_coulomb(bench, fixed, planned, values, &result, why));
    out->measured_error[CHANNEL_COULOMB] = result.force_error;
    return COULOMB_OK;
}

/* Contacts would swamp a float's measurement of the mesh, so it is chosen in double precision. */
static coulomb_status choose_vdw(trial_bench *bench, const subject *fixed, const snapshot *planned,
                                 choice *out, fault *why) {
    const coulomb_options options = {.tolerance = fixed->options.tolerance,
                                     .method = COULOMB_METHOD_PME,
                                     .precision = COULOMB_PRECISION_DOUBLE,
                                     .vdw_cutoff = fixed->options.vdw_cutoff};
    parameters *values = &out->values[CHANNEL_VDW];
    *values = (parameters){.cutoff = options.vdw_cutoff};
    if (!is_vdw_promised(fixed))
        return COULOMB_OK;
    attempt best = {.result.excess = INFINITY};
    TRY(converge(bench, &planned[CHANNEL_VDW], &options, &best, why));
    int32_t *precision = &out->values[CHANNEL_COULOMB].precision;
    if (*precision == COULOMB_PRECISION_MIXED && best.result.excess <= 1) {
        parameters in_floats = best.tried.values;
        verdict rounded;
        in_floats.precision = *precision;
        TRY(trial_measure(bench, &in_floats, &rounded, why));
        if (rounded.bare_excess > most_checked_excess && !fixed->options.precision) {
            *precision = COULOMB_PRECISION_DOUBLE;
        } else {
            best.result.excess = fmax(best.result.excess, rounded.bare_excess);
            best.result.force_error = rounded.force_error;
        }
    }
    return settle_on(&options, planned, CHANNEL_VDW, &best, out, why);
}

/* For the sums whose rounding is not measured. */
static double least_tolerance_in_floats(const subject *fixed, const snapshot *planned) {
    const snapshot *sites = &planned[CHANNEL_VDW], *own = sites->atoms ? sites : planned;
    if (!sites->atoms && fixed->is_ewald)
        return 0;
    double length[3];
    cell_lengths(own->reduced_cell, length);
    const double spacing = cbrt(1 / own->local_density);
    const double vacuum = own->local_density > own->mean_density ? length[2] : 0;
    return fmax(rounding_by_spacing * spacing, rounding_by_vacuum * vacuum) /
           (sites->atoms ? fixed->sites.largest_sigma : coulomb_sigma * spacing);
}

coulomb_status tune(const subject *fixed, const snapshot *planned, choice *out, fault *why) {
    *out = (choice){
        .min_stretch = fixed->is_promised ? promised_min_stretch : 1 / unpromised_stretch,
        .max_stretch = unpromised_stretch,
        .charge_margin = fixed->is_promised ? promised_charge_margin : INFINITY,
    };
    coulomb_options options = fixed->options;
    if (!options.precision && options.tolerance < least_tolerance_in_floats(fixed, planned))
        options.precision = COULOMB_PRECISION_DOUBLE;
    trial_bench *bench[CHANNELS] = {NULL};
    coulomb_status status = open_benches(fixed, planned, bench, why);
    if (status == COULOMB_OK)
        status = choose_coulomb(bench[CHANNEL_COULOMB], fixed, &options, planned, out, why);
    if (status == COULOMB_OK)
        status = choose_vdw(bench[CHANNEL_VDW], fixed, planned, out, why);
    close_benches(bench);
    return status;
}

coulomb_status recheck(const subject *fixed, const snapshot *now, const basis_change *basis,
                       choice *chosen, bool *still_holds, fault *why) {
    /* A trial would list the plain sum's wave vectors anew, and so measure another sum. */
    *still_holds = false;
    if (chosen->values[CHANNEL_COULOMB].method == COULOMB_METHOD_EWALD)
        return COULOMB_OK;
    /* A grid means something only along the vectors that it was chosen for. */
    snapshot in_basis[CHANNELS];
    for (int c = 0; c < CHANNELS; c++) {
        in_basis[c] = now[c];
        in_basis[c].reduction = *basis;
        cell_multiply(basis->entry, now->cell, in_basis[c].reduced_cell);
    }
    trial_bench *bench[CHANNELS] = {NULL};
    verdict coulomb = {0}, vdw = {0};
    coulomb_status status = open_benches(fixed, in_basis, bench, why);
    if (status == COULOMB_OK)
        status = measure_coulomb(bench[CHANNEL_COULOMB], fixed, in_basis,
                                 &chosen->values[CHANNEL_COULOMB], &coulomb, why);
    if (status == COULOMB_OK && is_vdw_promised(fixed))
        status = trial_measure(bench[CHANNEL_VDW], &chosen->values[CHANNEL_VDW], &vdw, why);
    close_benches(bench);
    *still_holds = status == COULOMB_OK &&
                   fmax(fixed->is_promised ? coulomb.excess : 0, vdw.excess) <= most_checked_excess;
    if (*still_holds) {
        chosen->measured_error[CHANNEL_COULOMB] = coulomb.force_error;
        chosen->measured_error[CHANNEL_VDW] = vdw.force_error;
        if (now->largest_charge > 0)
            chosen->least_force = least_force_of(fixed, now, &coulomb);
    }
    return status == COULOMB_E_LIMIT ? COULOMB_OK : status; /* a new choice may fit the limits */
}
