/* The sum over a wire's images, converged to rounding. It shares no code with kernels/. */
#ifndef TESTS_DIRECT_WIRE_H
#define TESTS_DIRECT_WIRE_H

#include "tests/support/direct_sum.h"

/* The cell vector along which the sample is periodic. */
const double *wire_period(const sample *system);

/* The image n periods along counts as 1/|r + nL| - 1/|nL|. Like direct_sum, it honours the listed
 * pairs and gives the total energy, not its terms. */
void direct_wire_sum(const sample *system, outputs *out);

#endif
