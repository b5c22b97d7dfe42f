/* Piles samples up into a batch, and holds its answers against the direct sums. */
#ifndef TESTS_PILE_H
#define TESTS_PILE_H

#include "tests/support/compare.h"

enum { PILE_SYSTEMS = 6000, PILE_ATOMS = 60000 };

typedef struct pile_answers {
    double forces[3 * PILE_ATOMS], potentials[PILE_ATOMS];
    double energies[PILE_SYSTEMS], virials[9 * PILE_SYSTEMS];
} pile_answers;

/* Large, so keep it static. */
typedef struct pile {
    coulomb_batch batch; /* points at the arrays below */
    int32_t atom_counts[PILE_SYSTEMS], boundaries[PILE_SYSTEMS], first_atom[PILE_SYSTEMS];
    double cells[9 * PILE_SYSTEMS], positions[3 * PILE_ATOMS], charges[PILE_ATOMS];
    pile_answers answers;
} pile;

/* An empty batch with a Coulomb constant of 1 that asks for everything. The answers start as NaN.
 */
void pile_start(pile *out, double tolerance);

/* Appends a system, and returns its number. */
int pile_add(pile *all, const sample *system, int32_t boundary);

coulomb_status pile_evaluate(pile *all);

/* One system's answers. */
void pile_take(const pile *all, int number, outputs *out);

/* One system as a sample with the floors of its boundary; and its direct sum. */
void pile_sample(const pile *all, int number, sample *system);
void pile_direct_sum(const pile *all, int number, sample *system, outputs *exact);

/* Expects every system to keep the batch's tolerance. */
void pile_assert_right(const pile *all);

bool pile_is_unanswered(const pile *all);

#endif
