/* Seeded test systems. */
#ifndef TESTS_SAMPLE_H
#define TESTS_SAMPLE_H

#include <coulomb.h>
#include <stdbool.h>

enum { MOST_ATOMS = 3000, SAMPLE_TYPES = 4 };

typedef struct sample_tables sample_tables; /* see table_sample.h */

/* Large, so keep it static. */
typedef struct sample {
    int atoms, pair_count;
    double coulomb_constant;
    double cell[9], positions[3 * MOST_ATOMS], charges[MOST_ATOMS];
    int32_t pairs[2 * MOST_ATOMS];
    double scales[MOST_ATOMS];
    int32_t boundary; /* the vectors that it ignores still set the floors of errors */

    bool has_state_b;
    double charges_b[MOST_ATOMS];
    int max_probes;

    bool has_vdw, has_types;
    double sigmas[MOST_ATOMS], epsilons[MOST_ATOMS];
    int32_t types[MOST_ATOMS];
    double type_table[SAMPLE_TYPES][SAMPLE_TYPES][2];
    double vdw_scales[MOST_ATOMS], vdw_parameters[MOST_ATOMS][2];
    const sample_tables *tables; /* in place of the type table */
} sample;

void seed_random(unsigned seed);
double uniform(double low, double high);

/* Starts an empty cube, with a Coulomb constant of 1. */
void sample_cube(sample *out, double edge);
void sample_add(sample *system, double x, double y, double z, double charge);
void sample_list(sample *system, int i, int j, double scale);

/* Uncharged atoms on a cubic lattice of unit spacing, with so many along each edge. */
void sample_lattice(sample *out, int edge);

/* Ions of alternating sign, no closer than 0.3, in a cube at one to a unit volume. */
void sample_ions(sample *out, int atoms);

/* Gives three atoms in four Lennard-Jones parameters of their own, or else all of them types. */
void sample_give_vdw(sample *system);
void sample_give_types(sample *system);

/* Makes atoms 0 and 1, 2 and 3 and so on into short dipoles that are listed with this scale. */
void sample_bind_dipoles(sample *system, double scale);

/* Multiplies the cell's vectors and the positions by a matrix. */
void sample_deform(sample *system, const double matrix[9]);
void sample_scale(sample *system, double factor);

/* Gives a mildly skewed cell with three different edges. */
void sample_skew(sample *system);

/* Moves every coordinate by up to that much. */
void sample_shake(sample *system, double most);

/* Moves an atom by that many of a cell vector. */
void sample_shift(sample *system, int atom, int vector, double times);

double sample_volume(const sample *system);
coulomb_description sample_description(const sample *system);

#endif
