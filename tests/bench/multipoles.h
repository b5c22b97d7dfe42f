/* What widths, dipoles and quadrupoles cost, against a step of point charges. */
#ifndef BENCH_MULTIPOLES_H
#define BENCH_MULTIPOLES_H

#include "tests/bench/stepper.h"

#include <jansson.h>

/* The first has point charges alone. */
enum { MULTIPOLE_CASES = 5 };

/* One case of a job on water. The first writes *plain_microseconds, and the rest read it. NULL once
 * it has said why it failed. */
json_t *measure_multipoles(coulomb_connection *connection, const job *task, int number,
                           double *plain_microseconds);

#endif
