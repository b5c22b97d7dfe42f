#include "tests/bench/water.h"

#include "client/cli/xyz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double step_fs = 2, kelvin = 300, thermostat_steps = 20, lj_cutoff = 9;
static const double boltzmann = 8.617333e-5;         /* eV/K */
static const double acceleration_unit = 9.648533e-3; /* angstrom/fs^2 from eV/angstrom/u */
static const double molecules_per_volume = 0.03334;
static const double mass[3] = {15.9994, 1.008, 1.008};
static const int bond_atoms[3][2] = {{0, 1}, {0, 2}, {1, 2}};
static const double bond_length[3] = {0.9572, 0.9572, 1.5139};

double water_charge(size_t atom) {
    return atom % 3 ? 0.417 : -0.834;
}

int32_t *water_exclusions(size_t atoms) {
    int32_t *pairs = resize(NULL, 2 * atoms, sizeof *pairs);
    for (size_t k = 0; k < 2 * atoms; k++)
        pairs[k] = (int32_t)(k / 6 * 3) + bond_atoms[k / 2 % 3][k % 2];
    return pairs;
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double normal(unsigned short state[3]) {
    const double radius = sqrt(-2 * log(1 - erand48(state)));
    return radius * cos(2 * M_PI * erand48(state));
}

/* A random unit vector at right angles to the other, which may be zero. */
static void random_direction(unsigned short state[3], const double other[3], double out[3]) {
    for (int c = 0; c < 3; c++)
        out[c] = normal(state);
    const double along = dot(out, other);
    for (int c = 0; c < 3; c++)
        out[c] -= along * other[c];
    const double length = sqrt(dot(out, out));
    for (int c = 0; c < 3; c++)
        out[c] /= length;
}

water_box water_on_lattice(size_t molecules) {
    water_box box = {3 * molecules, cbrt((double)molecules / molecules_per_volume),
                     resize(NULL, 9 * molecules, sizeof(double))};
    const size_t side = (size_t)ceil(cbrt((double)molecules) - 1e-9);
    const double half_width = bond_length[2] / 2;
    const double height = sqrt(bond_length[0] * bond_length[0] - half_width * half_width);
    unsigned short state[3] = {1, 2, 3};
    for (size_t m = 0; m < molecules; m++) {
        const size_t site[3] = {m % side, m / side % side, m / side / side};
        double *atom = box.positions + 9 * m, up[3], across[3];
        random_direction(state, (const double[3]){0}, up);
        random_direction(state, up, across);
        for (int c = 0; c < 3; c++) {
            atom[c] = ((double)site[c] + 0.5) * box.edge / (double)side;
            atom[3 + c] = atom[c] + height * up[c] + half_width * across[c];
            atom[6 + c] = atom[c] + height * up[c] - half_width * across[c];
        }
    }
    return box;
}

static void add_lennard_jones(const water_box *box, double *forces) {
    for (size_t i = 0; i < 3 * box->atoms; i += 9)
        for (size_t j = 0; j < i; j += 9) {
            double d[3];
            for (int c = 0; c < 3; c++) {
                d[c] = box->positions[i + c] - box->positions[j + c];
                d[c] -= box->edge * rint(d[c] / box->edge);
            }
            const double r2 = dot(d, d);
            if (r2 >= lj_cutoff * lj_cutoff)
                continue;
            const double s6 = pow(OXYGEN_SIGMA * OXYGEN_SIGMA / r2, 3);
            for (int c = 0; c < 3; c++) {
                const double force = 24 * OXYGEN_EPSILON * s6 * (2 * s6 - 1) / r2 * d[c];
                forces[i + c] += force;
                forces[j + c] -= force;
            }
        }
}

/* SHAKE: restores each bond's length by moving along its direction before the step. */
static void constrain(const double before[9], double after[9]) {
    for (int sweep = 0; sweep < 3 * 40; sweep++) {
        const int bond = sweep % 3, a = bond_atoms[bond][0], b = bond_atoms[bond][1];
        double was[3], now[3];
        for (int c = 0; c < 3; c++) {
            was[c] = before[3 * a + c] - before[3 * b + c];
            now[c] = after[3 * a + c] - after[3 * b + c];
        }
        const double pull = (bond_length[bond] * bond_length[bond] - dot(now, now)) /
                            (2 * dot(was, now) * (1 / mass[a] + 1 / mass[b]));
        for (int c = 0; c < 3; c++) {
            after[3 * a + c] += pull * was[c] / mass[a];
            after[3 * b + c] -= pull * was[c] / mass[b];
        }
    }
}

/* One leapfrog step, with Berendsen's thermostat. */
static void advance(water_box *box, const double *forces, double *velocities) {
    double twice_kinetic = 0;
    for (size_t first = 0; first < 3 * box->atoms; first += 9) {
        double *position = box->positions + first, *velocity = velocities + first, next[9];
        for (int k = 0; k < 9; k++)
            next[k] = position[k] + step_fs * (velocity[k] + step_fs * acceleration_unit *
                                                                 forces[first + k] / mass[k / 3]);
        constrain(position, next);
        for (int k = 0; k < 9; k++) {
            velocity[k] = (next[k] - position[k]) / step_fs;
            position[k] = next[k];
            twice_kinetic += mass[k / 3] * velocity[k] * velocity[k] / acceleration_unit;
        }
    }
    const double temperature = twice_kinetic / (2 * (double)box->atoms * boltzmann);
    const double factor = sqrt(1 + (kelvin / temperature - 1) / thermostat_steps);
    for (size_t k = 0; k < 3 * box->atoms; k++)
        velocities[k] *= factor;
}

static coulomb_system *create_system(coulomb_connection *connection, const water_box *box) {
    double *charges = resize(NULL, box->atoms, sizeof *charges);
    for (size_t i = 0; i < box->atoms; i++)
        charges[i] = water_charge(i);
    int32_t *pairs = water_exclusions(box->atoms);
    const coulomb_description description = {
        .size = sizeof description,
        .atoms = box->atoms,
        .coulomb_constant = COULOMB_CONSTANT_EV_ANGSTROM,
        .cell = (const double[9]){[0] = box->edge, [4] = box->edge, [8] = box->edge},
        .positions = box->positions,
        .charges = charges,
        .pair_count = box->atoms,
        .pairs = pairs,
    };
    const coulomb_options options = {.size = sizeof options, .tolerance = 5e-4};
    coulomb_system *system = NULL;
    succeeded(coulomb_create(connection, &description, &options, &system));
    free(charges);
    free(pairs);
    return system;
}

bool water_run(coulomb_connection *connection, water_box *box, int settling, int recorded,
               double *frames) {
    const size_t values = 3 * box->atoms;
    double *forces = resize(NULL, 2 * values, sizeof *forces), *velocities = forces + values;
    unsigned short state[3] = {4, 5, 6};
    for (size_t k = 0; k < values; k++)
        velocities[k] =
            normal(state) * sqrt(boltzmann * kelvin * acceleration_unit / mass[k / 3 % 3]);

    coulomb_system *system = create_system(connection, box);
    const coulomb_step step = {.size = sizeof step, .positions = box->positions, .forces = forces};
    int done = 0;
    for (; system && done < settling + recorded && succeeded(coulomb_evaluate(system, &step, NULL));
         done++) {
        add_lennard_jones(box, forces);
        advance(box, forces, velocities);
        if (done >= settling)
            memcpy(frames + (size_t)(done - settling) * values, box->positions,
                   values * sizeof *frames);
    }
    coulomb_destroy(system);
    free(forces);
    return done == settling + recorded;
}
