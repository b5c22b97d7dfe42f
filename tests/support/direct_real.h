/* What the direct sums of all boundaries share. */
#ifndef TESTS_DIRECT_REAL_H
#define TESTS_DIRECT_REAL_H

#include "tests/support/direct_sum.h"

/* Both of Ewald's sums stop where their terms have fallen by exp(-DIRECT_REACH^2). */
#define DIRECT_REACH 5.8

/* Starts *out with the real-space sum and the self term, for a Coulomb constant of 1. An alpha of 0
 * leaves all of 1/r to it. */
void direct_start(const sample *system, double alpha, double cutoff, outputs *out);

/* Applies the Coulomb constant, and takes the energy from the potentials. */
void direct_finish(const sample *system, outputs *out);

#endif
