/* Copying threads leave the caller's arrays in other cores' caches, which can cost its own work
 * more than the copies gain. So this times its whole cycle both ways, now and then. It reads no
 * clock. */
#ifndef CLIENT_COPY_TRIAL_H
#define CLIENT_COPY_TRIAL_H

#include <stdbool.h>
#include <stddef.h>

/* A multiple of the usual numbers of systems that a caller steps in turn. */
enum { TIMED_CYCLES = 12 };

/* Starts zeroed, and so with helpers. */
typedef struct copy_trial {
    bool is_alone; /* the way to copy now */
    int cycle, interval;
    double cycle_began;
    double lengths[2][TIMED_CYCLES]; /* with helpers, and alone */
} copy_trial;

/* Call it at the same point of each step, with the bytes that were copied since the last call. */
void trial_end_cycle(copy_trial *self, size_t bytes, double now);

#endif
