#include "kernels/plan/snapshot.h"

#include "kernels/job.h"
#include "kernels/math/inputs.h"
#include "kernels/plan/problem.h"
#include "protocol/bounds.h"

#include <stdlib.h>
#include <string.h>

/* Enough that a count says something, few enough to resolve a small droplet. */
static const double atoms_per_probe = 16;

static uint64_t scramble(uint64_t x) {
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ULL + 1;
    return x ^ x >> 29;
}

static step_problem copy_atoms(const job_io *io, snapshot *out) {
    double inverse[9], squares = 0;
    cell_inverse(out->reduced_cell, inverse);
    for (int i = 0; i < out->atoms; i++) {
        double *position = out->positions + 3 * i, s[3];
        for (int c = 0; c < 3; c++)
            position[c] = job_io_read(io, io->positions, 3 * (size_t)i + c);
        transform(position, inverse, s);
        if (!is_valid_position(s))
            return PROBLEM(PROBLEM_POSITION, i, 0);
        const double charge = out->charges[i] = job_io_read(io, io->charges[STATE_A], i);
        if (!is_valid_charge(charge))
            return PROBLEM(PROBLEM_CHARGE, i, 0);
        out->largest_charge = fmax(out->largest_charge, fabs(charge));
    }
    for (int i = 0; i < out->atoms && out->largest_charge > 0; i++)
        squares += pow(out->charges[i] / out->largest_charge, 2);
    out->rms_charge = out->largest_charge * sqrt(squares / fmax(out->atoms, 1));
    return NO_PROBLEM;
}

/* Counts who shares a probe volume with whom. Hashing spares the empty ones. */
static double density_seen(const snapshot *taken, double assumed, int *counts, size_t slots) {
    double inverse[9], width[3], cuts[3], probes = 1, sharing = 0;
    cell_inverse(taken->reduced_cell, inverse);
    cell_widths(taken->reduced_cell, width);
    for (int axis = 0; axis < 3; axis++) {
        cuts[axis] = fmin(fmax(rint(width[axis] / cbrt(atoms_per_probe / assumed)), 1), 1 << 20);
        probes *= cuts[axis];
    }
    memset(counts, 0, slots * sizeof *counts);
    for (int i = 0; i < taken->atoms; i++) {
        double s[3];
        uint64_t probe = 0;
        transform(taken->positions + 3 * i, inverse, s);
        for (int axis = 0; axis < 3; axis++)
            probe = probe << 21 | (uint64_t)((s[axis] - floor(s[axis])) * cuts[axis]);
        sharing += 2.0 * counts[scramble(probe) % slots]++;
    }
    return sharing / taken->atoms * probes / cell_volume(taken->cell);
}

static coulomb_status measure_density(snapshot *out, fault *why) {
    out->mean_density = out->local_density = fmax(out->atoms, 1) / cell_volume(out->cell);
    if (out->atoms < 2 * atoms_per_probe)
        return COULOMB_OK;
    const size_t slots = 4 * (size_t)out->atoms;
    int *counts = malloc(slots * sizeof *counts);
    if (!counts)
        return FAIL_MEMORY(why);
    for (int round = 0; round < 6; round++) {
        const double seen = density_seen(out, out->local_density, counts, slots);
        if (seen < 1.25 * out->local_density)
            break;
        out->local_density = seen;
    }
    free(counts);
    return COULOMB_OK;
}

static coulomb_status take_atoms(int atoms, const double cell[9], const job_io *io, snapshot *out,
                                 fault *why) {
    *out = (snapshot){.atoms = atoms, .power = 1};
    TRY(cell_check(cell, why));
    memcpy(out->cell, cell, sizeof out->cell);
    out->reduction = cell_reduce(cell, out->reduced_cell);
    out->positions = calloc(3 * (size_t)atoms + 1, sizeof *out->positions);
    out->charges = calloc((size_t)atoms + 1, sizeof *out->charges);
    if (!out->positions || !out->charges)
        return FAIL_MEMORY(why);
    TRY(problem_explain(copy_atoms(io, out), why));
    if (out->largest_charge > 0 && out->largest_charge < MIN_MAGNITUDE)
        return FAIL(why, COULOMB_E_LIMIT, "the largest charge, %g, is below the limit of %g",
                    out->largest_charge, MIN_MAGNITUDE);
    return measure_density(out, why);
}

static coulomb_status take_sites(const subject *fixed, const snapshot *all, snapshot *out,
                                 fault *why) {
    const vdw_sites *sites = &fixed->sites;
    const double unit = sqrt(sites->energy_unit) * pow(fixed->options.vdw_cutoff, 3);
    *out = *all;
    out->atoms = sites->count;
    out->power = 6;
    out->largest_charge = unit * sites->charges.largest;
    out->rms_charge = unit * sqrt(sites->charges.squares / fmax(sites->count, 1));
    out->charges = NULL;
    out->positions = calloc(3 * (size_t)sites->count + 1, sizeof *out->positions);
    if (!out->positions)
        return FAIL_MEMORY(why);
    for (int k = 0; k < 3 * sites->count; k++)
        out->positions[k] = all->positions[3 * sites->atom[k / 3] + k % 3];
    return measure_density(out, why);
}

coulomb_status snapshot_take(const subject *fixed, const double cell[9], const job_io *io,
                             snapshot out[CHANNELS], fault *why) {
    out[CHANNEL_VDW] = (snapshot){0};
    TRY(take_atoms(fixed->atoms, cell, io, &out[CHANNEL_COULOMB], why));
    return take_sites(fixed, &out[CHANNEL_COULOMB], &out[CHANNEL_VDW], why);
}

void snapshot_free(snapshot taken[CHANNELS]) {
    for (int c = 0; c < CHANNELS; c++) {
        free(taken[c].positions);
        free(taken[c].charges);
    }
}

double snapshot_force_floor(const snapshot *taken, double density) {
    return 0.1 * pow(density, (taken->power + 1) / 3.0);
}

void snapshot_jitter(const snapshot *taken, double *positions) {
    static const double common_shift[3] = {0.318, 0.577, 0.141};
    const double spacing = cbrt(1 / taken->local_density);
    for (size_t k = 0; k < 3 * (size_t)taken->atoms; k++) {
        const double uniform = (double)(scramble(k) >> 11) * 0x1p-53 - 0.5;
        positions[k] = taken->positions[k] + spacing * (common_shift[k % 3] + 0.2 * uniform);
    }
}
