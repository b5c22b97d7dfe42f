/* The files behind regions that clients map. */
#ifndef SERVER_TRANSPORT_SHARED_FILE_H
#define SERVER_TRANSPORT_SHARED_FILE_H

#include "protocol/model/fault.h"

/* Sealed, or the client could shrink it and fault the daemon. The caller closes *fd unless that is
 * -1, even after a failure. */
coulomb_status shared_file_make(size_t bytes, int *fd, fault *why);

/* Frees a mapping's pages, even if a client has failed to close the file. */
void shared_file_empty(void *mapping, size_t bytes);

#endif
