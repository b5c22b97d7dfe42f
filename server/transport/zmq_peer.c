#include "server/transport/zmq_peer.h"

#include "server/admin/log.h"
#include "server/daemon.h"
#include "server/transport/carrier_zmq.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROUTING_ID_BYTES = 255 };

typedef struct zeromq_peer {
    client base;
    int fd; /* ZeroMQ's own, and all that a disconnection is reported by; then -1 */
    char key[KEY_TEXT_BYTES]; /* empty without CURVE */
    /* One for the client's being there, and the bytes of its replies that ZeroMQ still holds. Its
     * threads free those, so whoever takes this to 0 frees the struct. */
    atomic_size_t claims;
    size_t routing_id_size;
    char routing_id[ROUTING_ID_BYTES];
} zeromq_peer;

typedef struct held_frame {
    zeromq_peer *peer;
    size_t size;
    char bytes[];
} held_frame;

static void give_up_claim(zeromq_peer *self, size_t claim) {
    if (atomic_fetch_sub(&self->claims, claim) == claim)
        free(self);
}

static void free_frame(void *bytes, void *frame) {
    held_frame *held = frame;
    (void)bytes;
    give_up_claim(held->peer, sizeof *held + held->size);
    free(held);
}

static bool make_frame(zeromq_peer *self, span source, zmq_msg_t *out) {
    held_frame *held = malloc(sizeof *held + source.size);
    if (!held)
        return false;
    *held = (held_frame){self, source.size};
    memcpy(held->bytes, source.data, source.size);
    if (zmq_msg_init_data(out, held->bytes, source.size, free_frame, held) != 0) {
        free(held);
        return false;
    }
    self->claims += sizeof *held + source.size;
    return true;
}

/* The frames are all made first, since a message cannot be taken back once it is begun. */
static bool zeromq_send(client *to, const frames *parts, int fd) {
    zeromq_peer *self = (zeromq_peer *)to;
    zmq_msg_t frame[MAX_FRAMES];
    size_t made = 0;
    (void)fd;
    while (made < parts->count && make_frame(self, parts->frame[made], &frame[made]))
        made++;
    bool is_sent =
        made == parts->count && zmq_send(the_zeromq.router, self->routing_id, self->routing_id_size,
                                         ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0;
    to->is_stuck = !is_sent && errno == EAGAIN;
    if (!is_sent && errno == EHOSTUNREACH) /* its descriptor may be another's by now */
        self->fd = -1;
    for (size_t i = 0; i < made; i++) {
        is_sent = is_sent && zmq_msg_send(&frame[i], the_zeromq.router,
                                          ZMQ_DONTWAIT | (i + 1 < made ? ZMQ_SNDMORE : 0)) >= 0;
        zmq_msg_close(&frame[i]);
    }
    return is_sent;
}

static size_t zeromq_unsent_bytes(const client *to) {
    return ((const zeromq_peer *)to)->claims - 1;
}

static void zeromq_destroy(client *gone);

static const carrier zeromq_carrier = {
    "zeromq", false, zeromq_send, zeromq_unsent_bytes, zeromq_keep_request, zeromq_destroy};

static zeromq_peer *as_peer(client *any) {
    return any->via == &zeromq_carrier ? (zeromq_peer *)any : NULL;
}

static void note_disconnection(client *any, int fd) {
    if (as_peer(any) && as_peer(any)->fd == fd) {
        as_peer(any)->fd = -1;
        any->is_gone = true;
    }
}

/* A disconnection is reported before its descriptor can be reused. So reading these between taking
 * a message and looking up its sender never mistakes a newcomer for the one who left. */
static void read_monitor(client *unlisted) {
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t fd;
    } event;
    while (zmq_recv(the_zeromq.monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        char address;
        zmq_recv(the_zeromq.monitor, &address, sizeof address, 0);
        for (client *each = clients_first(); each; each = each->next)
            note_disconnection(each, event.fd);
        if (unlisted)
            note_disconnection(unlisted, event.fd);
    }
}

void zeromq_notice_disconnections(void) {
    read_monitor(NULL);
}

/* ZeroMQ cannot be told to drop a peer, so its socket is shut from under it. The copy is of the
 * right socket if no disconnection is reported after it was made. */
static void cut_off(zeromq_peer *self) {
    const int copy = self->fd >= 0 ? fcntl(self->fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    read_monitor(&self->base);
    if (self->fd >= 0)
        shutdown(copy, SHUT_RDWR);
    close(copy);
}

static void zeromq_destroy(client *gone) {
    zeromq_peer *self = (zeromq_peer *)gone;
    /* One that was turned away has yet to read why. */
    if (gone->has_greeted || gone->is_kept_waiting)
        cut_off(self);
    give_up_claim(self, 1);
}

/* The last word of a peer can be read after its disconnection has been. Its socket is then hung up;
 * or it is closed, and once the router has caught up, sending to the peer fails. */
static bool has_hung_up(const zeromq_peer *self) {
    struct pollfd state = {self->fd, POLLRDHUP, 0};
    poll(&state, 1, 0);
    zmq_getsockopt(the_zeromq.router, ZMQ_EVENTS, &(int){0}, &(size_t){sizeof(int)});
    return state.revents != 0;
}

/* On ipc the address reads "localhost:uid:gid:pid". Returns false for a key that is not allowed. */
static bool identify(zeromq_peer *self, const zmq_msg_t *header, char user[USER_NAME_BYTES]) {
    static const char prefix[] = "localhost:";
    const char *address = zmq_msg_gets(header, "Peer-Address");
    self->base.pid = self->base.uid = -1;
    if (!address) /* it has gone already */
        return false;
    if (strncmp(address, prefix, strlen(prefix)) == 0) {
        self->base.uid = strtol(address + strlen(prefix), NULL, 10);
        self->base.pid = strtol(strrchr(address, ':') + 1, NULL, 10);
        return true;
    }
    if (the_daemon.settings.fixed.tcp_auth == TCP_AUTH_NONE) {
        snprintf(user, USER_NAME_BYTES, "address:%s", excerpt_of(address, strlen(address)).text);
        return true;
    }
    const char *key = zmq_msg_gets(header, "User-Id");
    const char *name = keyring_name_of(&the_daemon.keys, key);
    if (name) {
        snprintf(self->key, sizeof self->key, "%s", key);
        snprintf(user, USER_NAME_BYTES, "key:%s", name);
    }
    return name != NULL;
}

static void turn_away_for_memory(zmq_msg_t *routing_id) {
    message reply = {.type = MESSAGE_ERROR};
    encoded_message encoded;
    (void)FAIL_MEMORY(&reply.error);
    reply_encode(&reply, &encoded);
    if (zmq_msg_send(routing_id, the_zeromq.router, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0 &&
        zmq_send(the_zeromq.router, encoded.header, encoded.header_size, ZMQ_DONTWAIT) < 0)
        zmq_send(the_zeromq.router, "", 0, ZMQ_DONTWAIT); /* or the next reply would continue it */
}

client *zeromq_peer_of(zmq_msg_t *routing_id, const zmq_msg_t *header) {
    const size_t size = zmq_msg_size(routing_id);
    zeromq_notice_disconnections();
    for (client *each = clients_first(); each; each = each->next) {
        const zeromq_peer *known = as_peer(each);
        if (known && !each->is_gone && known->routing_id_size == size &&
            memcmp(known->routing_id, zmq_msg_data(routing_id), size) == 0)
            return each;
    }
    zeromq_peer *self = size <= ROUTING_ID_BYTES ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        turn_away_for_memory(routing_id);
        return NULL;
    }
    char user[USER_NAME_BYTES] = "";
    self->base.via = &zeromq_carrier;
    self->fd = zmq_msg_get(header, ZMQ_SRCFD);
    self->claims = 1;
    self->routing_id_size = size;
    memcpy(self->routing_id, zmq_msg_data(routing_id), size);
    const bool is_there = !has_hung_up(self);
    if (!is_there || !identify(self, header, user)) {
        if (is_there)
            cut_off(self);
        free(self);
        return NULL;
    }
    client_admit(&self->base, *user ? user : NULL);
    return &self->base;
}

void zeromq_drop_revoked(void) {
    for (client *each = clients_first(); each; each = each->next) {
        const zeromq_peer *peer = as_peer(each);
        if (!peer || !*peer->key || each->is_gone || keyring_name_of(&the_daemon.keys, peer->key))
            continue;
        each->is_gone = true;
        log_line(LOG_NOTICE, "dropped client %" PRIu64 " of %s, which is no longer allowed",
                 each->number, each->payer->user);
    }
}

void zeromq_drop_all(void) {
    for (client *each = clients_first(); each; each = each->next)
        if (as_peer(each)) /* closing the router ends it, after its last replies */
            note_disconnection(each, as_peer(each)->fd);
    clients_sweep();
}
