/* A child daemon that serves one connection and ends with it. */
#ifndef CLIENT_REMOTE_PRIVATE_DAEMON_H
#define CLIENT_REMOTE_PRIVATE_DAEMON_H

#include "protocol/model/fault.h"

#include <sys/types.h>

coulomb_status private_daemon_start(int32_t backend, const char *listen, pid_t *pid, int *socket,
                                    fault *why);

/* Call once the socket is closed. Waits briefly for the daemon to end, then kills it. */
void private_daemon_reap(pid_t pid);

#endif
