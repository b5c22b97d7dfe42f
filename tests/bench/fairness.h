/* A small client's steps beside a large client, and while newcomers are planned. */
#ifndef BENCH_FAIRNESS_H
#define BENCH_FAIRNESS_H

#include "client/cli/flags.h"
#include "tests/bench/stepper.h"

#include <jansson.h>

enum { MOST_NEWCOMERS = 5 };

/* The newcomers repeat the small job's seed, in cells that no other part of the benchmark has.
 * NULL after saying why. */
json_t *measure_fairness(const command_line *told, const job *small, const job *large,
                         int newcomers);

#endif
