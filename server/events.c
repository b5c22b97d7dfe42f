#include "server/events.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { EVENTS_PER_ROUND = 64 };

static int epoll_fd = -1;

coulomb_status events_open(fault *why) {
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    return epoll_fd >= 0 ? COULOMB_OK : FAIL(why, COULOMB_E_SYSTEM, "epoll: %s", strerror(errno));
}

void events_close(void) {
    close(epoll_fd);
}

coulomb_status events_watch(watcher *self, uint32_t bits, fault *why) {
    struct epoll_event event = {.events = bits, .data.ptr = self};
    if (epoll_ctl(epoll_fd, EPOLL_CTL_MOD, self->fd, &event) == 0 ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, self->fd, &event) == 0)
        return COULOMB_OK;
    return FAIL(why, COULOMB_E_SYSTEM, "cannot watch descriptor %d: %s", self->fd, strerror(errno));
}

void events_forget(const watcher *self) {
    epoll_ctl(epoll_fd, EPOLL_CTL_DEL, self->fd, NULL);
}

void events_run_round(int timeout_ms) {
    struct epoll_event ready[EVENTS_PER_ROUND];
    const int count = epoll_wait(epoll_fd, ready, EVENTS_PER_ROUND, timeout_ms);
    for (int i = 0; i < count; i++) {
        watcher *each = ready[i].data.ptr;
        each->on_ready(each);
    }
}
