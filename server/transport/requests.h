/* Answers the protocol's requests. Front thread only; nothing here knows the carrier. */
#ifndef SERVER_TRANSPORT_REQUESTS_H
#define SERVER_TRANSPORT_REQUESTS_H

#include "server/transport/client.h"

/* Keeps the frames only by the carrier's keep_request. */
void requests_handle(client *from, const frames *parts);

/* Reads only the header, to learn the id. */
void requests_refuse(client *from, const frames *parts, const fault *why);

/* From now on. A client will then lose the daemon, and repeat its request to the next. */
void requests_ignore_all(void);

/* Sends the replies for which the other threads have finished their work. */
void requests_read_notes(void);

#endif
