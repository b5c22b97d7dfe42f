#include "server/transport/events.h"

#include "protocol/model/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/timerfd.h>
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

void events_drop(watcher *self) {
    if (self->fd < 0)
        return;
    events_forget(self);
    close(self->fd);
    self->fd = -1;
}

static void on_timer(watcher *source) {
    uint64_t times;
    if (read(source->fd, &times, sizeof times) > 0)
        OWNER_OF(source, timer, source)->on_due();
}

coulomb_status timer_open(timer *self, void (*on_due)(void), fault *why) {
    *self =
        (timer){{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), on_timer}, on_due};
    return self->source.fd >= 0 ? events_watch(&self->source, EPOLLIN, why)
                                : FAIL(why, COULOMB_E_SYSTEM, "timerfd: %s", strerror(errno));
}

void timer_start(const timer *self, double seconds) {
    const struct itimerspec once = {.it_value = clock_span(seconds + 1e-6)}; /* 0 would stop it */
    timerfd_settime(self->source.fd, 0, &once, NULL);
}

void events_run_round(int timeout_ms) {
    struct epoll_event ready[EVENTS_PER_ROUND];
    const int count = epoll_wait(epoll_fd, ready, EVENTS_PER_ROUND, timeout_ms);
    for (int i = 0; i < count; i++) {
        watcher *each = ready[i].data.ptr;
        each->on_ready(each);
    }
}
