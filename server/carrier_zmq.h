/* The ZeroMQ carrier: one ROUTER socket for every ipc:// and tcp:// endpoint. */
#ifndef SERVER_CARRIER_ZMQ_H
#define SERVER_CARRIER_ZMQ_H

#include "protocol/endpoint.h"

#include <stdbool.h>

/* Rewrites a wildcard port in the endpoint's text to the one that it was given. */
coulomb_status zeromq_listen(endpoint *place, fault *why);

/* Handles some of what has arrived, and returns whether more may be waiting. ZeroMQ's descriptors
 * signal only edges, which any send can swallow, so call this last before each sleep. */
bool zeromq_serve(void);

/* Its clients must have been swept. */
void zeromq_close(void);

#endif
