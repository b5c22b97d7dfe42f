/* The smooth part of direct_jets.h's sums, as a sum over wave vectors. */
#ifndef TESTS_DIRECT_WAVES_H
#define TESTS_DIRECT_WAVES_H

#include "tests/support/direct_jets.h"

/* The waves hold a pair's whole kernel if either site is wide, which means that 2 width^2 is at
 * least the split. Otherwise they hold erf(r/w)/r with w^2 = split. Returns that w^2. */
double w2_in_waves(const jet_sum *s, double split, int i, int j);

/* For the periodic cell of boxed. Given a normal, it takes away what that cell's layers feel of
 * each other, which leaves a slab. Expects the potentials and virials to be 0. */
void add_waves_of_sources(jet_sum *s, const sample *boxed, double split, const double *normal);

#endif
