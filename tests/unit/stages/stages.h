/* The tests. Each takes an open rig as its state, and holds one stage against a reference that
 * shares no code with the engine. */
#ifndef TESTS_STAGES_STAGES_H
#define TESTS_STAGES_STAGES_H

#include "tests/unit/stages/rig.h"

void sort_is_a_permutation_in_bin_order(void **state);
void search_lists_every_near_pair_once(void **state);
void pairs_match_a_double_loop(void **state);
void spread_matches_b_splines(void **state);
void solve_matches_a_plain_dft(void **state);
void gather_matches_plain_interpolation(void **state);

/* The rows and columns of the virial's six sums. */
static const int virial_axes[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};

#endif
