#include "server/transport/carrier_zmq.h"

#include "server/daemon.h"
#include "server/transport/listeners.h"
#include "server/transport/requests.h"
#include "server/transport/zmq_peer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MESSAGES_PER_ROUND = 16, KEPT_FRAMES = 1 + MAX_FRAMES };

/* A thread that encrypts one peer's large message makes its other peers wait. */
enum { IO_THREADS = 4 };

/* For the last replies to leave in. */
enum { LINGER_MS = 2000 };

/* The kernel answers these probes, so a client that is stopped stays, and a dead host goes. */
enum { KEEPALIVE_IDLE_SECONDS = 60, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 6 };

static const char monitor_address[] = "inproc://monitor", gate_address[] = "inproc://zeromq.zap.01";

/* The last frame takes each one too many in turn. */
typedef struct tray {
    zmq_msg_t frame[KEPT_FRAMES + 1];
} tray;

zeromq_sockets the_zeromq;
static void *context, *zap_socket;
static tray *incoming;

static struct {
    void **socket;
    watcher edges;
} watched[] = {
    {.socket = &the_zeromq.router}, {.socket = &the_zeromq.monitor}, {.socket = &zap_socket}};

enum { WATCHED = sizeof watched / sizeof *watched };

static tray *clear_tray(tray *self) {
    for (size_t i = 0; self && i <= KEPT_FRAMES; i++)
        zmq_msg_init(&self->frame[i]);
    return self;
}

static void empty_tray(tray *self) {
    for (size_t i = 0; self && i <= KEPT_FRAMES; i++)
        zmq_msg_close(&self->frame[i]);
    clear_tray(self);
}

static void free_tray(void *self) {
    empty_tray(self);
    free(self);
}

parcel zeromq_keep_request(client *from) {
    tray *fresh = clear_tray(malloc(sizeof *fresh));
    const parcel kept = {fresh ? incoming : NULL, free_tray};
    (void)from;
    incoming = fresh ? fresh : incoming;
    return kept;
}

static void deliver(zmq_msg_t *received, size_t count) {
    client *from = count > 1 ? zeromq_peer_of(&received[0], &received[1]) : NULL;
    if (!from || from->is_gone)
        return;
    if (count > KEPT_FRAMES) {
        fault why;
        fault_format(&why, COULOMB_E_LIMIT, "the message is past the limit of %d frames",
                     MAX_FRAMES);
        client_refuse(from, 0, &why);
    } else {
        frames parts = {.count = count - 1};
        for (size_t i = 1; i < count; i++)
            parts.frame[i - 1] = (span){zmq_msg_data(&received[i]), zmq_msg_size(&received[i])};
        requests_handle(from, &parts);
    }
    from->is_gone |= !from->has_greeted;
}

static bool receive_one(void) {
    size_t count = 0;
    for (bool more = true; more; count++) {
        zmq_msg_t *frame = &incoming->frame[count < KEPT_FRAMES ? count : KEPT_FRAMES];
        if (zmq_msg_recv(frame, the_zeromq.router, ZMQ_DONTWAIT) < 0)
            break;
        more = zmq_msg_more(frame);
    }
    deliver(incoming->frame, count);
    empty_tray(incoming);
    return count > 0;
}

void zeromq_serve(void) {
    if (!context)
        return;
    for (int i = 0; i < MESSAGES_PER_ROUND && keyring_answer(&the_daemon.keys, zap_socket);)
        i++;
    for (int i = 0; i < MESSAGES_PER_ROUND && receive_one();)
        i++;
    zeromq_notice_disconnections();
}

bool zeromq_has_more(void) {
    if (!context)
        return false;
    /* Only asking for the events is sure to clear the descriptors. */
    bool has_more = false;
    for (size_t i = 0; i < WATCHED; i++) {
        int events = 0;
        zmq_getsockopt(*watched[i].socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
        has_more |= events & ZMQ_POLLIN;
    }
    for (const client *each = clients_first(); each; each = each->next)
        has_more |= each->is_gone;
    return has_more;
}

static void leave_to_serve(watcher *edges) {
    (void)edges;
}

static bool set_option(void *socket, int option, int value) {
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool set_up_router(void *router) {
    /* ZeroMQ drops a peer in silence for a longer frame. One a little too long is told why. */
    const int64_t longest_frame = 2 * (int64_t)the_daemon.settings.max_message_bytes;
    /* A client may be owed a reply for each of its systems; beyond that it has stopped reading. */
    return set_option(router, ZMQ_SNDHWM, 4 * MAX_SYSTEMS_PER_CLIENT) &&
           set_option(router, ZMQ_ROUTER_MANDATORY, 1) && set_option(router, ZMQ_RCVHWM, 8) &&
           set_option(router, ZMQ_LINGER, LINGER_MS) && set_option(router, ZMQ_TCP_KEEPALIVE, 1) &&
           set_option(router, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_SECONDS) &&
           set_option(router, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_SECONDS) &&
           set_option(router, ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES) &&
           zmq_setsockopt(router, ZMQ_MAXMSGSIZE, &longest_frame, sizeof longest_frame) == 0 &&
           zmq_socket_monitor(router, monitor_address, ZMQ_EVENT_DISCONNECTED) == 0;
}

/* Without a gate CURVE admits any key, so it is bound before any endpoint is. */
static coulomb_status open_sockets(fault *why) {
    incoming = clear_tray(malloc(sizeof *incoming));
    if (!incoming)
        return FAIL_MEMORY(why);
    context = zmq_ctx_new();
    zmq_ctx_set(context, ZMQ_IO_THREADS, IO_THREADS);
    zap_socket = zmq_socket(context, ZMQ_REP);
    the_zeromq = (zeromq_sockets){zmq_socket(context, ZMQ_ROUTER), zmq_socket(context, ZMQ_PAIR)};
    if (!set_option(zap_socket, ZMQ_LINGER, 0) || zmq_bind(zap_socket, gate_address) != 0 ||
        !set_up_router(the_zeromq.router) || !set_option(the_zeromq.monitor, ZMQ_RCVHWM, 0) ||
        zmq_connect(the_zeromq.monitor, monitor_address) != 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot start ZeroMQ: %s", zmq_strerror(errno));
    for (size_t i = 0; i < WATCHED; i++) {
        watcher *edges = &watched[i].edges;
        edges->on_ready = leave_to_serve;
        zmq_getsockopt(*watched[i].socket, ZMQ_FD, &edges->fd, &(size_t){sizeof edges->fd});
        TRY(events_watch(edges, EPOLLIN, why));
    }
    return COULOMB_OK;
}

/* An endpoint keeps the options that the router has as it binds. */
static bool choose_security(void *router, bool needs_key) {
    return (!needs_key || zmq_setsockopt(router, ZMQ_CURVE_SECRETKEY, the_daemon.keys.secret,
                                         KEY_TEXT_BYTES) == 0) &&
           set_option(router, ZMQ_CURVE_SERVER, needs_key);
}

/* ZeroMQ gets a copy of the socket, so that connections queue while it is closed and opened. */
static coulomb_status bind_to(const listener *source, fault *why) {
    void *router = the_zeromq.router;
    const int copy = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 &&
        choose_security(router, source->place.kind == ENDPOINT_TCP &&
                                    the_daemon.settings.fixed.tcp_auth == TCP_AUTH_CURVE) &&
        set_option(router, ZMQ_USE_FD, copy) && zmq_bind(router, source->place.text) == 0)
        return COULOMB_OK;
    fault_format(why, COULOMB_E_SYSTEM, "cannot serve %.250s: %s", source->place.text,
                 zmq_strerror(errno));
    if (copy >= 0)
        close(copy);
    return COULOMB_E_SYSTEM;
}

coulomb_status zeromq_open(fault *why) {
    for (int i = 0; listeners_at(i); i++) {
        if (listeners_at(i)->place.kind == ENDPOINT_UNIX)
            continue;
        if (!context)
            TRY(open_sockets(why));
        TRY(bind_to(listeners_at(i), why));
    }
    return COULOMB_OK;
}

void zeromq_close(void) {
    free_tray(incoming);
    incoming = NULL;
    if (!context)
        return;
    zeromq_drop_all();
    zmq_socket_monitor(the_zeromq.router, NULL, 0);
    for (size_t i = 0; i < WATCHED; i++) {
        events_forget(&watched[i].edges);
        zmq_close(*watched[i].socket);
    }
    zmq_ctx_term(context);
    context = NULL;
}
