/* A sample of multipoles as a batch of one system. */
#ifndef TESTS_SITE_BATCH_H
#define TESTS_SITE_BATCH_H

#include "tests/support/compare_multipoles.h"

enum {
    BATCH_OUTPUT_BITS =
        COULOMB_OUTPUT_FIELDS | COULOMB_OUTPUT_FIELD_GRADIENTS | COULOMB_OUTPUT_WIDTH_DERIVATIVES
};

/* It points at the sample's doubles, and at those outputs that the sample asks for. */
coulomb_batch site_batch(const multipole_sample *system, double tolerance, multipole_outputs *out);

/* With its arrays where space.h has them. */
coulomb_status evaluate_in_space(const coulomb_batch *batch);

/* Holds the outputs, the energy and the virial to their multiples of the tolerance. */
void assert_batch_agrees(const multipole_sample *system, multipole_outputs *got,
                         const multipole_outputs *exact, double tolerance);

#endif
