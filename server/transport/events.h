/* The front thread's event loop. */
#ifndef SERVER_TRANSPORT_EVENTS_H
#define SERVER_TRANSPORT_EVENTS_H

#include "protocol/model/fault.h"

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

/* Also closes the descriptor, and leaves -1. Accepts -1. */
void events_drop(watcher *self);

typedef struct timer {
    watcher source;
    void (*on_due)(void);
} timer;

coulomb_status timer_open(timer *self, void (*on_due)(void), fault *why);

/* Makes it due once, in so many seconds, in place of any earlier time. Any thread may. */
void timer_start(const timer *self, double seconds);

/* Calls the watchers that are ready. Waits for one unless the timeout is 0; -1 is for ever. */
void events_run_round(int timeout_ms);

#endif
