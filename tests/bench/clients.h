/* Times many processes that step at once, each with a connection and a system of its own. */
#ifndef BENCH_CLIENTS_H
#define BENCH_CLIENTS_H

#include "client/cli/flags.h"
#include "tests/bench/stepper.h"

#include <jansson.h>

enum { MOST_CLIENTS = 256 };

/* One line of the benchmark's output, or NULL after saying why. Writing the positions is inside
 * the rates, and outside the mean step. */
json_t *measure_clients(const command_line *told, const job *task, int count);

#endif
