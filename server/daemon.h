/* What the daemon's threads share.
 *
 * The front thread owns the sockets and the clients, the dispatcher launches steps and watches for
 * their ends, the planners do whatever allocates or plans, and the batch workers evaluate batches.
 */
#ifndef SERVER_DAEMON_H
#define SERVER_DAEMON_H

#include "kernels/engine.h"
#include "server/config.h"
#include "server/inbox.h"

typedef struct daemon_state {
    config settings;
    engine_info engine;
    double started;
    inbox front, dispatcher, planners, batch_workers;
    atomic_bool is_stopping; /* set only once the front and the dispatcher have no work left */
} daemon_state;

extern daemon_state the_daemon;

/* The bodies of the threads. */
void *dispatcher_run(void *unused);
void *planner_run(void *unused);
void *batch_worker_run(void *unused);

/* Ends the process if the device has failed for good, so that the service manager starts anew. */
void exit_if_device_is_broken(const fault *latest);

#endif
