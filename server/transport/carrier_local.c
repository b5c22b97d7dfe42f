#include "server/transport/carrier_local.h"

#include "protocol/wire/framing.h"
#include "server/admin/log.h"
#include "server/daemon.h"
#include "server/transport/listeners.h"
#include "server/transport/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A client with more than this waiting for it has stopped reading. */
enum { MOST_UNSENT_REPLIES = 2 * MAX_SYSTEMS_PER_CLIENT };

/* Then the other clients get their turn. */
enum { READS_PER_ROUND = 64 };

typedef struct outgoing {
    struct outgoing *next;
    size_t size, sent;
    int fd; /* goes with the first byte, or is -1 */
    char bytes[];
} outgoing;

typedef struct local_client {
    client base;
    watcher socket;
    frame_reader reader;
    uint64_t charged_bytes; /* for the message that is being read */
    fault shortage;         /* if set, its arrays are thrown away as they come */
    outgoing *first, *last;
    int unsent_replies;
    size_t unsent_bytes;
    bool is_watching_output;
} local_client;

static watcher listeners[2 * MAX_LISTENERS];
static int listener_count;
static timer accept_again = {.source.fd = -1};

static outgoing *serialise(const frames *parts) {
    frame_prefix prefix;
    const size_t prefix_size = frame_prefix_of(parts, &prefix);
    const size_t size = prefix_size + frames_bytes(parts);
    outgoing *made = malloc(sizeof *made + size);
    if (!made)
        return NULL;
    *made = (outgoing){.size = size, .fd = -1};
    char *next = mempcpy(made->bytes, &prefix, prefix_size);
    for (size_t i = 0; i < parts->count; i++)
        next = mempcpy(next, parts->frame[i].data, parts->frame[i].size);
    return made;
}

static ssize_t send_some(int socket, outgoing *reply) {
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct iovec rest = {reply->bytes + reply->sent, reply->size - reply->sent};
    struct msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
    if (reply->fd >= 0 && reply->sent == 0) {
        header.msg_control = control;
        header.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &reply->fd, sizeof(int));
    }
    return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void discard_first(local_client *self) {
    outgoing *done = self->first;
    self->first = done->next;
    self->unsent_replies--;
    self->unsent_bytes -= done->size;
    if (done->fd >= 0)
        close(done->fd);
    free(done);
}

static bool flush(local_client *self) {
    while (self->first) {
        const ssize_t sent = send_some(self->socket.fd, self->first);
        if (sent < 0 && errno != EAGAIN)
            return false;
        if (sent < 0)
            break;
        self->first->sent += (size_t)sent;
        if (self->first->sent == self->first->size)
            discard_first(self);
    }
    if (self->is_watching_output == (self->first != NULL))
        return true;
    self->is_watching_output = self->first != NULL;
    fault why;
    return events_watch(&self->socket, EPOLLIN | (self->first ? EPOLLOUT : 0), &why) == COULOMB_OK;
}

static bool local_send(client *to, const frames *parts, int fd) {
    local_client *self = (local_client *)to;
    to->is_stuck = self->unsent_replies >= MOST_UNSENT_REPLIES;
    outgoing *reply = to->is_stuck ? NULL : serialise(parts);
    if (!reply)
        return false;
    *(self->first ? &self->last->next : &self->first) = reply;
    self->last = reply;
    self->unsent_replies++;
    self->unsent_bytes += reply->size;
    if (fd >= 0)
        reply->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return (fd < 0 || reply->fd >= 0) && flush(self);
}

static size_t local_unsent_bytes(const client *to) {
    return ((const local_client *)to)->unsent_bytes;
}

static parcel local_keep_request(client *from) {
    frame_reader *reader = &((local_client *)from)->reader;
    const parcel kept = {reader->body, free};
    reader->body = NULL;
    return kept;
}

static void refund_message(local_client *self) {
    if (self->charged_bytes)
        account_give_back(self->base.payer, RESOURCE_PINNED_MEMORY, self->charged_bytes);
    self->charged_bytes = 0;
}

static void local_destroy(client *gone) {
    local_client *self = (local_client *)gone;
    while (self->first)
        discard_first(self);
    refund_message(self);
    frame_reader_reset(&self->reader);
    events_drop(&self->socket);
    free(self);
}

static const carrier local_carrier = {
    "local", true, local_send, local_unsent_bytes, local_keep_request, local_destroy};

/* A sender may stall, so more than a header's worth is paid for before it is stored. */
static void *space_for_message(local_client *self, size_t *room) {
    static char discarded[1 << 16];
    const frame_reader *reader = &self->reader;
    void *space = frame_reader_space(&self->reader, room);
    if (!reader->body || reader->body_size <= MAX_HEADER_BYTES || self->charged_bytes)
        return space;
    if (self->shortage.status == COULOMB_OK &&
        account_take(self->base.payer, RESOURCE_PINNED_MEMORY, reader->body_size,
                     &self->shortage) == COULOMB_OK) {
        self->charged_bytes = reader->body_size;
        return space;
    }
    const bool is_in_header = reader->body_read < MAX_HEADER_BYTES;
    const size_t most = is_in_header ? MAX_HEADER_BYTES - reader->body_read : sizeof discarded;
    *room = *room < most ? *room : most;
    return is_in_header ? space : discarded;
}

static void deliver(local_client *self, const frames *parts) {
    refund_message(self);
    if (parts->count == 0)
        client_ring(&self->base);
    else if (self->shortage.status != COULOMB_OK)
        requests_refuse(&self->base, parts, &self->shortage);
    else
        requests_handle(&self->base, parts);
    self->shortage.status = COULOMB_OK;
    frame_reader_reset(&self->reader);
}

/* Returns whether to read on. */
static bool read_some(local_client *self) {
    size_t room = 0;
    void *space = space_for_message(self, &room);
    const ssize_t got = recv(self->socket.fd, space, room, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN)
        return false;

    frames parts;
    fault why;
    bool complete = false;
    coulomb_status status = COULOMB_OK;
    self->reader.most_bytes = the_daemon.settings.max_message_bytes;
    if (got > 0)
        status = frame_reader_advance(&self->reader, (size_t)got, &parts, &complete, &why);
    else if (self->reader.prefix_read > 0)
        status = FAIL(&why, COULOMB_E_PROTOCOL, "the message is truncated");
    if (status != COULOMB_OK)
        client_refuse(&self->base, 0, &why);
    if (status != COULOMB_OK || got <= 0)
        self->base.is_gone = true;

    if (complete)
        deliver(self, &parts);
    return true;
}

static void on_client_ready(watcher *socket) {
    local_client *self = OWNER_OF(socket, local_client, socket);
    self->base.is_gone |= !flush(self);
    for (int i = 0; i < READS_PER_ROUND && !self->base.is_gone; i++)
        if (!read_some(self))
            break;
}

coulomb_status local_adopt(int fd, fault *why) {
    local_client *self = calloc(1, sizeof *self);
    if (!self) {
        close(fd);
        return FAIL_MEMORY(why);
    }
    struct ucred peer;
    socklen_t size = sizeof peer;
    const bool is_known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    self->base = (client){.via = &local_carrier,
                          .pid = is_known ? peer.pid : -1,
                          .uid = is_known ? (long)peer.uid : -1};
    self->socket = (watcher){fd, on_client_ready};
    const coulomb_status status = events_watch(&self->socket, EPOLLIN, why);
    if (status == COULOMB_OK)
        client_admit(&self->base, NULL);
    else
        local_destroy(&self->base);
    return status;
}

static void on_listener_ready(watcher *source) {
    fault why;
    for (int fd; (fd = accept4(source->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        if (local_adopt(fd, &why) != COULOMB_OK)
            log_sparingly(LOG_WARNING, "turned a client away: %s", why.text);
    if (errno == EAGAIN)
        return;
    log_sparingly(LOG_WARNING, "cannot accept a client: %s", strerror(errno));
    timer_start(&accept_again, 1);
}

static void accept_at_all(void) {
    for (int i = 0; i < listener_count; i++)
        on_listener_ready(&listeners[i]);
}

coulomb_status local_open(fault *why) {
    TRY(timer_open(&accept_again, accept_at_all, why));
    for (int i = 0; listeners_at(i); i++) {
        if (listeners_at(i)->place.kind != ENDPOINT_UNIX)
            continue;
        listeners[listener_count] = (watcher){listeners_at(i)->fd, on_listener_ready};
        /* By edges, so that running out of descriptors does not spin the loop. */
        TRY(events_watch(&listeners[listener_count++], EPOLLIN | EPOLLET, why));
    }
    return COULOMB_OK;
}

void local_close(void) {
    events_drop(&accept_again.source);
    while (listener_count > 0)
        events_forget(&listeners[--listener_count]);
}

void local_turn_away(int fd, const fault *reason) {
    encoded_message encoded;
    reply_encode(&(message){.type = MESSAGE_ERROR, .error = *reason}, &encoded);
    outgoing *reply = serialise(&encoded.parts);
    if (reply)
        send_some(fd, reply);
    free(reply);
    shutdown(fd, SHUT_WR);
    for (char ignored[256]; recv(fd, ignored, sizeof ignored, 0) > 0;) {
    }
}
