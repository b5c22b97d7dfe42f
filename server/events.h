/* The front thread's event loop. */
#ifndef SERVER_EVENTS_H
#define SERVER_EVENTS_H

#include "protocol/fault.h"

#include <sys/epoll.h>

/* Embed one, and find the whole with OWNER_OF. It must outlive the round in which it is closed. */
typedef struct watcher {
    int fd;
    void (*on_ready)(struct watcher *self);
} watcher;

#define OWNER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

coulomb_status events_open(fault *why);
void events_close(void);

/* Starts watching for these EPOLL* bits, or changes them. */
coulomb_status events_watch(watcher *self, uint32_t bits, fault *why);
void events_forget(const watcher *self);

/* Calls the watchers that are ready. Waits for one unless the timeout is 0; -1 is for ever. */
void events_run_round(int timeout_ms);

#endif
