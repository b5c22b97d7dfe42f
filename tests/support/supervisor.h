/* Stands for a service manager: starts the faulty daemon again whenever it ends. */
#ifndef TESTS_SUPERVISOR_H
#define TESTS_SUPERVISOR_H

#include "tests/support/harness.h"

#include <stdatomic.h>

/* In memory that forked children share. */
typedef struct supervisor {
    pid_t own_pid;
    _Atomic pid_t daemon;
    atomic_int starts; /* that have become ready */
    atomic_int last_status;
    _Atomic double last_launch; /* on the monotonic clock */
    atomic_bool is_stopping;
} supervisor;

/* Returns once the first daemon is ready. The arguments end with NULL. */
supervisor *supervise(const char *const *arguments);

/* Waits, within bounds, until so many daemons have been ready. */
void await_starts(const supervisor *self, int starts);

/* Signals the daemon, and waits for the next. */
void restart_daemon(supervisor *self, int signal_number);

/* Expects the daemon to end cleanly. */
void supervisor_stop(supervisor *self);

#endif
