/* The local carrier: framed messages on Unix stream sockets. */
#ifndef SERVER_CARRIER_LOCAL_H
#define SERVER_CARRIER_LOCAL_H

#include "protocol/endpoint.h"

coulomb_status local_listen(const endpoint *place, fault *why);
void local_stop_listening(void);

/* Serves a connected socket, and owns it whatever the outcome. */
coulomb_status local_adopt(int fd, fault *why);

/* Tells a connected socket why it will not be served, and waits for its hang-up. */
void local_turn_away(int fd, const fault *reason);

#endif
