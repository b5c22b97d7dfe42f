/* Answers the protocol's requests. Front thread only; nothing here knows the carrier. */
#ifndef SERVER_REQUESTS_H
#define SERVER_REQUESTS_H

#include "server/client.h"

/* Keeps no pointer into the frames. */
void requests_handle(client *from, const frames *parts);

/* Sends the replies for which the other threads have finished their work. */
void requests_read_notes(void);

#endif
