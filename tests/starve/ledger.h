/* Counts what the test's process and its daemon hold, and refuses them one allocation on demand.
 * The first process to load it is the client; any that descends from it is the daemon. */
#ifndef TESTS_STARVE_LEDGER_H
#define TESTS_STARVE_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

typedef enum ledger_side { SIDE_CLIENT, SIDE_DAEMON, SIDES } ledger_side;

/* ---- For the test ---- */

/* Starts an attempt, in which the nth allocation of the sides that have their bit set is refused.
 * If the refusal lasts, so is every later one by the same caller. The label goes with whatever the
 * attempt leaks. */
void ledger_arm(const char *label, long nth, unsigned sides, bool lasts);

/* Returns the side that was refused, or SIDES if the attempt made fewer allocations. */
ledger_side ledger_disarm(void);

/* The latest refusal's caller, as a file and an offset for addr2line. */
const char *ledger_refused_site(void);

long ledger_held(ledger_side side);

/* How many of the latest attempt's allocations are still held. */
long ledger_survivors(void);

/* Lists what this process holds on standard error. A daemon does so as it exits. */
void ledger_print_held(void);

/* Has the daemon empty its caches, and returns whether it did. */
bool ledger_evict(void);

/* ---- For the daemon ---- */

/* Never returns. */
void ledger_serve_evictions(void (*evict)(void));

/* ---- For the wrappers ---- */

/* Handles of different kinds may be equal. */
typedef enum holding_kind {
    HELD_BLOCK,
    HELD_MAPPING,
    HELD_DEVICE_MEMORY,
    HELD_PINNED_MEMORY,
    HELD_REGISTRATION,
    HELD_STREAM,
    HELD_EVENT,
    HELD_GRAPH,
    HELD_EXECUTABLE_GRAPH,
} holding_kind;

/* Defines what the linker calls in place of the function. CMakeLists.txt reads these lines. */
#define WRAP(type, name, ...)                                                                      \
    type wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                     \
    type wrapped_##name(__VA_ARGS__)

#define CALLER __builtin_return_address(0)

/* Whether this allocation is the one to fail. If so, sets errno. */
bool ledger_refuses(const void *caller);

/* Both ignore NULL. Strike a handle out before releasing it, since another thread may get it next.
 * One that was never entered, such as a block from inside libc, is ignored too. */
void ledger_enter(holding_kind kind, const void *handle, const void *caller);
void ledger_strike(holding_kind kind, const void *handle);

bool ledger_is_in_daemon(void);

#endif
