/* Every output of Gaussian multipoles and their solvers, good to about 1e-11. It shares no code
 * with kernels/. */
#ifndef TESTS_DIRECT_MULTIPOLES_H
#define TESTS_DIRECT_MULTIPOLES_H

#include "tests/support/direct_sum.h"
#include "tests/support/multipole_sample.h"

/* Large, so keep it static. */
typedef struct multipole_outputs {
    outputs base;
    atom_outputs atoms;
    double field_gradients[9 * MOST_ATOMS], width_derivatives[MOST_ATOMS];
    double charges[MOST_ATOMS], dipoles[3 * MOST_ATOMS]; /* as solved, or else as given */
} multipole_outputs;

/* With any method and Lennard-Jones, after solving if the sample says so. Of the energy's terms it
 * gives only the solver's and the external one. A multipole's atom virial is one share among many
 * that have the right sum. Large systems are only good to about 1e-7. */
void direct_multipoles(const multipole_sample *system, const coulomb_options *options,
                       multipole_outputs *out);

/* How far every hardness, or every k/polarizability, can fall before the minimum is lost. Negative
 * if there is none. */
double direct_stability(const multipole_sample *system);

#endif
