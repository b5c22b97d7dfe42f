/* Times one way of stepping one workload, and measures the error of its last step. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "tests/bench/workload.h"

#include <jansson.h>

typedef struct variant {
    const char *name;
    int32_t array_type;
    bool is_in_place, changes_cell;
    uint32_t flags;
    bool is_streamed; /* the positions are written past the processor's caches */
} variant;

/* One line of the benchmark's output, or NULL after saying why. */
json_t *measure(coulomb_connection *connection, const workload *load, const variant *way,
                const coulomb_options *options, double seconds);

/* Shortest first. */
void sort_times(double *times, size_t count);

#endif
