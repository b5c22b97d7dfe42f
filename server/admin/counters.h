/* What has happened since the daemon started, for the metrics. */
#ifndef SERVER_ADMIN_COUNTERS_H
#define SERVER_ADMIN_COUNTERS_H

#include <stdatomic.h>
#include <stdint.h>

/* A step falls into the first bucket whose bound it does not pass. The last has none. */
enum { STEP_BUCKETS = 11, STEP_BUCKET_RATIO = 4, FIRST_STEP_BUCKET_NANOSECONDS = 25000 };

typedef struct counters {
    /* The dispatcher writes these. */
    _Atomic uint64_t steps[STEP_BUCKETS], step_nanoseconds, failed_steps;

    _Alignas(128) _Atomic uint64_t plans, new_plans;
    uint64_t connections, batches, refused_requests, refused_keys, stuck_clients;
} counters;

extern counters the_counters;

#endif
