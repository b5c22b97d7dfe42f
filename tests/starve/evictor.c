/* A thread in the starved daemon that empties the caches on demand, so that every attempt at a call
 * makes the same allocations. */
#include "kernels/backend.h"
#include "kernels/plan/tables.h"
#include "tests/starve/ledger.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static void evict(void) {
    active_backend()->evict();
    tables_clear();
}

static void *serve(void *unused) {
    ledger_serve_evictions(evict);
    return unused;
}

/* It must take none of the daemon's signals. */
__attribute__((constructor)) static void start_evictor(void) {
    sigset_t all, earlier;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    if (pthread_create(&thread, NULL, serve, NULL) != 0)
        abort();
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}
