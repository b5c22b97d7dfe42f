/* The local carrier: framed messages on Unix stream sockets. */
#ifndef SERVER_TRANSPORT_CARRIER_LOCAL_H
#define SERVER_TRANSPORT_CARRIER_LOCAL_H

#include "protocol/wire/endpoint.h"

/* Starts and stops accepting at the unix: listeners. */
coulomb_status local_open(fault *why);
void local_close(void);

/* Serves a connected socket, and owns it whatever the outcome. */
coulomb_status local_adopt(int fd, fault *why);

/* Tells a connected socket why it will not be served, and waits for its hang-up. */
void local_turn_away(int fd, const fault *reason);

#endif
