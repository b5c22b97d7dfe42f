/* The ZeroMQ carrier: a DEALER socket, and a monitor that tells when the daemon is not there. */
#include "client/lib/link.h"
#include "protocol/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

static const char monitor_address[] = "inproc://monitor";

typedef struct zeromq_link {
    link_end base;
    void *context, *dealer, *monitor;
    zmq_msg_t frame[MAX_FRAMES];
} zeromq_link;

/* ZeroMQ would reconnect in silence, to a daemon that knows nothing of our systems. So any event of
 * the monitor ends the link; it is left unread, and ends every later call too. */
static coulomb_status await(zeromq_link *self, short event, double deadline, fault *why) {
    for (;;) {
        zmq_pollitem_t items[] = {{self->dealer, 0, event, 0}, {self->monitor, 0, ZMQ_POLLIN, 0}};
        if (zmq_poll(items, 2, milliseconds_until(deadline)) < 0 && errno != EINTR)
            return FAIL_GONE(why);
        if (items[0].revents && (event == ZMQ_POLLIN || !items[1].revents))
            return COULOMB_OK;
        if (items[1].revents)
            return FAIL_GONE(why);
        if (clock_seconds() >= deadline)
            return FAIL_TIMEOUT(why);
    }
}

static coulomb_status zeromq_send(link_end *base, const frames *parts, double deadline,
                                  fault *why) {
    zeromq_link *self = (zeromq_link *)base;
    TRY(await(self, ZMQ_POLLOUT, deadline, why));
    for (size_t i = 0; i < parts->count; i++)
        while (zmq_send(self->dealer, parts->frame[i].data, parts->frame[i].size,
                        ZMQ_DONTWAIT | (i + 1 < parts->count ? ZMQ_SNDMORE : 0)) < 0)
            if (errno != EINTR)
                return errno == ENOMEM ? FAIL_MEMORY(why) : FAIL_GONE(why);
    return COULOMB_OK;
}

static coulomb_status zeromq_receive(link_end *base, frames *parts, int *fd, double deadline,
                                     fault *why) {
    zeromq_link *self = (zeromq_link *)base;
    TRY(await(self, ZMQ_POLLIN, deadline, why));
    *fd = -1;
    parts->count = 0;
    for (bool more = true; more; parts->count++) {
        if (parts->count == MAX_FRAMES)
            return FAIL(why, COULOMB_E_PROTOCOL, "a reply has more than %d frames", MAX_FRAMES);
        zmq_msg_t *frame = &self->frame[parts->count];
        while (zmq_msg_recv(frame, self->dealer, ZMQ_DONTWAIT) < 0)
            if (errno != EINTR)
                return FAIL_GONE(why);
        parts->frame[parts->count] = (span){zmq_msg_data(frame), zmq_msg_size(frame)};
        more = zmq_msg_more(frame);
    }
    return COULOMB_OK;
}

static void zeromq_close(link_end *base, bool is_forked) {
    zeromq_link *self = (zeromq_link *)base;
    if (!is_forked) {
        for (size_t i = 0; i < MAX_FRAMES; i++)
            zmq_msg_close(&self->frame[i]);
        zmq_socket_monitor(self->dealer, NULL, 0);
        zmq_close(self->monitor);
        zmq_close(self->dealer);
        while (zmq_ctx_term(self->context) != 0 && errno == EINTR) {
        }
    }
    free(self);
}

static bool set_option(void *socket, int option, int value) {
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool connect_to(zeromq_link *self, const endpoint *place) {
    self->context = zmq_ctx_new();
    self->dealer = zmq_socket(self->context, ZMQ_DEALER);
    self->monitor = zmq_socket(self->context, ZMQ_PAIR);
    return set_option(self->dealer, ZMQ_LINGER, 0) && set_option(self->dealer, ZMQ_IMMEDIATE, 1) &&
           set_option(self->dealer, ZMQ_IPV6, strchr(place->text, '[') != NULL) &&
           set_option(self->dealer, ZMQ_TCP_KEEPALIVE, 1) &&
           set_option(self->monitor, ZMQ_RCVHWM, 0) &&
           zmq_socket_monitor(self->dealer, monitor_address,
                              ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED) == 0 &&
           zmq_connect(self->monitor, monitor_address) == 0 &&
           zmq_connect(self->dealer, place->text) == 0;
}

coulomb_status link_open_zeromq(const endpoint *place, link_end **out, fault *why) {
    zeromq_link *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->base = (link_end){zeromq_send, zeromq_receive, zeromq_close, false};
    for (size_t i = 0; i < MAX_FRAMES; i++)
        zmq_msg_init(&self->frame[i]);
    if (connect_to(self, place)) {
        *out = &self->base;
        return COULOMB_OK;
    }
    const int error = errno;
    zeromq_close(&self->base, false);
    return FAIL(why, error == EINVAL ? COULOMB_E_INVALID : COULOMB_E_SYSTEM,
                "cannot connect to %s: %s", place->text, zmq_strerror(error));
}
