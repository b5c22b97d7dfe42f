/* Clients of any sizes that arrive one by one and step without pause: what share each keeps of its
 * rate alone, and how much longer a visitor's creation, check, new plan and batch take among them.
 */
#ifndef BENCH_CROWD_H
#define BENCH_CROWD_H

#include "client/cli/flags.h"
#include "tests/bench/stepper.h"

#include <jansson.h>

enum { MOST_GROUPS = 4 };

typedef struct crowd_group {
    int clients;
    job task;
} crowd_group;

/* The groups arrive in order, with MOST_CLIENTS in all. NULL after saying why. */
json_t *measure_crowd(const command_line *told, const crowd_group *groups, int count,
                      const job *visitor);

#endif
