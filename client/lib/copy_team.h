/* A connection's threads that help its caller to copy large arrays. */
#ifndef CLIENT_COPY_TEAM_H
#define CLIENT_COPY_TEAM_H

#include "client/lib/copy_pace.h"
#include "protocol/model/fault.h"

/* A job is split only at multiples of so many items. */
enum { COPY_GRAIN = 256 };

/* Tells the calling thread how many leading items are done, in rising multiples of the stride. It
 * may leave some out, and never tells of all the items. */
typedef struct copy_progress {
    void (*tell)(void *listener, size_t items);
    void *listener;
    size_t stride;
} copy_progress;

typedef struct copy_job {
    /* Runs on any thread, in the caller's floating-point environment. It fences its own
     * non-temporal stores. */
    void (*copy)(const void *context, size_t first, size_t end);
    const void *context;
    size_t items, item_bytes;
    const copy_progress *progress; /* optional */
} copy_job;

/* For one thread at a time. */
typedef struct copy_team copy_team;

/* Reads COULOMB_COPY_THREADS. Threads start only once there is work for them. */
coulomb_status copy_team_open(copy_team **out, fault *why);

/* Ends its threads, unless they are a parent process's. Accepts NULL. */
void copy_team_close(copy_team *self);

/* Returns when every item is done. Without a team, the caller does them all. */
void copy_team_run(copy_team *self, const copy_job *job);

/* Says that no further job follows at once. Accepts NULL. */
void copy_team_pause(copy_team *self, copy_gap gap);

/* The same, once a system's outputs are copied. */
void copy_team_end_step(copy_team *self, const void *system);

#endif
