/* The listening sockets: those that the service manager passes, and those that the settings name.
 * They are open before the engine is, so that clients queue while it starts. */
#ifndef SERVER_TRANSPORT_LISTENERS_H
#define SERVER_TRANSPORT_LISTENERS_H

#include "server/admin/config.h"

typedef struct listener {
    endpoint place; /* with the port that it was given */
    int fd;         /* does not block */
} listener;

/* Call listeners_close whatever the outcome. */
coulomb_status listeners_open(const fixed_config *settings, fault *why);
void listeners_close(void);

/* NULL past the last. */
const listener *listeners_at(int index);

/* Listens at HOST:PORT, where either may be *. The caller closes out->fd unless that is -1. */
coulomb_status listen_on_tcp(const char *address, listener *out, fault *why);

#endif
