/* Systems with every array that can go together, for tests of how the arrays travel. */
#ifndef TESTS_FULL_SAMPLE_H
#define TESTS_FULL_SAMPLE_H

#include "tests/support/compare_multipoles.h"
#include "tests/support/solver_sample.h"

/* Periodic, with all sources and outputs. The solver is 0, EQUILIBRATES or POLARISES. */
void make_full_sample(multipole_sample *out, int atoms, unsigned solver);

/* Gives each of those inputs that the sample has other valid values, but for the cell. */
void vary_inputs(multipole_sample *system, array_set inputs);

/* With the optional arrays that the engine is to give it. */
array_shape full_shape(const multipole_sample *system);

#endif
