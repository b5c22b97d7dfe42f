/* Clocks and spinning, as both ends of a connection use them. Deadlines are in time_limit.h. */
#ifndef PROTOCOL_MODEL_CLOCK_H
#define PROTOCOL_MODEL_CLOCK_H

#include <time.h>

static inline double clock_read(clockid_t which) {
    struct timespec now;
    clock_gettime(which, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double clock_seconds(void) {
    return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_span(double seconds) {
    return (struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
}

/* A timeout for poll(). Capped, so callers loop until the deadline has passed. */
static inline int milliseconds_until(double deadline) {
    const double left = deadline - clock_seconds();
    return left <= 0 ? 0 : left > 1000 ? 1000000 : (int)(left * 1e3) + 1;
}

/* With nothing to do, the dispatcher keeps its core for this long before it yields. */
#define DISPATCHER_TURN_SECONDS 100e-6

static inline void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
