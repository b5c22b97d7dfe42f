/* Evaluates samples of multipoles, and holds the answers against the direct sum. */
#ifndef TESTS_COMPARE_MULTIPOLES_H
#define TESTS_COMPARE_MULTIPOLES_H

#include "protocol/model/arrays.h"
#include "tests/support/compare.h"
#include "tests/support/direct_multipoles.h"

#define EVERY_ARRAY (~(array_set)0)

/* These round the sample first, by multipoles_round. A NULL out destroys the system again. */
coulomb_status try_create_multipoles(multipole_sample *system, const coulomb_options *options,
                                     coulomb_system **out);
coulomb_system *create_multipoles(multipole_sample *system, const coulomb_options *options);

/* Brings and asks for those of the arrays that the sample has. The other outputs are NaN. */
coulomb_status step_some(coulomb_system *resident, multipole_sample *system, array_set arrays,
                         uint32_t flags, multipole_outputs *out);

/* All of them, and the energy. */
coulomb_status step_multipoles(coulomb_system *resident, multipole_sample *system,
                               multipole_outputs *out);

/* The arrays that are outputs. */
array_set output_arrays(void);

/* The relative RMS error of one output, with the floor that it has where it vanishes. */
double output_error(const multipole_sample *system, array_name name, const multipole_outputs *got,
                    const multipole_outputs *exact);

/* Holds those of the sample's outputs to their multiples of the tolerance. */
void assert_arrays_agree(const multipole_sample *system, array_set arrays,
                         const multipole_outputs *got, const multipole_outputs *exact,
                         double tolerance);

/* All of them and the totals, which the atoms' shares must add up to. */
void assert_multipoles_agree(const multipole_sample *system, const multipole_outputs *got,
                             const multipole_outputs *exact, double tolerance);

/* Steps with those inputs and all outputs, and expects the options' tolerance to be kept. */
const multipole_outputs *assert_step_right(coulomb_system *resident, multipole_sample *system,
                                           const coulomb_options *options, array_set inputs);

/* Creates, does that with all inputs, and destroys. The answer lasts until the next of either. */
const multipole_outputs *assert_multipoles_right(multipole_sample *system,
                                                 const coulomb_options *options);

/* Expects the step to fail so, and to leave every output as it was. */
void assert_step_fails(coulomb_system *resident, multipole_sample *system, coulomb_status status,
                       const char *words);

#endif
