#include "kernels/tune/tune.h"

#include "kernels/model/potentials.h"
#include "kernels/tune/converge.h"
#include "kernels/tune/error_model.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* What a choice may use of the tolerance when it is measured again. */
static const double most_checked_excess = 0.95;

static const double promised_min_stretch = 0.95, promised_charge_margin = 0.2;

/* Errors do not average out over fewer charges than the lesser of these. */
static const double free_spread = 4, free_share = 1.0 / 8;

static void open_margins(const topology *fixed, const snapshot *now, choice *out) {
    memcpy(out->cell, now->cell, sizeof out->cell);
    out->min_stretch = fixed->is_promised ? promised_min_stretch : 1 / MOST_STRETCH;
    out->max_stretch = MOST_STRETCH;
    float_limits_of(fixed, now, &out->in_floats);
}

/* A growing cell may use half of what is left of the tolerance. */
static void narrow_margins(const snapshot *now, int channel, const verdict *result, choice *out) {
    const double growth = sqrt(fmax(0.98 / result->excess, 1));
    out->min_stretch = promised_min_stretch;
    out->max_stretch =
        fmin(out->max_stretch, search_most_stretch(&now[channel], &out->values[channel], growth));
}

static coulomb_status settle_on(const trial_bench *bench, const coulomb_options *options,
                                const snapshot *planned, int channel, const attempt *best,
                                choice *out, fault *why) {
    if (!attempt_holds(best))
        return attempt_refuse(options, best, why);
    out->values[channel] = best->tried.values;
    out->measured[channel] = (measurement){.error = best->result.force_error,
                                           .model_error = best->tried.error,
                                           .allowed_error = trial_allowed_error(bench)};
    narrow_margins(planned, channel, &best->result, out);
    return COULOMB_OK;
}

/* The caller's truncation is its own affair, unless it truncates where we told it to. */
static bool is_left_to_mesh(const topology *fixed, const coulomb_options *options,
                            coulomb_status status, const attempt *best) {
    if (options->terms & COULOMB_TERM_PAIRS)
        return false;
    if (status == COULOMB_E_LIMIT)
        return options->alpha != 0 || options->cutoff != 0;
    return status == COULOMB_OK && !attempt_holds(best) && options->alpha != 0 &&
           !(fixed->is_split_ours && isfinite(best->result.excess));
}

/* Adds what the caller loses by its cutoff: as measured with the best mesh, or else by the model.
 */
static void add_truncation(const trial_bench *bench, const snapshot *planned, const attempt *whole,
                           choice *out) {
    measurement *own = &out->measured[CHANNEL_COULOMB];
    const double modelled =
        model_real_error(out->values, planned->local_density) / trial_force_scale(bench);
    own->error =
        hypot(own->error, isfinite(whole->result.excess) ? whole->result.force_error : modelled);
    own->has_unseen_part = true;
}

static coulomb_status choose_by_measurement(trial_bench *bench, const topology *fixed,
                                            const coulomb_options *options, const snapshot *planned,
                                            choice *out, fault *why) {
    attempt whole = {.result.excess = INFINITY};
    coulomb_status status = converge_in_any_precision(bench, planned, *options, &whole, why);
    attempt best = whole;
    out->is_mesh_alone = is_left_to_mesh(fixed, options, status, &whole);
    if (out->is_mesh_alone)
        status = converge_mesh_alone(bench, planned, *options, &best, why);
    TRY(status);
    if (fixed->is_split_ours && options->alpha != 0 && isfinite(best.result.excess) &&
        !attempt_holds(&best))
        return FAIL(why, COULOMB_E_TOLERANCE,
                    "the split that was chosen for this system, alpha %g, keeps only %.2g of "
                    "tolerance %g on this configuration; create the system anew",
                    options->alpha, options->tolerance * best.result.required_excess,
                    options->tolerance);
    if (!attempt_holds(&best))
        TRY(search_check_widths(planned, options->cutoff, trial_allowed_error(bench), why));
    TRY(settle_on(bench, options, planned, CHANNEL_COULOMB, &best, out, why));
    if (options->cutoff != 0)
        out->values[CHANNEL_COULOMB].cutoff = options->cutoff;
    if (out->is_mesh_alone)
        add_truncation(bench, planned, &whole, out);
    return COULOMB_OK;
}

/* For when there is nothing to measure, or nothing but the cutoff to choose. */
static coulomb_status choose_by_model(const topology *fixed, coulomb_options options,
                                      const snapshot *planned, parameters *out, fault *why) {
    options.precision = first_precision(&options);
    attempt best = {.result.excess = INFINITY};
    if (!search_parameters(
            planned, &options,
            options.tolerance * snapshot_force_floor(planned, planned->local_density), &best.tried))
        return attempt_refuse(&options, &best, why);
    *out = best.tried.values;
    const split gaussian = split_of(0);
    if (!fixed->is_promised && out->polynomial_terms) /* the caller expects the sum that it named */
        out->polynomial_terms = potential_terms_needed(
            &gaussian, gaussian_reach(out->alpha * out->cutoff),
            out->precision == COULOMB_PRECISION_MIXED ? FLT_EPSILON / 8 : DBL_EPSILON,
            out->precision);
    return COULOMB_OK;
}

/* Without a promise a measurement is a courtesy, and the system runs without it. */
static bool is_excused(const topology *fixed, coulomb_status status) {
    return !fixed->is_promised && (status == COULOMB_E_LIMIT || status == COULOMB_E_MEMORY);
}

static bool is_vdw_promised(const topology *fixed) {
    return has_vdw_mesh(fixed) && (fixed->options.terms & COULOMB_TERM_VDW);
}

/* Leaves NULL where there is nothing to measure. Call close_benches whatever the outcome. */
static coulomb_status open_benches(const topology *fixed, const snapshot *planned,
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

static coulomb_status measure_coulomb(trial_bench *bench, const topology *fixed,
                                      const snapshot *now, const parameters *values, verdict *out,
                                      fault *why) {
    const verdict unmeasured = {.force_error =
                                    fixed->is_ewald && now->largest_charge == 0 ? 0 : NAN};
    const coulomb_status status = bench ? trial_measure(bench, values, out, why) : COULOMB_OK;
    if (bench && !is_excused(fixed, status))
        return status;
    *out = unmeasured;
    return COULOMB_OK;
}

static coulomb_status choose_coulomb(trial_bench *bench, const topology *fixed,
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
    out->measured[CHANNEL_COULOMB].error = result.force_error;
    return COULOMB_OK;
}

/* Contacts would swamp a float's measurement of the mesh, so it is chosen in double precision. */
static coulomb_status choose_vdw(trial_bench *bench, const topology *fixed, const snapshot *planned,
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
    if (*precision == COULOMB_PRECISION_MIXED && attempt_holds(&best)) {
        parameters in_floats = best.tried.values;
        verdict rounded;
        in_floats.precision = *precision;
        TRY(trial_measure(bench, &in_floats, &rounded, why));
        if (rounded.bare_excess > most_checked_excess && !fixed->options.precision) {
            *precision = COULOMB_PRECISION_DOUBLE;
        } else {
            verdict_raise(
                &best.result,
                &(verdict){.excess = rounded.bare_excess, .required_excess = rounded.bare_excess},
                1);
            best.result.force_error = rounded.force_error;
        }
    }
    TRY(settle_on(bench, &options, planned, CHANNEL_VDW, &best, out, why));
    out->measured[CHANNEL_VDW].has_unseen_part = *precision == COULOMB_PRECISION_MIXED;
    return COULOMB_OK;
}

/* A limit on the method's size needs no measurement, which would take far longer than a refusal. */
static coulomb_status check_method_fits(const topology *fixed, const snapshot *planned,
                                        fault *why) {
    if (!fixed->is_ewald || search_is_within_limits(planned, &fixed->options))
        return COULOMB_OK;
    const double floor = snapshot_force_floor(planned, planned->local_density);
    TRY(search_check_widths(planned, 0, fixed->options.tolerance * floor, why));
    return attempt_refuse(&fixed->options, &(attempt){.result.excess = INFINITY}, why);
}

/* Call it before the choice too, when it has no cutoff yet. */
static coulomb_status check_pair_kernel(const topology *fixed, const choice *chosen, fault *why) {
    if (fixed->options.pair_kernel != COULOMB_PAIR_KERNEL_TABULATED || !fixed->is_ewald)
        return COULOMB_OK;
    if (window_derivatives(fixed) > 1)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "pair_kernel 'tabulated' is not supported with dipoles, quadrupoles, "
                    "polarizabilities or field gradients");
    if (needs_closed_form(&chosen->values[CHANNEL_COULOMB], 1))
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "pair_kernel 'tabulated' is not supported with widths that reach past the "
                    "table's end, at %.3g over alpha",
                    gaussian_reach(INFINITY));
    return COULOMB_OK;
}

/* The monitor measures new patterns of charges. But it needs a sum that was planned with some, and
 * it does not see the caller's truncation, which was measured on the planned ones. */
static double free_spread_of(const topology *fixed, const snapshot *planned, const choice *chosen) {
    const bool is_free = !chosen->is_mesh_alone || fixed->options.free_charges == COULOMB_ON;
    return is_free && planned->largest_charge > 0 ? fmin(free_spread, free_share * planned->atoms)
                                                  : INFINITY;
}

coulomb_status tune(const topology *fixed, const snapshot *planned, choice *out, fault *why) {
    *out =
        (choice){.charge_margin =
                     fixed->is_promised && !has_solver(fixed) ? promised_charge_margin : INFINITY};
    open_margins(fixed, planned, out);
    TRY(check_method_fits(fixed, planned, why));
    TRY(check_pair_kernel(fixed, out, why));
    coulomb_options options = fixed->options;
    if (is_past_floats(fixed, planned) || is_solver_past_floats(fixed))
        options.precision = COULOMB_PRECISION_DOUBLE;
    trial_bench *bench[CHANNELS] = {NULL};
    coulomb_status status = open_benches(fixed, planned, bench, why);
    if (status == COULOMB_OK)
        status = choose_coulomb(bench[CHANNEL_COULOMB], fixed, &options, planned, out, why);
    if (status == COULOMB_OK)
        status = choose_vdw(bench[CHANNEL_VDW], fixed, planned, out, why);
    close_benches(bench);
    out->free_spread = free_spread_of(fixed, planned, out);
    return status == COULOMB_OK ? check_pair_kernel(fixed, out, why) : status;
}

bool choice_suits_sites(const topology *fixed, const choice *chosen) {
    if (chosen->values[CHANNEL_COULOMB].precision == COULOMB_PRECISION_MIXED &&
        are_sites_past_floats(fixed, &chosen->in_floats))
        return false;
    return !is_vdw_promised(fixed) || chosen->values[CHANNEL_VDW].order > 0;
}

coulomb_status recheck(const topology *fixed, const snapshot *now, choice *chosen,
                       bool *still_holds, fault *why) {
    /* A trial would list the plain sum's wave vectors anew, and so measure another sum. For a mesh
     * alone, only a new choice measures the caller's truncation. */
    *still_holds = false;
    if (chosen->values[CHANNEL_COULOMB].method == COULOMB_METHOD_EWALD || now->is_enclosed_anew ||
        chosen->is_mesh_alone)
        return COULOMB_OK;
    if (chosen->values[CHANNEL_COULOMB].precision == COULOMB_PRECISION_MIXED &&
        is_past_floats(fixed, now))
        return COULOMB_OK;
    trial_bench *bench[CHANNELS] = {NULL};
    verdict coulomb = {0}, vdw = {0};
    coulomb_status status = open_benches(fixed, now, bench, why);
    if (status == COULOMB_OK)
        status = measure_coulomb(bench[CHANNEL_COULOMB], fixed, now,
                                 &chosen->values[CHANNEL_COULOMB], &coulomb, why);
    if (status == COULOMB_OK && is_vdw_promised(fixed))
        status = trial_measure(bench[CHANNEL_VDW], &chosen->values[CHANNEL_VDW], &vdw, why);
    close_benches(bench);
    *still_holds = status == COULOMB_OK &&
                   fmax(fixed->is_promised ? coulomb.excess : 0, vdw.excess) <= most_checked_excess;
    if (*still_holds) {
        chosen->measured[CHANNEL_COULOMB].error = coulomb.force_error;
        chosen->measured[CHANNEL_VDW].error = vdw.force_error;
        open_margins(fixed, now, chosen);
        if (fixed->is_promised)
            narrow_margins(now, CHANNEL_COULOMB, &coulomb, chosen);
        if (is_vdw_promised(fixed))
            narrow_margins(now, CHANNEL_VDW, &vdw, chosen);
    }
    return status == COULOMB_E_LIMIT ? COULOMB_OK : status; /* a new choice may fit the limits */
}
