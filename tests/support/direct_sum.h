/* Ewald's sum as the textbook has it, converged to rounding. It shares no code with kernels/. */
#ifndef TESTS_DIRECT_SUM_H
#define TESTS_DIRECT_SUM_H

#include "tests/support/sample.h"

/* Large, so keep it static. */
typedef struct outputs {
    double forces[3 * MOST_ATOMS], potentials[MOST_ATOMS];
    coulomb_result totals;
} outputs;

typedef struct atom_outputs {
    double fields[3 * MOST_ATOMS], energies[MOST_ATOMS], virials[9 * MOST_ATOMS];
} atom_outputs;

/* With the sample's boundary. Gives the total energy, not its terms. Expects a cell that is only
 * mildly skewed. */
void direct_sum(const sample *system, outputs *out);

/* The same for any method and any Lennard-Jones. Of the terms it knows only all, and vdw alone. */
void direct_answer(const sample *system, const coulomb_options *options, outputs *out);

/* Adds the part of that which is not direct_sum's, in total and by atom. */
void direct_add_pairs(const sample *system, const coulomb_options *options, outputs *out,
                      atom_outputs *atoms);

#endif
