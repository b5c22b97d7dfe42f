/* The ZeroMQ carrier: a DEALER socket, and a monitor that tells when the daemon is not there. */
#include "client/lib/remote/activation.h"
#include "client/lib/remote/fork_guard.h"
#include "client/lib/remote/link.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

static const char monitor_address[] = "inproc://monitor";

/* A host that dies closes nothing. With these it is given up after half a minute. */
enum { KEEPALIVE_SECONDS = 10, KEEPALIVE_PROBES = 2, UNACKNOWLEDGED_MS = 30000 };

/* Reconnecting is the library's work. But to switch it off, or to set ZMQ_IMMEDIATE, would drop a
 * stopping daemon's last replies unread. */
enum { NEVER_MS = 1000000000 };

/* ZeroMQ's own limit would count stops, and end the wait for a daemon that is starting. */
enum { NO_HANDSHAKE_LIMIT = 0 };

enum {
    EVENTS = ZMQ_EVENT_CONNECTED | ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED |
             ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
             ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL,
};

typedef struct zeromq_link {
    link_end base;
    void *context, *dealer, *monitor;
    bool is_on_tcp, has_keys;
    fork_guard guard;
    fault end; /* set once the monitor has told of it */
    zmq_msg_t frame[MAX_FRAMES];
} zeromq_link;

static void explain_end(zeromq_link *self, int event, int detail) {
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
        fault_format(&self->end, COULOMB_E_DENIED, "does not allow this client's key");
    else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL &&
             detail == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH)
        fault_format(&self->end, COULOMB_E_DENIED, "%s",
                     self->has_keys ? "takes no keys"
                                    : "needs keys: set COULOMB_KEY and COULOMB_SERVER_KEY");
    else if (event != ZMQ_EVENT_DISCONNECTED && event != ZMQ_EVENT_CONNECT_RETRIED &&
             self->is_on_tcp) /* a daemon that is stopping does the same */
        fault_format(&self->end, COULOMB_E_NO_SERVER, "the handshake was broken off; %s",
                     self->has_keys ? "is the daemon's key the one given?" : "does it need keys?");
    else
        (void)FAIL_GONE(&self->end);
}

static void read_event(zeromq_link *self) {
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t value;
    } event;
    char address;
    if (zmq_recv(self->monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0)
        return;
    while (zmq_recv(self->monitor, &address, sizeof address, 0) < 0 && errno == EINTR) {
    }
    if (event.kind != ZMQ_EVENT_CONNECTED) {
        explain_end(self, event.kind, event.value);
        return;
    }
    fork_guard_add(&self->guard, event.value);
    self->base.is_activated = !self->is_on_tcp && activation_may_be_pending(event.value);
}

/* What has arrived can still be read after the end. */
static coulomb_status await(zeromq_link *self, short event, time_limit deadline, fault *why) {
    for (;;) {
        const bool has_ended = self->end.status != COULOMB_OK;
        zmq_pollitem_t items[] = {{self->dealer, 0, event, 0}, {self->monitor, 0, ZMQ_POLLIN, 0}};
        const int ready = zmq_poll(items, 2, has_ended ? 0 : time_slice_ms(deadline));
        if (ready < 0 && errno != EINTR)
            return FAIL_GONE(why);
        if (items[0].revents && (event == ZMQ_POLLIN || !(has_ended || items[1].revents)))
            return COULOMB_OK;
        if (has_ended) {
            *why = self->end;
            return why->status;
        }
        if (items[1].revents)
            read_event(self);
        else if (time_is_up(deadline))
            return FAIL_TIMEOUT(why);
    }
}

static coulomb_status zeromq_send(link_end *base, const frames *parts, time_limit deadline,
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

static coulomb_status zeromq_receive(link_end *base, frames *parts, int *fd, time_limit deadline,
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
    fork_guard_remove(&self->guard);
    if (is_forked) {
        fork_guard_close(&self->guard);
    } else {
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

static bool set_keys(void *dealer, const link_keys *keys) {
    char public[KEY_TEXT_BYTES];
    return zmq_curve_public(public, keys->secret) == 0 &&
           zmq_setsockopt(dealer, ZMQ_CURVE_SERVERKEY, keys->server, KEY_TEXT_BYTES) == 0 &&
           zmq_setsockopt(dealer, ZMQ_CURVE_PUBLICKEY, public, KEY_TEXT_BYTES) == 0 &&
           zmq_setsockopt(dealer, ZMQ_CURVE_SECRETKEY, keys->secret, KEY_TEXT_BYTES) == 0;
}

static bool watch_host(void *dealer) {
    return set_option(dealer, ZMQ_TCP_KEEPALIVE, 1) &&
           set_option(dealer, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_SECONDS) &&
           set_option(dealer, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_SECONDS) &&
           set_option(dealer, ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES) &&
           set_option(dealer, ZMQ_TCP_MAXRT, UNACKNOWLEDGED_MS);
}

static bool connect_to(zeromq_link *self, const endpoint *place, const link_keys *keys) {
    char on_ipc[ENDPOINT_BYTES];
    snprintf(on_ipc, sizeof on_ipc, "ipc://%s", place->path);
    self->context = zmq_ctx_new();
    self->dealer = zmq_socket(self->context, ZMQ_DEALER);
    self->monitor = zmq_socket(self->context, ZMQ_PAIR);
    return set_option(self->dealer, ZMQ_LINGER, 0) &&
           set_option(self->dealer, ZMQ_RECONNECT_IVL, NEVER_MS) &&
           set_option(self->dealer, ZMQ_HANDSHAKE_IVL, NO_HANDSHAKE_LIMIT) &&
           set_option(self->dealer, ZMQ_IPV6, strchr(place->text, '[') != NULL) &&
           watch_host(self->dealer) && (!keys || set_keys(self->dealer, keys)) &&
           set_option(self->monitor, ZMQ_RCVHWM, 0) &&
           zmq_socket_monitor(self->dealer, monitor_address, EVENTS) == 0 &&
           zmq_connect(self->monitor, monitor_address) == 0 &&
           zmq_connect(self->dealer, self->is_on_tcp ? place->text : on_ipc) == 0;
}

coulomb_status link_open_zeromq(const endpoint *place, const link_keys *keys, link_end **out,
                                fault *why) {
    zeromq_link *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->base = (link_end){zeromq_send, zeromq_receive, zeromq_close, .can_share = false};
    self->is_on_tcp = place->kind == ENDPOINT_TCP;
    self->has_keys = keys != NULL;
    for (size_t i = 0; i < MAX_FRAMES; i++)
        zmq_msg_init(&self->frame[i]);
    if (connect_to(self, place, keys)) {
        *out = &self->base;
        return COULOMB_OK;
    }
    const int error = errno;
    zeromq_close(&self->base, false);
    return FAIL(why, error == EINVAL ? COULOMB_E_INVALID : COULOMB_E_SYSTEM,
                "cannot connect to %s: %s", place->text, zmq_strerror(error));
}
