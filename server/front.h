/* The front thread: listens, and serves clients until it is told to stop. */
#ifndef SERVER_FRONT_H
#define SERVER_FRONT_H

#include "protocol/fault.h"

/* Opens every endpoint. Call front_close whatever the outcome. */
coulomb_status front_open(fault *why);

/* Safe in a signal handler. */
void front_stop(void);

/* Returns once it has been stopped and every system has gone to be destroyed. */
void front_run(void);

void front_close(void);

#endif
