#include "kernels/engine/waits.h"

#include "kernels/engine/engine.h"
#include "protocol/model/clock.h"

#include <math.h>

enum { MOST_THREADS = 64 };

static _Atomic double began[MOST_THREADS]; /* 0 while that thread is not waiting */

static _Atomic double *own_slot(void) {
    static atomic_int threads;
    static _Thread_local _Atomic double *slot;
    if (!slot)
        slot = &began[threads++ % MOST_THREADS];
    return slot;
}

void wait_begin(void) {
    *own_slot() = clock_seconds();
}

void wait_end(void) {
    *own_slot() = 0;
}

double engine_longest_wait(void) {
    double longest = 0;
    for (int thread = 0; thread < MOST_THREADS; thread++) {
        const double since = began[thread];
        longest = fmax(longest, since != 0 ? clock_seconds() - since : 0);
    }
    return longest;
}
