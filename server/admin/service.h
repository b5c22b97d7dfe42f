/* What a service manager sees: signals, notifications and the watchdog. Front thread only. */
#ifndef SERVER_ADMIN_SERVICE_H
#define SERVER_ADMIN_SERVICE_H

#include "protocol/model/fault.h"

#include <stdbool.h>

/* Call before any thread starts, so that all inherit it. */
void service_block_signals(void);

/* Call service_close whatever the outcome. */
coulomb_status service_open(fault *why);
void service_close(void);

void service_tell_ready(void);
void service_tell_reloading(void);
void service_tell_stopping(void);

/* By SIGTERM or SIGINT. */
bool service_is_told_to_stop(void);

/* By SIGHUP, since the last call. */
bool service_is_told_to_reload(void);

/* Call after each round of events while there may be work. It causes another round soon. */
void service_watch_for_stalls(void);

/* Whether the daemon is idle or making progress. */
bool service_is_healthy(void);

#endif
