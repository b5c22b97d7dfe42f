/* Deadlines that leave out the time in which this process is stopped, as by SIGSTOP, a cgroup's
 * freezer or a batch system's suspension.
 *
 * No system clock does that. So whoever waits does it in slices and looks at the deadline after
 * each, and a much longer gap between two looks is taken for a stop. */
#ifndef PROTOCOL_MODEL_TIME_LIMIT_H
#define PROTOCOL_MODEL_TIME_LIMIT_H

#include "protocol/model/clock.h"

#include <stdbool.h>

#define TIME_SLICE_SECONDS 0.1

/* What a stop costs at most. It is over a slice, so that waking late does not slow the clock. */
#define LONGEST_COUNTED_GAP (2 * TIME_SLICE_SECONDS)

/* Starts zeroed. For one thread at a time. */
typedef struct running_clock {
    double seconds;  /* that have counted */
    double left_out; /* the rest */
    double read_at;  /* by clock_seconds() */
} running_clock;

/* Counts at most so much of the time since the last reading. */
static inline double running_clock_advance(running_clock *self, double most_seconds) {
    const double now = clock_seconds(), gap = now - self->read_at;
    const double counted = gap < most_seconds ? gap : most_seconds;
    self->read_at = now;
    self->left_out += gap - counted;
    return self->seconds += counted;
}

static inline double running_clock_read(running_clock *self) {
    return running_clock_advance(self, LONGEST_COUNTED_GAP);
}

/* A moment on a running clock, which must outlive it. */
typedef struct time_limit {
    running_clock *clock;
    double at;
} time_limit;

/* One that has always passed. */
#define NO_WAIT ((time_limit){NULL, 0})

/* The seconds may be infinite. */
static inline time_limit time_limit_in(running_clock *clock, double seconds) {
    return (time_limit){clock, running_clock_read(clock) + seconds};
}

/* These two compare limits on the same clock. */
static inline time_limit time_limit_sooner(time_limit a, time_limit b) {
    return a.at < b.at ? a : b;
}

static inline time_limit time_limit_later(time_limit a, time_limit b) {
    return a.at < b.at ? b : a;
}

/* The seconds to wait before looking again; 0 once the time is up. */
static inline double time_slice(time_limit limit) {
    const double left = limit.clock ? limit.at - running_clock_read(limit.clock) : 0;
    return left < 0 ? 0 : left < TIME_SLICE_SECONDS ? left : TIME_SLICE_SECONDS;
}

/* The same for poll(), rounded up. */
static inline int time_slice_ms(time_limit limit) {
    const double seconds = time_slice(limit);
    return seconds > 0 ? (int)(1e3 * seconds) + 1 : 0;
}

static inline bool time_is_up(time_limit limit) {
    return time_slice(limit) <= 0;
}

#endif
