/* Times a system that several processes step together, beside one client's steps of the same. */
#ifndef BENCH_MEMBERS_H
#define BENCH_MEMBERS_H

#include "client/cli/flags.h"
#include "tests/bench/stepper.h"

#include <jansson.h>

enum { MOST_BENCH_MEMBERS = 256 };

/* A step lasts from the first member's submit to the end of the last one's wait. The atoms are
 * shuffled, and dealt out evenly. A line of the output, or NULL after saying why. */
json_t *measure_members(const command_line *told, coulomb_connection *connection, const job *task,
                        int count);

#endif
