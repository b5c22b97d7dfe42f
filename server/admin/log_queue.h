/* Carries lines to standard error, which may be a pipe, socket or terminal that nobody reads.
 *
 * A thread of its own does the writing. Setting O_NONBLOCK instead would change the file for the
 * parent too. Any thread may add and flush. */
#ifndef SERVER_ADMIN_LOG_QUEUE_H
#define SERVER_ADMIN_LOG_QUEUE_H

#include "protocol/model/fault.h"

#include <stdbool.h>

enum { LOG_LINE_BYTES = 1024 + 32, LOG_PREFIX_BYTES = 16 };

/* The prefix starts the line that tells how many were dropped. */
coulomb_status log_queue_start(const char prefix[LOG_PREFIX_BYTES], fault *why);

/* Takes a line with its newline, or drops it if the queue is full. Errors have room of their own.
 */
void log_queue_add(const char *line, bool is_error);

/* Returns once all is written, or the reader has had its chance. */
void log_queue_flush(void);

#endif
