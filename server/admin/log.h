/* One line to standard error for each event. Never called on a step's path. */
#ifndef SERVER_ADMIN_LOG_H
#define SERVER_ADMIN_LOG_H

#include "protocol/model/fault.h"

#include <syslog.h>

/* Call first. From then on no line waits for a reader: see log_queue.h. */
coulomb_status log_open(fault *why);

/* Call before the process ends. Waits for a few seconds at most. */
void log_flush(void);

/* Drops what is less urgent than this LOG_* level. */
void log_up_to(int level);

void log_line(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For what a client can cause at will, so that it cannot fill the disk: past a rate, it is dropped.
 */
void log_sparingly(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
