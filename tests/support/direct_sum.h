/* Ewald's sum as the textbook has it, converged to rounding. It shares no code with kernels/. */
#ifndef TESTS_DIRECT_SUM_H
#define TESTS_DIRECT_SUM_H

#include "tests/support/sample.h"

/* Large, so keep it static. */
typedef struct outputs {
    double forces[3 * MOST_ATOMS], potentials[MOST_ATOMS];
    coulomb_result totals;
} outputs;

/* Gives the total energy, not its terms. Expects a cell that is only mildly skewed. */
void direct_sum(const sample *system, outputs *out);

#endif
