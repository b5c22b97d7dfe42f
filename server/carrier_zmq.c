#include "server/carrier_zmq.h"

#include "server/events.h"
#include "server/requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

enum { MESSAGES_PER_ROUND = 16, ROUTING_ID_BYTES = 255 };

static const char monitor_address[] = "inproc://monitor";

typedef struct zeromq_client {
    client base;
    int fd; /* ZeroMQ's own; all that a disconnection is reported by */
    size_t routing_id_size;
    char routing_id[ROUTING_ID_BYTES];
} zeromq_client;

static void *context, *router, *monitor;
static watcher router_edges, monitor_edges;

static bool zeromq_send(client *to, const frames *parts, int fd) {
    const zeromq_client *self = (const zeromq_client *)to;
    (void)fd;
    bool sent =
        zmq_send(router, self->routing_id, self->routing_id_size, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0;
    for (size_t i = 0; sent && i < parts->count; i++) {
        sent = zmq_send(router, parts->frame[i].data, parts->frame[i].size,
                        ZMQ_DONTWAIT | (i + 1 < parts->count ? ZMQ_SNDMORE : 0)) >= 0;
        if (!sent && errno == ENOMEM) /* or the next reply would continue this message */
            zmq_send(router, "", 0, ZMQ_DONTWAIT);
    }
    return sent;
}

static void zeromq_destroy(client *gone) {
    free(gone);
}

static const carrier zeromq_carrier = {"zeromq", false, zeromq_send, zeromq_destroy};

/* On ipc the address reads "localhost:uid:gid:pid". */
static void read_credentials(const zmq_msg_t *frame, client *out) {
    static const char prefix[] = "localhost:";
    const char *address = zmq_msg_gets(frame, "Peer-Address");
    out->pid = out->uid = -1;
    if (address && strncmp(address, prefix, strlen(prefix)) == 0) {
        out->uid = strtol(address + strlen(prefix), NULL, 10);
        out->pid = strtol(strrchr(address, ':') + 1, NULL, 10);
    }
}

static client *find_or_admit(zmq_msg_t *routing_id, const zmq_msg_t *header) {
    const size_t size = zmq_msg_size(routing_id);
    for (client *each = clients_first(); each; each = each->next) {
        const zeromq_client *known = (const zeromq_client *)each;
        if (each->via == &zeromq_carrier && !each->is_gone && known->routing_id_size == size &&
            memcmp(known->routing_id, zmq_msg_data(routing_id), size) == 0)
            return each;
    }
    zeromq_client *self = size <= ROUTING_ID_BYTES ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    self->base.via = &zeromq_carrier;
    read_credentials(header, &self->base);
    self->fd = zmq_msg_get(header, ZMQ_SRCFD);
    self->routing_id_size = size;
    memcpy(self->routing_id, zmq_msg_data(routing_id), size);
    client_admit(&self->base);
    return &self->base;
}

/* A disconnection is reported before its descriptor can be reused. So reading these between taking
 * a message and looking up its sender never mistakes a newcomer for the one who left. */
static void notice_disconnections(void) {
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t fd;
    } event;
    while (zmq_recv(monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        char address;
        while (zmq_recv(monitor, &address, sizeof address, 0) < 0 && errno == EINTR) {
        }
        for (client *each = clients_first(); each; each = each->next)
            if (each->via == &zeromq_carrier && ((zeromq_client *)each)->fd == event.fd)
                each->is_gone = true;
    }
}

static void deliver(zmq_msg_t *received, size_t count, bool has_excess) {
    frames parts = {.count = count - 1};
    for (size_t i = 1; i < count; i++)
        parts.frame[i - 1] = (span){zmq_msg_data(&received[i]), zmq_msg_size(&received[i])};
    notice_disconnections();
    client *from = count > 1 ? find_or_admit(&received[0], &received[1]) : NULL;
    if (!from || from->is_gone)
        return;
    if (has_excess || frames_bytes(&parts) > MAX_MESSAGE_BYTES) {
        fault why;
        fault_format(&why, COULOMB_E_LIMIT,
                     "the message is past the limit of %d frames or %d bytes", MAX_FRAMES,
                     MAX_MESSAGE_BYTES);
        client_refuse(from, 0, &why);
    } else {
        requests_handle(from, &parts);
    }
    /* This may be the last word of a peer whose disconnection has already been reported. */
    from->is_gone |= !from->has_greeted;
}

static bool receive_one(void) {
    enum { KEPT = 1 + MAX_FRAMES };
    zmq_msg_t received[KEPT + 1]; /* the last takes each frame too many in turn */
    for (size_t i = 0; i <= KEPT; i++)
        zmq_msg_init(&received[i]);
    size_t count = 0;
    for (bool more = true; more; count++) {
        zmq_msg_t *frame = &received[count < KEPT ? count : KEPT];
        if (zmq_msg_recv(frame, router, ZMQ_DONTWAIT) < 0)
            break;
        more = zmq_msg_more(frame);
    }
    if (count > 0)
        deliver(received, count < KEPT ? count : KEPT, count > KEPT);
    for (size_t i = 0; i <= KEPT; i++)
        zmq_msg_close(&received[i]);
    return count > 0;
}

bool zeromq_serve(void) {
    if (!router)
        return false;
    for (int i = 0; i < MESSAGES_PER_ROUND; i++)
        if (!receive_one())
            break;
    notice_disconnections();
    /* Only asking for the events is sure to clear the descriptors. */
    int router_events = 0, monitor_events = 0;
    zmq_getsockopt(router, ZMQ_EVENTS, &router_events, &(size_t){sizeof(int)});
    zmq_getsockopt(monitor, ZMQ_EVENTS, &monitor_events, &(size_t){sizeof(int)});
    return (router_events | monitor_events) & ZMQ_POLLIN;
}

static void leave_to_serve(watcher *edges) {
    (void)edges;
}

static coulomb_status watch(void *socket, watcher *edges, fault *why) {
    edges->on_ready = leave_to_serve;
    zmq_getsockopt(socket, ZMQ_FD, &edges->fd, &(size_t){sizeof edges->fd});
    return events_watch(edges, EPOLLIN, why);
}

static bool set_option(void *socket, int option, int value) {
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static coulomb_status open_sockets(fault *why) {
    const int64_t largest_frame = MAX_MESSAGE_BYTES;
    context = zmq_ctx_new();
    router = zmq_socket(context, ZMQ_ROUTER);
    monitor = zmq_socket(context, ZMQ_PAIR);
    /* A client may be owed a reply for each of its systems; beyond that it has stopped reading. */
    if (!set_option(router, ZMQ_LINGER, 0) || !set_option(router, ZMQ_ROUTER_MANDATORY, 1) ||
        !set_option(router, ZMQ_SNDHWM, 4 * MAX_SYSTEMS_PER_CLIENT) ||
        !set_option(router, ZMQ_RCVHWM, 8) || !set_option(router, ZMQ_TCP_KEEPALIVE, 1) ||
        !set_option(router, ZMQ_TCP_KEEPALIVE_IDLE, 300) ||
        !set_option(router, ZMQ_BACKLOG, MAX_CLIENTS) || !set_option(monitor, ZMQ_RCVHWM, 0) ||
        zmq_setsockopt(router, ZMQ_MAXMSGSIZE, &largest_frame, sizeof largest_frame) != 0 ||
        zmq_socket_monitor(router, monitor_address, ZMQ_EVENT_DISCONNECTED) != 0 ||
        zmq_connect(monitor, monitor_address) != 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot start ZeroMQ: %s", zmq_strerror(errno));
    TRY(watch(router, &router_edges, why));
    return watch(monitor, &monitor_edges, why);
}

coulomb_status zeromq_listen(endpoint *place, fault *why) {
    if (!context)
        TRY(open_sockets(why));
    if (!set_option(router, ZMQ_IPV6, strchr(place->text, '[') != NULL) ||
        zmq_bind(router, place->text) != 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot listen at %s: %s", place->text,
                    zmq_strerror(errno));
    zmq_getsockopt(router, ZMQ_LAST_ENDPOINT, place->text, &(size_t){sizeof place->text});
    return COULOMB_OK;
}

void zeromq_close(void) {
    if (!context)
        return;
    events_forget(&router_edges);
    events_forget(&monitor_edges);
    zmq_socket_monitor(router, NULL, 0);
    zmq_close(monitor);
    zmq_close(router);
    while (zmq_ctx_term(context) != 0 && errno == EINTR) {
    }
    context = router = monitor = NULL;
}
