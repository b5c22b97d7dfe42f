#include "tests/starve/sweep.h"

#include "tests/support/harness.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A leak looks like something kept for later, so retreats must end. */
enum { MOST_RETREATS = 100, QUIET_TICKS = 20, TICK_MICROSECONDS = 100 };

static long refusals[SIDES];

long sweep_refusals(ledger_side side) {
    return refusals[side];
}

static long growth_since(long held) {
    const long growth = ledger_held(SIDE_DAEMON) - held, survivors = ledger_survivors();
    return growth < survivors ? growth : survivors;
}

/* The daemon cleans up after it has replied. Counting too early only repeats some attempts. */
static long settled_growth_since(long held) {
    long growth = growth_since(held);
    for (int quiet = 0; growth > 0 && quiet < QUIET_TICKS; quiet++) {
        usleep(TICK_MICROSECONDS);
        quiet = growth_since(held) == growth ? quiet : 0;
        growth = growth_since(held);
    }
    return growth;
}

/* Where the daemon has no memory even for a reply, it hangs up. */
static void check_failure(coulomb_status status, const char *earlier_error) {
    const bool is_fitting = status == COULOMB_E_SYSTEM || status == COULOMB_E_DISCONNECTED ||
                            status == COULOMB_E_NO_SERVER;
    assert_fails(status, is_fitting ? status : COULOMB_E_MEMORY, "");
    assert_true(*coulomb_last_error());
    assert_string_not_equal(coulomb_last_error(), earlier_error);
}

/* Returns the side that was refused, or SIDES. */
static ledger_side attempt(const starved_call *call, long nth, bool lasts) {
    char label[64], earlier_error[128];
    snprintf(label, sizeof label, "%s, allocation %ld", call->name, nth);
    call->prepare();
    assert_true(ledger_evict());
    assert_fails(coulomb_set_timeout(NULL, 1), COULOMB_E_INVALID, "");
    snprintf(earlier_error, sizeof earlier_error, "%s", coulomb_last_error());

    ledger_arm(label, nth, 1U << SIDE_CLIENT | (call->spares_daemon ? 0 : 1U << SIDE_DAEMON),
               lasts);
    const coulomb_status status = call->make();
    const ledger_side refused = ledger_disarm();

    name_case("%s, at %s", label, refused == SIDES ? "none" : ledger_refused_site());
    if (refused == SIDES)
        assert_ok(status);
    else if (status != COULOMB_OK)
        check_failure(status, earlier_error);
    call->check(status == COULOMB_OK);
    assert_true(ledger_evict());
    return refused;
}

void sweep(const starved_call *call, bool client_recovers) {
    int retreats = 0;
    for (long nth = 1, held = 0;; nth++) {
        const ledger_side refused = attempt(call, nth, !client_recovers && nth % 2);
        if (refused == SIDES)
            return;
        refusals[refused]++;
        /* What the daemon has kept for later, such as a batch's lanes, is not allocated again. So
         * the allocations that are yet to be refused have moved forward. */
        const long kept = settled_growth_since(held);
        held = ledger_held(SIDE_DAEMON);
        if (kept > 0 && retreats++ < MOST_RETREATS)
            nth = nth > kept ? nth - kept : 0;
    }
}
