#include "rigid_water.h"

#include <math.h>
#include <stdlib.h>

const water_site water_sites[3] = {
    {15.9994, -0.834, 3.15061, 0.00659568}, {1.008, 0.417, 0, 0}, {1.008, 0.417, 0, 0}};
const double water_bonds[3] = {0.9572, 0.9572, 1.5139};
static const int bond_ends[3][2] = {{0, 1}, {0, 2}, {1, 2}};

static const double kelvin = 300, thermostat_steps = 20;
static const double boltzmann = 8.617333e-5;         /* eV/K */
static const double acceleration_unit = 9.648533e-3; /* angstrom/fs^2 from eV/angstrom/u */

coulomb_options water_options(void) {
    return (coulomb_options){
        .size = sizeof(coulomb_options), .vdw = COULOMB_VDW_POTENTIAL_SHIFT, .vdw_cutoff = 9};
}

coulomb_status water_create(coulomb_connection *connection, size_t atoms, const double cell[9],
                            const void *positions, int32_t array_type,
                            const coulomb_options *options, coulomb_system **out) {
    double *sigmas = calloc(atoms + 1, 2 * sizeof(double)),
           *epsilons = sigmas ? sigmas + atoms : NULL;
    void *charges = calloc(atoms + 1, sizeof(double));
    int32_t *excluded = calloc(atoms + 1, 2 * sizeof(int32_t));
    if (!sigmas || !charges || !excluded)
        abort();
    for (size_t i = 0; i < atoms; i++) {
        const water_site *site = &water_sites[i % 3];
        sigmas[i] = site->sigma;
        epsilons[i] = site->epsilon;
        if (array_type == COULOMB_FLOAT32)
            ((float *)charges)[i] = (float)site->charge;
        else
            ((double *)charges)[i] = site->charge;
        for (int end = 0; end < 2; end++)
            excluded[2 * i + end] = (int32_t)(i - i % 3) + bond_ends[i % 3][end];
    }
    const coulomb_description description = {.size = sizeof description,
                                             .atoms = atoms,
                                             .coulomb_constant = COULOMB_CONSTANT_EV_ANGSTROM,
                                             .cell = cell,
                                             .positions = positions,
                                             .charges = charges,
                                             .pair_count = atoms,
                                             .pairs = excluded,
                                             .array_type = array_type,
                                             .sigmas = options->vdw ? sigmas : NULL,
                                             .epsilons = options->vdw ? epsilons : NULL};
    const coulomb_status status = coulomb_create(connection, &description, options, out);
    free(sigmas);
    free(charges);
    free(excluded);
    return status;
}

double random_normal(unsigned short state[3]) {
    const double radius = sqrt(-2 * log(1 - erand48(state)));
    return radius * cos(2 * M_PI * erand48(state));
}

coulomb_status water_start(coulomb_connection *connection, size_t atoms, double edge,
                           const double *positions, const coulomb_options *options,
                           water_run *out) {
    *out = (water_run){.atoms = atoms, .velocities = calloc(atoms + 1, 3 * sizeof(double))};
    if (!out->velocities)
        abort();
    unsigned short state[3] = {4, 5, 6};
    for (size_t k = 0; k < 3 * atoms; k++)
        out->velocities[k] = random_normal(state) * sqrt(boltzmann * kelvin * acceleration_unit /
                                                         water_sites[k / 3 % 3].mass);

    const double cell[9] = {[0] = edge, [4] = edge, [8] = edge};
    coulomb_buffers buffers = COULOMB_INIT(coulomb_buffers);
    coulomb_status status =
        water_create(connection, atoms, cell, positions, COULOMB_FLOAT64, options, &out->system);
    if (status == COULOMB_OK)
        status = coulomb_get_buffers(out->system, &buffers);
    out->positions = buffers.positions;
    out->forces = buffers.forces;
    return status;
}

void water_stop(water_run *run) {
    coulomb_destroy(run->system);
    free(run->velocities);
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void bond_of(const double molecule[9], int bond, double out[3]) {
    for (int c = 0; c < 3; c++)
        out[c] = molecule[3 * bond_ends[bond][0] + c] - molecule[3 * bond_ends[bond][1] + c];
}

/* How hard to pull on each bond for a misfit in each squared length: the inverse of their slopes,
 * which in a rigid molecule never change. */
static void find_response(double response[3][3]) {
    const double half = water_bonds[2] / 2, height = sqrt(pow(water_bonds[0], 2) - half * half);
    const double molecule[9] = {0, 0, 0, half, height, 0, -half, height, 0};
    double slope[3][3] = {{0}}, along[2][3];
    for (int k = 0; k < 9; k++) {
        const int a = k / 3, b = k % 3;
        bond_of(molecule, a, along[0]);
        bond_of(molecule, b, along[1]);
        for (int ends = 0; ends < 4; ends++)
            if (bond_ends[a][ends / 2] == bond_ends[b][ends % 2])
                slope[a][b] += (ends / 2 == ends % 2 ? 2 : -2) * dot(along[0], along[1]) /
                               water_sites[bond_ends[a][ends / 2]].mass;
    }
    for (int k = 0; k < 9; k++) {
        const double *u = slope[(k / 3 + 1) % 3], *v = slope[(k / 3 + 2) % 3];
        response[k / 3][k % 3] = u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3];
    }
    const double determinant = dot(slope[0], response[0]);
    for (int k = 0; k < 9; k++)
        response[k / 3][k % 3] /= determinant;
}

/* SHAKE, on three bonds at once: restores their lengths by pulling along where they lay before. */
static void constrain(double response[3][3], const double before[9], double after[9]) {
    double was[3][3], now[3], misfit[3];
    for (int bond = 0; bond < 3; bond++)
        bond_of(before, bond, was[bond]);
    for (int round = 0; round < 50; round++) {
        for (int bond = 0; bond < 3; bond++) {
            bond_of(after, bond, now);
            misfit[bond] = water_bonds[bond] * water_bonds[bond] - dot(now, now);
        }
        for (int bond = 0; bond < 3; bond++) {
            const int a = bond_ends[bond][0], b = bond_ends[bond][1];
            const double pull = dot(response[bond], misfit);
            for (int c = 0; c < 3; c++) {
                after[3 * a + c] += pull * was[bond][c] * (1 / water_sites[a].mass);
                after[3 * b + c] -= pull * was[bond][c] * (1 / water_sites[b].mass);
            }
        }
        if (dot(misfit, misfit) < 1e-14)
            return;
    }
}

coulomb_status water_step(water_run *run, bool wants_energy) {
    const coulomb_step step = {.size = sizeof step,
                               .positions = run->positions,
                               .forces = run->forces,
                               .flags = wants_energy ? COULOMB_STEP_ENERGY : 0};
    coulomb_result result = COULOMB_INIT(coulomb_result);
    const coulomb_status status = coulomb_evaluate(run->system, &step, &result);
    if (status != COULOMB_OK)
        return status;

    double response[3][3], kick[9], twice_kinetic = 0;
    find_response(response);
    for (int k = 0; k < 9; k++)
        kick[k] = WATER_STEP_FS * acceleration_unit / water_sites[k / 3].mass;
    for (size_t first = 0; first < 3 * run->atoms; first += 9) {
        double *position = run->positions + first, *velocity = run->velocities + first, next[9];
        for (int k = 0; k < 9; k++)
            next[k] =
                position[k] + WATER_STEP_FS * (velocity[k] + kick[k] * run->forces[first + k]);
        constrain(response, position, next);
        for (int k = 0; k < 9; k++) {
            const double ahead = (next[k] - position[k]) / WATER_STEP_FS;
            twice_kinetic +=
                water_sites[k / 3].mass * (velocity[k] * velocity[k] + ahead * ahead) / 2;
            velocity[k] = ahead;
            position[k] = next[k];
        }
    }
    run->kinetic = twice_kinetic / 2 / acceleration_unit;
    run->potential = result.energy;
    return COULOMB_OK;
}

/* A rigid molecule has six degrees of freedom. */
double water_kelvin(const water_run *run) {
    return run->kinetic / ((double)run->atoms * boltzmann);
}

void water_thermostat(water_run *run) {
    const double factor = sqrt(1 + (kelvin / water_kelvin(run) - 1) / thermostat_steps);
    for (size_t k = 0; k < 3 * run->atoms; k++)
        run->velocities[k] *= factor;
}
