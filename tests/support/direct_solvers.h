/* Equilibration and polarisation of small systems, by dense linear algebra. */
#ifndef TESTS_DIRECT_SOLVERS_H
#define TESTS_DIRECT_SOLVERS_H

#include "tests/support/direct_jets.h"
#include "tests/support/multipole_sample.h"

/* Moves the sum's sources from the given ones to the minimum. The test fails if there is none. */
void solve_sources(const multipole_sample *system, jet_sum *sum);

/* See direct_stability. */
double least_curvature(const multipole_sample *system, jet_sum *sum);

/* What the solver adds to the energy for site i with that source; 0 without a solver. */
double solver_energy(const multipole_sample *system, int i, const double *source);

#endif
