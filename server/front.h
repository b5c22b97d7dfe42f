/* The front thread: listens, and serves clients until it is told to stop. */
#ifndef SERVER_FRONT_H
#define SERVER_FRONT_H

#include "protocol/fault.h"

#include <signal.h>

/* Opens every endpoint. The signals, which stop the daemon, must be blocked in every thread.
 * Call front_close whatever the outcome. */
coulomb_status front_open(const sigset_t *stop_signals, fault *why);

/* Returns once it has been stopped and every system has gone to be destroyed. */
void front_run(void);

void front_close(void);

#endif
