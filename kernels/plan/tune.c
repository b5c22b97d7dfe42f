#include "kernels/plan/tune.h"

#include "kernels/plan/converge.h"
#include "kernels/plan/laws.h"
#include "kernels/plan/precision.h"

#include <float.h>
#include <math.h>

/* What a choice may use of the tolerance when it is measured again. */
static const double most_checked_excess = 0.95;

static const double promised_min_stretch = 0.95, promised_charge_margin = 0.2;
/* Without a promise, only the bins and the reduced basis go out of date. */
static const double unpromised_stretch = 1.25;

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
static void set_least_forces(const subject *fixed, const snapshot *planned, const verdict *result,
                             choice *out) {
    const bool is_watched = fixed->is_promised && has_all_coulomb_terms(&fixed->options);
    for (int state = 0; state < STATES; state++) {
        const double least =
            result->absolute_error[state] / fixed->options.tolerance * leeway_of(result);
        out->least_force[state] =
            is_watched && least > snapshot_force_floor(planned, planned->floor_density) ? least : 0;
    }
}

static coulomb_status settle_on(const coulomb_options *options, const snapshot *planned,
                                int channel, const attempt *best, choice *out, fault *why) {
    if (best->result.excess > 1)
        return attempt_refuse(options, best, why);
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
    set_least_forces(fixed, planned, &best.result, out);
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
        return attempt_refuse(&options, &best, why);
    *out = best.tried.values;
    const split gaussian = split_of(0);
    if (!fixed->is_promised && out->polynomial_terms) /* the caller expects the sum that it named */
        out->polynomial_terms = law_terms_needed(
            &gaussian, gaussian_reach(out->alpha * out->cutoff),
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

coulomb_status tune(const subject *fixed, const snapshot *planned, choice *out, fault *why) {
    *out = (choice){
        .min_stretch = fixed->is_promised ? promised_min_stretch : 1 / unpromised_stretch,
        .max_stretch = unpromised_stretch,
        .charge_margin = fixed->is_promised ? promised_charge_margin : INFINITY,
    };
    coulomb_options options = fixed->options;
    if (is_too_sparse_for_floats(fixed, planned))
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
    if (chosen->values[CHANNEL_COULOMB].method == COULOMB_METHOD_EWALD || now->is_enclosed_anew)
        return COULOMB_OK;
    if (chosen->values[CHANNEL_COULOMB].precision == COULOMB_PRECISION_MIXED &&
        is_too_sparse_for_floats(fixed, now))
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
            set_least_forces(fixed, now, &coulomb, chosen);
    }
    return status == COULOMB_E_LIMIT ? COULOMB_OK : status; /* a new choice may fit the limits */
}
