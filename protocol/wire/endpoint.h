/* How endpoints are spelt, and where the default ones are. */
#ifndef PROTOCOL_WIRE_ENDPOINT_H
#define PROTOCOL_WIRE_ENDPOINT_H

#include "protocol/model/fault.h"

#include <stdbool.h>
#include <sys/un.h>

enum { ENDPOINT_BYTES = 288, SOCKET_PATH_BYTES = 108 };

#define MACHINE_SOCKETS "/run/coulombd/*.sock"

typedef enum endpoint_kind {
    ENDPOINT_UNIX,
    ENDPOINT_IPC,
    ENDPOINT_TCP,
    ENDPOINT_PRIVATE, /* from here on they are a client's own, and have no address */
    ENDPOINT_EMBEDDED,
} endpoint_kind;

typedef struct endpoint {
    endpoint_kind kind;
    char text[ENDPOINT_BYTES];
    char path[SOCKET_PATH_BYTES]; /* of a unix or ipc endpoint */
} endpoint;

/* Whether the text starts as an endpoint does. */
bool endpoint_begins(const char *text);

coulomb_status endpoint_parse(const char *text, endpoint *out, fault *why);
coulomb_status endpoint_of_user(endpoint *out, fault *why);
const char *endpoint_host_and_port(const endpoint *on_tcp);
struct sockaddr_un endpoint_address(const endpoint *place);

#endif
