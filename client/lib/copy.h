/* Copies between the caller's own arrays and a region that a GPU reads and writes. */
#ifndef CLIENT_COPY_H
#define CLIENT_COPY_H

#include <stddef.h>

/* The bytes are in memory, for any reader, by the time that this returns. */
void copy_to_device(void *to, const void *from, size_t bytes);

void copy_from_device(void *to, const void *from, size_t bytes);

#endif
