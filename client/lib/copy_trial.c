#include "client/lib/copy_trial.h"

#include <stdlib.h>

enum {
    /* Cycles between trials, which take some of them the slower way. */
    FIRST_INTERVAL = 200,
    INTERVAL_GROWTH = 8,
    MOST_INTERVAL = 12800,
    SETTLING_CYCLES = 2,     /* in which helpers wake, and the arrays move between caches */
    COUNTED_CYCLES = 9,      /* the shortest; others have searched, or written output */
    CACHED_BYTES = 12 << 20, /* more in a cycle would not stay in one core's caches either */
    MOST_OTHER_STEPS = 64,   /* after which the leader counts as gone */
};

/* Helpers stay unless they clearly lose. */
static const double least_gain = 0.04;

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double sum_of_shortest(double lengths[TIMED_CYCLES]) {
    qsort(lengths, TIMED_CYCLES, sizeof *lengths, ascending);
    double sum = 0;
    for (int n = 0; n < COUNTED_CYCLES; n++)
        sum += lengths[n];
    return sum;
}

static void judge(copy_trial *self) {
    const bool was_alone = !self->is_alone;
    self->is_alone = sum_of_shortest(self->lengths[true]) <
                     (1 - least_gain) * sum_of_shortest(self->lengths[false]);
    const int grown = self->is_alone == was_alone ? INTERVAL_GROWTH * self->interval : 0;
    self->interval = grown > MOST_INTERVAL ? MOST_INTERVAL : grown;
    self->cycle = 0;
}

void trial_end_step(copy_trial *self, const void *system, size_t bytes, double now) {
    self->bytes += bytes;
    self->other_steps += system != self->leader;
    if (!self->leader || self->other_steps > MOST_OTHER_STEPS || self->bytes > CACHED_BYTES)
        *self = (copy_trial){.leader = system};
    if (system != self->leader)
        return;
    self->bytes = 0;
    self->other_steps = 0;
    if (!self->interval)
        self->interval = FIRST_INTERVAL;
    self->lengths[self->is_alone][self->cycle % TIMED_CYCLES] = now - self->cycle_began;
    self->cycle_began = now;
    if (++self->cycle == self->interval)
        self->is_alone = !self->is_alone;
    else if (self->cycle == self->interval + SETTLING_CYCLES + TIMED_CYCLES)
        judge(self);
}
