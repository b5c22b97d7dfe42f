/* A thread in the starved daemon that empties the caches on demand, so that every attempt at a call
 * makes the same allocations. */
#include "server/daemon.h"
#include "tests/starve/ledger.h"

#include <pthread.h>
#include <stdlib.h>

static void evict(void) {
    engine_evict(the_daemon.engine);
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
