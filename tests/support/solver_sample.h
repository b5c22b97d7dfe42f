/* Seeded test systems that equilibrate or polarise. */
#ifndef TESTS_SOLVER_SAMPLE_H
#define TESTS_SOLVER_SAMPLE_H

#include "tests/support/multipole_sample.h"

enum { EQUILIBRATES = HAS_HARDNESSES, POLARISES = HAS_POLARIZABILITIES };

/* The cases go through boundaries, methods and tolerances, and then repeat with other seeds. The
 * first few are a mesh, the direct sum and plain Ewald. */
enum { SOLVER_CASES = 7, QUICK_CASES = 3 };

/* Also names the case and seeds the random numbers. */
coulomb_options start_solver_case(multipole_sample *system, int index, int atoms, unsigned sources,
                                  unsigned solver);

/* Random parameters that leave the system stable. */
void give_solver(multipole_sample *system, unsigned solver);

void give_total(multipole_sample *system, double total);
void give_field(multipole_sample *system, double most);

/* Deals the atoms out in turn, to the groups and to that many hands that stay fixed. */
void give_groups(multipole_sample *system, int count, int fixed_hands);

/* That many groups get random totals, and the rest none. */
void give_group_charges(multipole_sample *system, int bound);
void give_group_potentials(multipole_sample *system);

#endif
