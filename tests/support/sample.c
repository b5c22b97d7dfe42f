#include "tests/support/sample.h"

#include "tests/support/table_sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void seed_random(unsigned seed) {
    srand48(seed);
}

double uniform(double low, double high) {
    return low + (high - low) * drand48();
}

void sample_cube(sample *out, double edge) {
    memset(out, 0, sizeof *out);
    out->coulomb_constant = 1;
    out->cell[0] = out->cell[4] = out->cell[8] = edge;
}

void sample_add(sample *system, double x, double y, double z, double charge) {
    memcpy(system->positions + 3 * system->atoms, (double[]){x, y, z}, 3 * sizeof x);
    system->charges[system->atoms++] = charge;
}

void sample_lattice(sample *out, int edge) {
    sample_cube(out, edge);
    for (int x = 0; x < edge; x++)
        for (int y = 0; y < edge; y++)
            for (int z = 0; z < edge; z++)
                sample_add(out, x, y, z, 0);
}

void sample_list(sample *system, int i, int j, double scale) {
    system->pairs[2 * system->pair_count] = i;
    system->pairs[2 * system->pair_count + 1] = j;
    system->vdw_parameters[system->pair_count][0] = system->vdw_parameters[system->pair_count][1] =
        NAN;
    system->scales[system->pair_count++] = scale;
}

void sample_ions(sample *out, int atoms) {
    const double edge = cbrt(atoms);
    sample_cube(out, edge);
    while (out->atoms < atoms) {
        double place[3], closest = INFINITY;
        for (int c = 0; c < 3; c++)
            place[c] = uniform(0, edge);
        for (int j = 0; j < out->atoms; j++) {
            double r2 = 0;
            for (int c = 0; c < 3; c++)
                r2 += pow(remainder(place[c] - out->positions[3 * j + c], edge), 2);
            closest = fmin(closest, r2);
        }
        if (closest > 0.3 * 0.3)
            sample_add(out, place[0], place[1], place[2], out->atoms % 2 ? -1 : 1);
    }
}

void sample_give_vdw(sample *system) {
    system->has_vdw = true;
    for (int i = 0; i < system->atoms; i++) {
        system->sigmas[i] = uniform(0.25, 0.35);
        system->epsilons[i] = i % 4 == 2 ? 0 : uniform(0.2, 1);
    }
}

void sample_give_types(sample *system) {
    system->has_vdw = system->has_types = true;
    for (int i = 0; i < system->atoms; i++)
        system->types[i] = (int32_t)uniform(0, SAMPLE_TYPES);
    for (int a = 1; a < SAMPLE_TYPES; a++) /* the first type is idle */
        for (int b = 1; b <= a; b++) {
            system->type_table[a][b][0] = system->type_table[b][a][0] = uniform(0.25, 0.35);
            system->type_table[a][b][1] = system->type_table[b][a][1] = uniform(0.2, 1);
        }
}

void sample_bind_dipoles(sample *system, double scale) {
    for (int i = 0; i + 1 < system->atoms; i += 2) {
        for (int c = 0; c < 3; c++)
            system->positions[3 * i + 3 + c] =
                system->positions[3 * i + c] + copysign(uniform(0.04, 0.08), uniform(-1, 1));
        sample_list(system, i, i + 1, scale);
    }
}

static void multiply_rows(double *rows, int count, const double m[9]) {
    for (double *v = rows; v < rows + 3 * count; v += 3) {
        const double was[3] = {v[0], v[1], v[2]};
        for (int c = 0; c < 3; c++)
            v[c] = was[0] * m[c] + was[1] * m[3 + c] + was[2] * m[6 + c];
    }
}

void sample_deform(sample *system, const double matrix[9]) {
    multiply_rows(system->cell, 3, matrix);
    multiply_rows(system->positions, system->atoms, matrix);
}

void sample_scale(sample *system, double factor) {
    sample_deform(system, (double[9]){[0] = factor, [4] = factor, [8] = factor});
}

void sample_skew(sample *system) {
    sample_deform(system, (double[]){1, 0.1, -0.05, 0.25, 1.15, 0.1, -0.2, 0.3, 0.85});
}

void sample_shake(sample *system, double most) {
    for (int k = 0; k < 3 * system->atoms; k++)
        system->positions[k] += uniform(-most, most);
}

void sample_shift(sample *system, int atom, int vector, double times) {
    for (int c = 0; c < 3; c++)
        system->positions[3 * atom + c] += times * system->cell[3 * vector + c];
}

double sample_volume(const sample *system) {
    const double *m = system->cell;
    return fabs(m[0] * m[4] * m[8] + m[1] * m[5] * m[6] + m[2] * m[3] * m[7] - m[2] * m[4] * m[6] -
                m[1] * m[3] * m[8] - m[0] * m[5] * m[7]);
}

coulomb_description sample_description(const sample *system) {
    coulomb_description description = {.size = sizeof(coulomb_description),
                                       .atoms = (uint64_t)system->atoms,
                                       .coulomb_constant = system->coulomb_constant,
                                       .cell = system->cell,
                                       .positions = system->positions,
                                       .charges = system->charges,
                                       .pair_count = (uint64_t)system->pair_count,
                                       .pairs = system->pairs,
                                       .coulomb_scales = system->scales,
                                       .boundary = system->boundary,
                                       .charges_b = system->has_state_b ? system->charges_b : NULL,
                                       .max_probes = (uint64_t)system->max_probes};
    if (!system->has_vdw)
        return description;
    description.vdw_scales = system->vdw_scales;
    description.vdw_parameters = system->vdw_parameters[0];
    if (system->has_types) {
        description.type_count = SAMPLE_TYPES;
        description.types = system->types;
        description.type_table = system->type_table[0][0];
    } else {
        description.sigmas = system->sigmas;
        description.epsilons = system->epsilons;
    }
    if (system->tables)
        tables_describe(system->tables, &description);
    return description;
}
