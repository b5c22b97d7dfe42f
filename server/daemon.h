/* What the daemon's threads share.
 *
 * The front thread owns the sockets and the clients, the dispatcher launches steps and watches for
 * their ends, the planners do whatever allocates or plans, and the batch workers evaluate batches.
 */
#ifndef SERVER_DAEMON_H
#define SERVER_DAEMON_H

#include "kernels/engine/engine.h"
#include "server/scheduler/inbox.h"
#include "server/transport/keyring.h"

typedef struct daemon_state {
    int argc;
    char **argv;
    config settings; /* these two are the front thread's */
    keyring keys;
    engine *engine;
    engine_info info;
    double started;
    inbox front, dispatcher, batch_workers;
    /* Planners come in crews, so that a newcomer holds up neither a running system nor a much
     * smaller newcomer, and no choosing holds up the monitor's checks or the short chores. */
    inbox small_newcomers, large_newcomers, new_choices, small_checks, large_checks, chores;
    atomic_bool is_stopping; /* set only once the front and the dispatcher have no work left */
} daemon_state;

extern daemon_state the_daemon;

/* The bodies of the threads. Each takes its inbox. */
void *dispatcher_run(void *box);
void *planner_run(void *box);
void *batch_worker_run(void *box);

/* For how long the dispatcher, or a step on a GPU, has not come to an end. 0 or less if idle. */
double dispatcher_seconds_waiting(void);

/* Ends the process if the device has failed for good, so that the service manager starts anew. Call
 * it before telling a client of a failure: one that only loses the daemon repeats its request. */
void exit_if_device_is_broken(const fault *latest);

#endif
