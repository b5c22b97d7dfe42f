/* Closes the library's sockets in a forked child. It would otherwise keep its parent's connection
 * open, and so hide its parent's death from the daemon. */
#ifndef CLIENT_REMOTE_FORK_GUARD_H
#define CLIENT_REMOTE_FORK_GUARD_H

#include <stdbool.h>
#include <sys/stat.h>

/* Starts zeroed. */
typedef struct fork_guard {
    struct fork_guard *next;
    int fd;
    dev_t device; /* with the inode, tells the socket from a later owner of its number */
    ino_t inode;
} fork_guard;

void fork_guard_add(fork_guard *self, int fd);

/* Accepts one that was never added. */
void fork_guard_remove(fork_guard *self);

/* Closes the socket unless that has been done; for a child that may not come from fork. */
void fork_guard_close(const fork_guard *self);

#endif
