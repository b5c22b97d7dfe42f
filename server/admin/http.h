/* Serves /metrics and /health from the front thread, so that an answer shows that thread at work.
 */
#ifndef SERVER_ADMIN_HTTP_H
#define SERVER_ADMIN_HTTP_H

#include "protocol/model/fault.h"

/* Takes [HOST:]PORT. Call http_close whatever the outcome. */
coulomb_status http_open(const char *address, fault *why);
void http_close(void);

#endif
