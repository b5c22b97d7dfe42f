/* A thread in the starved daemon that empties the caches on demand, so that every attempt at a call
 * makes the same allocations. */
#include "kernels/engine/backend.h"
#include "kernels/tables/tables.h"
#include "tests/starve/ledger.h"

#include <pthread.h>
#include <stdlib.h>

static void evict(void) {
    active_backend()->evict();
    tables_clear();
}

static void *serve(void *unused) {
    ledger_serve_evictions(evict);
    return unused;
}

__attribute__((constructor)) static void start_evictor(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, NULL) != 0)
        abort();
}
