/* The front thread: serves clients until it is told to stop. */
#ifndef SERVER_TRANSPORT_FRONT_H
#define SERVER_TRANSPORT_FRONT_H

#include "protocol/model/fault.h"

/* Hands the listeners to their carriers. Call front_close whatever the outcome. */
coulomb_status front_open(fault *why);

/* Returns once it has been stopped, the steps in flight are answered and every system has gone. */
coulomb_status front_run(fault *why);

void front_close(void);

#endif
