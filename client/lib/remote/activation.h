/* Socket activation: a service manager listens, and starts the daemon for the first client. */
#ifndef CLIENT_REMOTE_ACTIVATION_H
#define CLIENT_REMOTE_ACTIVATION_H

#include <stdbool.h>

/* What the system units allow: 120 s for each of coulombd-devices' two commands, then 300 s. */
enum { ACTIVATION_SECONDS = 540 };

/* For a connected Unix socket. False if a daemon made the listening socket itself. */
bool activation_may_be_pending(int socket);

#endif
