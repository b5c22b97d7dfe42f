/* Holds a call that takes a fault to its duty of saying why it fails. */
#ifndef TESTS_FUZZ_FAULTS_H
#define TESTS_FUZZ_FAULTS_H

#include "protocol/model/fault.h"
#include "tests/fuzz/fuzz.h"

#include <stdbool.h>

static fault why;

/* Whether the call, which is given &why, succeeded. */
#define PASSES(call) (why.status = COULOMB_OK, why.text[0] = '\0', is_explained_success(call))

static inline bool is_explained_success(coulomb_status status) {
    REQUIRE(status == COULOMB_OK || (why.status == status && why.text[0]));
    return status == COULOMB_OK;
}

#endif
