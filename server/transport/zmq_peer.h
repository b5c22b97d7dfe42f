/* A client of the ZeroMQ carrier: who it is, its replies, and how its going is noticed. */
#ifndef SERVER_TRANSPORT_ZMQ_PEER_H
#define SERVER_TRANSPORT_ZMQ_PEER_H

#include "server/transport/client.h"

#include <zmq.h>

/* What the carrier lends its peers. */
typedef struct zeromq_sockets {
    void *router, *monitor;
} zeromq_sockets;

extern zeromq_sockets the_zeromq;

parcel zeromq_keep_request(client *from);

/* The sender of a message, admitted if it is new. NULL if it cannot be. */
client *zeromq_peer_of(zmq_msg_t *routing_id, const zmq_msg_t *header);

/* Reads the monitor, and marks those who have disconnected as gone. */
void zeromq_notice_disconnections(void);

void zeromq_drop_all(void);

#endif
