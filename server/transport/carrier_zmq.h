/* The ZeroMQ carrier: one ROUTER socket for every ipc:// and tcp:// endpoint. */
#ifndef SERVER_TRANSPORT_CARRIER_ZMQ_H
#define SERVER_TRANSPORT_CARRIER_ZMQ_H

#include "protocol/model/fault.h"

#include <stdbool.h>

/* Serves the listeners of these kinds, if there are any. Call zeromq_close whatever the outcome. */
coulomb_status zeromq_open(fault *why);

/* Handles some of what has arrived. */
void zeromq_serve(void);

/* ZeroMQ's descriptors signal only edges, which any send or sweep can swallow, so ask this last
 * before each sleep. */
bool zeromq_has_more(void);

/* Cuts off the clients whose keys are no longer allowed. */
void zeromq_drop_revoked(void);

/* Ends every connection and sweeps its client. The listeners stay open. */
void zeromq_close(void);

#endif
