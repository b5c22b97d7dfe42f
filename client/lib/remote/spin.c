/* Being woken adds tens of microseconds to a step, so a client spins. But cores may be short, and
 * the time that a yield takes tells who else wants this one:
 *
 *   none   nobody: spin on
 *   short  other clients, which yield too: take turns with them
 *   long   the dispatcher, or work that runs out its slice: sleep, which leaves them the core and
 *          gets it back sooner
 */
#include "client/lib/remote/spin.h"

#include "client/lib/own_arrays.h"
#include "protocol/model/clock.h"

#include <math.h>
#include <sched.h>

static const double most_seconds = 3e-3, hot_seconds = 10e-6, lone_yield_seconds = 2e-6;

/* Steps sleep for so many times what a long yield has lost, so that trying again costs little. */
static const double rest_ratio = 20, most_rest_seconds = 0.1;

void spin_for_step(const coulomb_system *system) {
    static _Thread_local double rest_until;
    own_arrays_offer(system);
    const double started = clock_seconds();
    double now = started, hot_until = 0;
    while (!step_is_done(system) && now >= rest_until && now - started < most_seconds) {
        if (now < hot_until) {
            spin_pause();
            now = clock_seconds();
            continue;
        }
        const double before = now;
        sched_yield();
        now = clock_seconds();
        if (now - before < lone_yield_seconds)
            hot_until = now + hot_seconds;
        else if (now - before > DISPATCHER_TURN_SECONDS)
            rest_until = now + fmin(rest_ratio * (now - before), most_rest_seconds);
    }
}
