/* Sums for open and slab boundaries, converged to rounding. They share no code with kernels/.
 * Like direct_sum, they honour the listed pairs and give the total energy, not its terms. */
#ifndef TESTS_DIRECT_OPEN_H
#define TESTS_DIRECT_OPEN_H

#include "tests/support/direct_sum.h"

/* Every pair once. Ignores the cell. */
void direct_open_sum(const sample *system, outputs *out);

/* Parry's two-dimensional Ewald sum. Ignores cell vector open_axis (0 to 2), and expects the other
 * two to be only mildly skewed. The potentials far above and far below are equal and opposite for a
 * neutral slab; a net charge gets no background. */
void direct_slab_sum(const sample *system, int open_axis, outputs *out);

#endif
