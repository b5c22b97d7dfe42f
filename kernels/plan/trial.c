#include "kernels/plan/trial.h"

#include "kernels/plan/search.h"
#include "kernels/plan/setup.h"
#include "protocol/region.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The tight sum's error, by the model, over the tolerated one. */
static const double reference_share = 1.0 / 30;
/* With fewer atoms, or with forces this near their floor, symmetry may be cancelling errors. */
static const int few_atoms = 1000;
static const double crystal_force_ratio = 4;

/* Water's RMS force is above this many floors. See set_scales. */
static const double most_unlisted_force_ratio = 6;

/* Repulsion makes Lennard-Jones's forces in a liquid at least this many of dispersion's floors. */
static const double usual_vdw_force_ratio = 30;

/* About a liquid's force and energy, in floors; and the least error that a sum in double can show.
 */
static const double most_vdw_force_ratio = 100, most_vdw_energy_ratio = 30,
                    least_visible_error = 1e-13;

enum { AS_GIVEN, JITTERED, CONFIGURATIONS };
enum { FORCES, POTENTIALS, ENERGY, VIRIAL, QUANTITIES };

/* In the caller's units. */
typedef struct answer {
    double *forces, *potentials;
    coulomb_result totals;
} answer;

struct trial_bench {
    const subject *fixed;
    const snapshot *all, *planned; /* every channel's, and this one's */
    int channel;
    region scratch;
    bool is_pinned;
    uint32_t terms;
    int configurations;
    answer tight[CONFIGURATIONS];
    double scale[QUANTITIES], floor[QUANTITIES]; /* what errors are relative to, and its least */
    double share[QUANTITIES];                    /* of the tolerance that this channel may use */
};

static double force_unit(const trial_bench *bench) {
    return (bench->channel == CHANNEL_COULOMB ? bench->fixed->coulomb_constant : 1) *
           pow(bench->planned->rms_charge, 2);
}

static double local_floor(const trial_bench *bench) {
    return snapshot_force_floor(bench->planned, bench->planned->local_density);
}

double trial_force_scale(const trial_bench *bench) {
    return bench->scale[FORCES] / force_unit(bench);
}

double trial_allowed_error(const trial_bench *bench) {
    return bench->share[FORCES] * bench->fixed->options.tolerance * trial_force_scale(bench);
}

/* |a + sign b| / unit. Dividing first keeps the squares in range. */
static double norm_of(const double *a, double sign, const double *b, size_t count, double unit) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = (a[i] + sign * b[i]) / unit;
        sum += value * value;
    }
    return sqrt(sum);
}

/* The sizes of a + sign b over the bench's scales. */
static void relative_sizes(const trial_bench *bench, const answer *a, double sign, const answer *b,
                           double size[QUANTITIES]) {
    const size_t atoms = (size_t)bench->all->atoms;
    const double *scale = bench->scale, root = sqrt(bench->planned->atoms);
    size[FORCES] = norm_of(a->forces, sign, b->forces, 3 * atoms, scale[FORCES]) / root;
    size[POTENTIALS] = norm_of(a->potentials, sign, b->potentials, atoms, scale[POTENTIALS]) / root;
    size[ENERGY] = norm_of(&a->totals.energy, sign, &b->totals.energy, 1, scale[ENERGY]);
    size[VIRIAL] = norm_of(a->totals.virial, sign, b->totals.virial, 9, scale[VIRIAL]);
}

/* One close contact can swell Lennard-Jones's force a millionfold, and be gone a step later. So its
 * errors are held to what a liquid of that density would allow. */
static void discount_contacts(trial_bench *bench) {
    const coulomb_options *options = &bench->fixed->options;
    const double density = fmax(bench->planned->local_density, pow(options->vdw_cutoff, -3));
    const double force = force_unit(bench) * snapshot_force_floor(bench->planned, density);
    const double energy = most_vdw_energy_ratio * force / cbrt(density) * bench->planned->atoms;
    const double most[QUANTITIES] = {most_vdw_force_ratio * force, INFINITY, energy, energy};
    for (int q = 0; q < QUANTITIES; q++)
        bench->share[q] =
            fmin(fmax(most[q] / bench->scale[q], least_visible_error / options->tolerance), 1);
}

/* Each quantity's own size, or a floor where it happens to vanish. */
static void set_scales(trial_bench *bench) {
    const snapshot *planned = bench->planned;
    double *scale = bench->scale, size[QUANTITIES];
    scale[FORCES] = force_unit(bench) * snapshot_force_floor(planned, planned->mean_density);
    const double per_atom = scale[FORCES] / cbrt(planned->mean_density);
    scale[POTENTIALS] = per_atom / planned->rms_charge;
    scale[ENERGY] = scale[VIRIAL] = per_atom * planned->atoms;
    relative_sizes(bench, &bench->tight[AS_GIVEN], 0, &bench->tight[AS_GIVEN], size);
    size[VIRIAL] = fmax(size[VIRIAL], size[ENERGY]);
    for (int q = 0; q < QUANTITIES; q++) {
        bench->floor[q] = scale[q];
        bench->share[q] = 1;
        scale[q] *= fmax(size[q], 1);
    }
    if (bench->channel == CHANNEL_VDW)
        discount_contacts(bench);
    /* A caller that sums some terms itself may exclude pairs without listing them. Their forces
     * would swell the scale, so it is credited with no more than a liquid has. */
    if (bench->channel == CHANNEL_COULOMB && !has_all_coulomb_terms(bench->fixed) &&
        bench->fixed->listed.start[planned->atoms] == 0)
        scale[FORCES] =
            fmin(scale[FORCES], most_unlisted_force_ratio * force_unit(bench) * local_floor(bench));
}

void trial_mind_total(trial_bench *bench, const trial_bench *other) {
    const double own_part = bench->fixed->has_vdw_mesh ? M_SQRT1_2 : 1;
    double total[QUANTITIES];
    relative_sizes(bench, &bench->tight[AS_GIVEN], 1, &other->tight[AS_GIVEN], total);
    total[VIRIAL] =
        fmax(total[VIRIAL], total[ENERGY] * bench->scale[ENERGY] / bench->scale[VIRIAL]);
    for (int q = 0; q < QUANTITIES; q++)
        if (q != POTENTIALS)
            bench->share[q] =
                fmin(own_part * fmax(total[q], bench->floor[q] / bench->scale[q]), bench->share[q]);
}

static coulomb_status check_still_wanted(const trial_bench *bench, fault *why) {
    return *bench->fixed->cancelled ? FAIL(why, COULOMB_E_DISCONNECTED, "planning was cancelled")
                                    : COULOMB_OK;
}

static coulomb_status start(trial_bench *bench, const parameters *values, setup **out, fault *why) {
    TRY(check_still_wanted(bench, why));
    setup_request request = {
        .fixed = bench->fixed,
        .planned = bench->all,
        .values = {{.precision = values->precision}},
        .terms = bench->terms,
        .is_trial = true,
        /* A caller that does its own pairs need not list its exclusions. */
        .allows_overlap =
            !(bench->fixed->options.terms &
              (bench->channel == CHANNEL_VDW ? COULOMB_TERM_VDW : COULOMB_TERM_PAIRS)),
        .charge_margin = INFINITY,
        .io = engine_io_of(&bench->scratch),
    };
    request.values[bench->channel] = *values;
    return setup_create(&request, out, why);
}

/* The answer lasts until the next call. */
static coulomb_status evaluate(trial_bench *bench, setup *made, int configuration, answer *out,
                               fault *why) {
    const region *scratch = &bench->scratch;
    TRY(check_still_wanted(bench, why));
    if (configuration == JITTERED)
        snapshot_jitter(bench->all, scratch->positions);
    else
        memcpy(scratch->positions, bench->all->positions, 3 * scratch->column_bytes);
    TRY(setup_run(made, bench->planned->cell, STEP_ENERGY | STEP_POTENTIALS | STEP_NEW_CHARGES, 0,
                  why));
    *out = (answer){scratch->forces, scratch->potentials, scratch->header->result};
    return COULOMB_OK;
}

static coulomb_status keep_tight(trial_bench *bench, setup *made, int configuration, fault *why) {
    const size_t column = bench->scratch.column_bytes;
    answer *kept = &bench->tight[configuration], got;
    TRY(evaluate(bench, made, configuration, &got, why));
    if (!kept->forces && !(kept->forces = malloc(4 * column)))
        return FAIL_MEMORY(why);
    kept->potentials = kept->forces + 3 * (size_t)bench->all->atoms;
    kept->totals = got.totals;
    memcpy(kept->forces, got.forces, 3 * column);
    memcpy(kept->potentials, got.potentials, column);
    bench->configurations = configuration + 1;
    return COULOMB_OK;
}

static bool is_approximate(const trial_bench *bench) {
    return bench->channel == CHANNEL_COULOMB || bench->fixed->has_vdw_mesh;
}

/* Sets up a sum that is far tighter than the tolerance. alpha may be 0. */
static coulomb_status start_tight(trial_bench *bench, double force_scale, double alpha, setup **out,
                                  fault *why) {
    const double tolerance = fmin(bench->fixed->options.tolerance, 1e-3);
    coulomb_options options = {.precision = COULOMB_PRECISION_DOUBLE,
                               .alpha = alpha,
                               .cutoff = alpha != 0 ? exact_cutoff(alpha) : 0};
    if (bench->channel == CHANNEL_VDW) {
        options.method = COULOMB_METHOD_PME;
        options.vdw_cutoff = bench->fixed->options.vdw_cutoff;
    }
    candidate tight = {.values = {.precision = options.precision, .cutoff = options.vdw_cutoff}};
    if (is_approximate(bench) &&
        !search(bench->planned, &options, reference_share * tolerance * force_scale, &tight))
        return FAIL(why, COULOMB_E_LIMIT,
                    "no parameters reach tolerance %g within the limits on grid, neighbours and "
                    "images: the atoms form a clump, or the cell is too thin or too empty",
                    bench->fixed->options.tolerance);
    return start(bench, &tight.values, out, why);
}

coulomb_status trial_leave_out_pairs(trial_bench *bench, double alpha, fault *why) {
    const int configurations = bench->configurations;
    setup *made = NULL;
    bench->terms = COULOMB_TERM_MESH;
    coulomb_status status = start_tight(bench, trial_force_scale(bench), alpha, &made, why);
    for (int c = 0; c < configurations && status == COULOMB_OK; c++)
        status = keep_tight(bench, made, c, why);
    setup_destroy(made);
    return status;
}

static coulomb_status compute_tight(trial_bench *bench, double force_scale, fault *why) {
    const snapshot *planned = bench->planned;
    setup *made = NULL;
    TRY(start_tight(bench, force_scale, 0, &made, why));
    coulomb_status status = keep_tight(bench, made, AS_GIVEN, why);
    if (status == COULOMB_OK) {
        set_scales(bench);
        if (is_approximate(bench) &&
            (planned->atoms < few_atoms ||
             trial_force_scale(bench) < crystal_force_ratio * local_floor(bench)))
            status = keep_tight(bench, made, JITTERED, why);
    }
    setup_destroy(made);
    return status;
}

coulomb_status trial_open(const subject *fixed, const snapshot *planned, int channel,
                          trial_bench **out, fault *why) {
    trial_bench *bench = *out = calloc(1, sizeof *bench);
    if (!bench)
        return FAIL_MEMORY(why);
    bench->fixed = fixed;
    bench->all = planned;
    bench->planned = &planned[channel];
    bench->channel = channel;
    bench->terms = channel == CHANNEL_VDW ? COULOMB_TERM_VDW : COULOMB_TERMS;
    TRY(region_map(-1, (region_shape){.atoms = (uint64_t)planned->atoms}, &bench->scratch, why));
    TRY(engine_pin(bench->scratch.header, bench->scratch.bytes, why));
    bench->is_pinned = true;
    memcpy(bench->scratch.charges, planned->charges, bench->scratch.column_bytes);

    const double assumed =
        local_floor(bench) * (channel == CHANNEL_VDW ? usual_vdw_force_ratio : 1);
    TRY(compute_tight(bench, assumed, why));
    return is_approximate(bench) && trial_force_scale(bench) < assumed / 2
               ? compute_tight(bench, trial_force_scale(bench), why)
               : COULOMB_OK;
}

void trial_close(trial_bench *bench) {
    if (!bench)
        return;
    if (bench->is_pinned)
        engine_unpin(bench->scratch.header);
    region_unmap(&bench->scratch);
    for (int c = 0; c < CONFIGURATIONS; c++)
        free(bench->tight[c].forces);
    free(bench);
}

/* The other quantities may err by a multiple of the tolerance, which stops growing at 1e-3. */
static double allowed_error(int quantity, double tolerance) {
    static const double multiple[QUANTITIES] = {1, 5, 3, 30};
    return fmax(multiple[quantity] * fmin(tolerance, 1e-3), tolerance);
}

static coulomb_status compare(trial_bench *bench, setup *made, verdict *out, fault *why) {
    *out = (verdict){.force_scale = trial_force_scale(bench)};
    for (int c = 0; c < bench->configurations; c++) {
        answer got;
        double error[QUANTITIES];
        TRY(evaluate(bench, made, c, &got, why));
        relative_sizes(bench, &got, -1, &bench->tight[c], error);
        if (c == AS_GIVEN)
            out->force_error = error[FORCES];
        for (int q = 0; q < QUANTITIES; q++) {
            const double excess =
                isnan(error[q]) ? INFINITY
                                : error[q] / allowed_error(q, bench->fixed->options.tolerance);
            out->excess = fmax(out->excess, excess / bench->share[q]);
            if (c == AS_GIVEN)
                out->bare_excess = fmax(out->bare_excess, excess);
        }
    }
    return COULOMB_OK;
}

coulomb_status trial_measure(trial_bench *bench, const parameters *values, verdict *out,
                             fault *why) {
    setup *made = NULL;
    TRY(start(bench, values, &made, why));
    const coulomb_status status = compare(bench, made, out, why);
    setup_destroy(made);
    return status;
}
