/* Copying threads leave the caller's arrays in other cores' caches, which can cost its own work
 * more than the copies gain. So this times its whole cycle both ways, now and then. It reads no
 * clock. */
#ifndef CLIENT_COPY_TRIAL_H
#define CLIENT_COPY_TRIAL_H

#include <stdbool.h>
#include <stddef.h>

enum { TIMED_CYCLES = 12 };

/* Starts zeroed, and so with helpers. */
typedef struct copy_trial {
    bool is_alone;      /* the way to copy now */
    const void *leader; /* the system whose steps end the cycles */
    int other_steps;    /* since then */
    size_t bytes;
    int cycle, interval;
    double cycle_began;
    double lengths[2][TIMED_CYCLES]; /* with helpers, and alone */
} copy_trial;

/* Call it once a step's outputs are copied, with the bytes copied since the call before. */
void trial_end_step(copy_trial *self, const void *system, size_t bytes, double now);

#endif
