/* Claims the paths of Unix sockets: a stale socket is replaced, and nothing else ever is. */
#ifndef SERVER_TRANSPORT_SOCKET_PATH_H
#define SERVER_TRANSPORT_SOCKET_PATH_H

#include "protocol/wire/endpoint.h"

/* Leaves the path free to bind, and keeps other daemons from it. */
coulomb_status socket_path_claim(const endpoint *place, fault *why);

/* Removes every claimed path. */
void socket_paths_release(void);

#endif
