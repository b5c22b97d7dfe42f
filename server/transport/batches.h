/* Answers the requests that concern batches. Front thread only. */
#ifndef SERVER_TRANSPORT_BATCHES_H
#define SERVER_TRANSPORT_BATCHES_H

#include "server/transport/client.h"

coulomb_status batches_reserve(client *from, const message *request, fault *why);

/* Sends the batch to a worker, whose NOTE_BATCHED then goes to batches_end. */
coulomb_status batches_begin(client *from, const message *request, fault *why);
void batches_end(note *mail);

/* Lets go of the client's batch region, if it has one. That lives until its work has ended. */
void batches_drop(client *owner);

int batches_in_flight(void);
bool batches_has_one_in_flight(const client *owner);
size_t batches_region_bytes(const client *owner);

#endif
