/* Makes a call again and again: with its first allocation refused, then its second, and so on until
 * it goes through untouched. */
#ifndef TESTS_STARVE_SWEEP_H
#define TESTS_STARVE_SWEEP_H

#include "tests/starve/ledger.h"

#include <coulomb.h>

typedef struct starved_call {
    const char *name;
    void (*prepare)(void);        /* leads up to the call, from wherever the last one left off */
    coulomb_status (*make)(void); /* the only part that is starved */
    void (*check)(bool has_succeeded);
    bool spares_daemon;
} starved_call;

/* The daemon tries some allocations again, so every other refusal lasts, to see both outcomes. None
 * does for a client that recovers, which would wait for it to end. */
void sweep(const starved_call *call, bool client_recovers);

/* In all sweeps so far. */
long sweep_refusals(ledger_side side);

#endif
