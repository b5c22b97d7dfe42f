#include "kernels/plan/yardstick.h"

#include "kernels/plan/search.h"
#include "kernels/plan/setup.h"
#include "kernels/plan/split.h"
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

struct yardstick {
    const subject *fixed;
    snapshot all[CHANNELS];  /* with these charges as the only state */
    const snapshot *planned; /* this channel's */
    int channel;
    region scratch;
    size_t charged_bytes;
    bool is_pinned;
    uint32_t terms;
    int configurations;
    answer tight[CONFIGURATIONS];
    double scale[QUANTITIES], floor[QUANTITIES]; /* what errors are relative to, and its least */
    double share[QUANTITIES];                    /* of the tolerance that this channel may use */
};

static double force_unit(const yardstick *self) {
    return (self->channel == CHANNEL_COULOMB ? self->fixed->coulomb_constant : 1) *
           pow(self->planned->rms_charge, 2);
}

static double local_floor(const yardstick *self) {
    return snapshot_force_floor(self->planned, self->planned->local_density);
}

double yardstick_force_scale(const yardstick *self) {
    return self->scale[FORCES] / force_unit(self);
}

double yardstick_allowed_error(const yardstick *self) {
    return self->share[FORCES] * self->fixed->options.tolerance * yardstick_force_scale(self);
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

/* The sizes of a + sign b over the yardstick's scales. */
static void relative_sizes(const yardstick *self, const answer *a, double sign, const answer *b,
                           double size[QUANTITIES]) {
    const size_t atoms = (size_t)self->all->atoms;
    const double *scale = self->scale, root = sqrt(self->planned->atoms);
    size[FORCES] = norm_of(a->forces, sign, b->forces, 3 * atoms, scale[FORCES]) / root;
    size[POTENTIALS] = norm_of(a->potentials, sign, b->potentials, atoms, scale[POTENTIALS]) / root;
    size[ENERGY] = norm_of(&a->totals.energy, sign, &b->totals.energy, 1, scale[ENERGY]);
    size[VIRIAL] = norm_of(a->totals.virial, sign, b->totals.virial, 9, scale[VIRIAL]);
}

/* One close contact can swell Lennard-Jones's force a millionfold, and be gone a step later. So its
 * errors are held to what a liquid of that density would allow. */
static void discount_contacts(yardstick *self) {
    const coulomb_options *options = &self->fixed->options;
    const double density = fmax(self->planned->local_density, pow(options->vdw_cutoff, -3));
    const double force = force_unit(self) * snapshot_force_floor(self->planned, density);
    const double energy = most_vdw_energy_ratio * force / cbrt(density) * self->planned->atoms;
    const double most[QUANTITIES] = {most_vdw_force_ratio * force, INFINITY, energy, energy};
    for (int q = 0; q < QUANTITIES; q++)
        self->share[q] =
            fmin(fmax(most[q] / self->scale[q], least_visible_error / options->tolerance), 1);
}

/* Each quantity's own size, or a floor where it happens to vanish. */
static void set_scales(yardstick *self) {
    const snapshot *planned = self->planned;
    double *scale = self->scale, size[QUANTITIES];
    scale[FORCES] = force_unit(self) * snapshot_force_floor(planned, planned->floor_density);
    const double per_atom = scale[FORCES] / cbrt(planned->floor_density);
    scale[POTENTIALS] = per_atom / planned->rms_charge;
    scale[ENERGY] = scale[VIRIAL] = per_atom * planned->atoms;
    relative_sizes(self, &self->tight[AS_GIVEN], 0, &self->tight[AS_GIVEN], size);
    size[VIRIAL] = fmax(size[VIRIAL], size[ENERGY]);
    for (int q = 0; q < QUANTITIES; q++) {
        self->floor[q] = scale[q];
        self->share[q] = 1;
        scale[q] *= fmax(size[q], 1);
    }
    if (self->channel == CHANNEL_VDW)
        discount_contacts(self);
    /* A caller that sums some terms itself may exclude pairs without listing them. Their forces
     * would swell the scale, so it is credited with no more than a liquid has. */
    if (self->channel == CHANNEL_COULOMB && !has_all_coulomb_terms(&self->fixed->options) &&
        self->fixed->listed.start[planned->atoms] == 0)
        scale[FORCES] =
            fmin(scale[FORCES], most_unlisted_force_ratio * force_unit(self) * local_floor(self));
}

void yardstick_mind_total(yardstick *self, const yardstick *other) {
    const double own_part = self->fixed->has_vdw_mesh ? M_SQRT1_2 : 1;
    double total[QUANTITIES];
    relative_sizes(self, &self->tight[AS_GIVEN], 1, &other->tight[AS_GIVEN], total);
    total[VIRIAL] = fmax(total[VIRIAL], total[ENERGY] * self->scale[ENERGY] / self->scale[VIRIAL]);
    for (int q = 0; q < QUANTITIES; q++)
        if (q != POTENTIALS)
            self->share[q] =
                fmin(own_part * fmax(total[q], self->floor[q] / self->scale[q]), self->share[q]);
}

void yardstick_distrust(yardstick *self, const yardstick *other) {
    const double energy = self->planned->atoms * force_unit(self) * local_floor(self) /
                          cbrt(self->planned->local_density);
    self->scale[ENERGY] = fmin(self->scale[ENERGY], energy);
    self->scale[VIRIAL] = fmin(self->scale[VIRIAL], energy);
    self->scale[FORCES] =
        fmin(self->scale[FORCES], yardstick_force_scale(other) * force_unit(self));
}

yardstick_sizes yardstick_get_sizes(const yardstick *self) {
    return (yardstick_sizes){self->tight[AS_GIVEN].totals.energy, self->scale[ENERGY],
                             self->scale[POTENTIALS]};
}

static coulomb_status check_still_wanted(const yardstick *self, fault *why) {
    return *self->fixed->cancelled ? FAIL(why, COULOMB_E_DISCONNECTED, "planning was cancelled")
                                   : COULOMB_OK;
}

static coulomb_status start(yardstick *self, const parameters *values, setup **out, fault *why) {
    TRY(check_still_wanted(self, why));
    setup_request request = {
        .fixed = self->fixed,
        .planned = self->all,
        .values = {{.precision = values->precision}},
        .terms = self->terms,
        .is_trial = true,
        /* A caller that does its own pairs need not list its exclusions. */
        .allows_overlap = !(self->fixed->options.terms &
                            (self->channel == CHANNEL_VDW ? COULOMB_TERM_VDW : COULOMB_TERM_PAIRS)),
        .charge_margin = INFINITY,
        .io = engine_io_of(&self->scratch),
    };
    request.values[self->channel] = *values;
    return setup_create(&request, out, why);
}

/* The answer lasts until the next call. */
static coulomb_status evaluate(yardstick *self, setup *made, int configuration, answer *out,
                               fault *why) {
    const region *scratch = &self->scratch;
    TRY(check_still_wanted(self, why));
    if (configuration == JITTERED)
        snapshot_jitter(self->all, scratch->positions);
    else
        memcpy(scratch->positions, self->all->positions, 3 * scratch->column_bytes);
    TRY(setup_run(made, self->planned->cell, STEP_ENERGY | STEP_POTENTIALS, 0, why));
    *out = (answer){scratch->forces, scratch->potentials, scratch->header->result};
    return COULOMB_OK;
}

static coulomb_status keep_tight(yardstick *self, setup *made, int configuration, fault *why) {
    const size_t column = self->scratch.column_bytes;
    answer *kept = &self->tight[configuration], got;
    TRY(evaluate(self, made, configuration, &got, why));
    if (!kept->forces && !(kept->forces = malloc(4 * column)))
        return FAIL_MEMORY(why);
    kept->potentials = kept->forces + 3 * (size_t)self->all->atoms;
    kept->totals = got.totals;
    memcpy(kept->forces, got.forces, 3 * column);
    memcpy(kept->potentials, got.potentials, column);
    self->configurations = configuration + 1;
    return COULOMB_OK;
}

static bool is_approximate(const yardstick *self) {
    return self->channel == CHANNEL_COULOMB || self->fixed->has_vdw_mesh;
}

/* Sets up a sum that is far tighter than the tolerance. alpha may be 0. */
static coulomb_status start_tight(yardstick *self, double force_scale, double alpha, setup **out,
                                  fault *why) {
    const double tolerance = fmin(self->fixed->options.tolerance, 1e-3);
    coulomb_options options = {.precision = COULOMB_PRECISION_DOUBLE,
                               .alpha = alpha,
                               .cutoff = alpha != 0 ? exact_cutoff(alpha) : 0};
    if (self->channel == CHANNEL_VDW) {
        options.method = COULOMB_METHOD_PME;
        options.vdw_cutoff = self->fixed->options.vdw_cutoff;
    }
    candidate tight = {.values = {.precision = options.precision, .cutoff = options.vdw_cutoff}};
    if (is_approximate(self) &&
        !search_reference(self->planned, &options, reference_share * tolerance * force_scale,
                          &tight))
        return FAIL(why, COULOMB_E_LIMIT,
                    "no parameters reach tolerance %g within the limits on grid, neighbours and "
                    "images: the atoms form a clump, or %s",
                    self->fixed->options.tolerance,
                    self->fixed->boundary ? "some atom or probe lies too far from the rest"
                                          : "the cell is too thin or too empty");
    return start(self, &tight.values, out, why);
}

coulomb_status yardstick_leave_out_pairs(yardstick *self, double alpha, fault *why) {
    const int configurations = self->configurations;
    setup *made = NULL;
    self->terms = COULOMB_TERM_MESH;
    coulomb_status status = start_tight(self, yardstick_force_scale(self), alpha, &made, why);
    for (int c = 0; c < configurations && status == COULOMB_OK; c++)
        status = keep_tight(self, made, c, why);
    setup_destroy(made);
    return status;
}

static coulomb_status compute_tight(yardstick *self, double force_scale, fault *why) {
    const snapshot *planned = self->planned;
    setup *made = NULL;
    TRY(start_tight(self, force_scale, 0, &made, why));
    coulomb_status status = keep_tight(self, made, AS_GIVEN, why);
    if (status == COULOMB_OK) {
        set_scales(self);
        if (is_approximate(self) &&
            (planned->atoms < few_atoms ||
             yardstick_force_scale(self) < crystal_force_ratio * local_floor(self)))
            status = keep_tight(self, made, JITTERED, why);
    }
    setup_destroy(made);
    return status;
}

coulomb_status yardstick_open(const subject *fixed, const snapshot *planned, int channel,
                              const double *charges, yardstick **out, fault *why) {
    yardstick *self = *out = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->fixed = fixed;
    memcpy(self->all, planned, sizeof self->all);
    self->planned = &self->all[channel];
    self->channel = channel;
    self->terms = channel == CHANNEL_VDW ? COULOMB_TERM_VDW : COULOMB_TERMS;
    const region_shape shape = {.atoms = (uint64_t)planned->atoms};
    TRY(fixed->pinned_quota->take(fixed->pinned_quota, region_bytes(shape), why));
    self->charged_bytes = region_bytes(shape);
    TRY(region_map(-1, shape, &self->scratch, why));
    TRY(engine_pin(self->scratch.header, self->scratch.bytes, why));
    self->is_pinned = true;
    self->all->charges[STATE_A] =
        memcpy(self->scratch.charges, charges, self->scratch.column_bytes);
    self->all->charges[STATE_B] = NULL;
    snapshot_measure_charges(self->all);

    const double assumed = local_floor(self) * (channel == CHANNEL_VDW ? usual_vdw_force_ratio : 1);
    TRY(compute_tight(self, assumed, why));
    return is_approximate(self) && yardstick_force_scale(self) < assumed / 2
               ? compute_tight(self, yardstick_force_scale(self), why)
               : COULOMB_OK;
}

void yardstick_close(yardstick *self) {
    if (!self)
        return;
    if (self->is_pinned)
        engine_unpin(self->scratch.header, self->scratch.bytes);
    region_unmap(&self->scratch);
    self->fixed->pinned_quota->give_back(self->fixed->pinned_quota, self->charged_bytes);
    for (int c = 0; c < CONFIGURATIONS; c++)
        free(self->tight[c].forces);
    free(self);
}

double yardstick_allowance(double multiple, double tolerance) {
    return fmax(multiple * fmin(tolerance, 1e-3), tolerance);
}

static coulomb_status compare(yardstick *self, setup *made, verdict *out, fault *why) {
    static const double multiple[QUANTITIES] = {1, 5, 3, 30};
    *out = (verdict){0};
    for (int c = 0; c < self->configurations; c++) {
        answer got;
        double error[QUANTITIES];
        TRY(evaluate(self, made, c, &got, why));
        relative_sizes(self, &got, -1, &self->tight[c], error);
        if (c == AS_GIVEN) {
            out->force_error = error[FORCES];
            out->absolute_error[STATE_A] = error[FORCES] * yardstick_force_scale(self);
            out->energy_error = got.totals.energy - self->tight[c].totals.energy;
        }
        for (int q = 0; q < QUANTITIES; q++) {
            const double excess =
                isnan(error[q])
                    ? INFINITY
                    : error[q] / yardstick_allowance(multiple[q], self->fixed->options.tolerance);
            out->excess = fmax(out->excess, excess / self->share[q]);
            if (c == AS_GIVEN)
                out->bare_excess = fmax(out->bare_excess, excess);
        }
    }
    return COULOMB_OK;
}

coulomb_status yardstick_measure(yardstick *self, const parameters *values, verdict *out,
                                 fault *why) {
    setup *made = NULL;
    TRY(start(self, values, &made, why));
    const coulomb_status status = compare(self, made, out, why);
    setup_destroy(made);
    return status;
}
