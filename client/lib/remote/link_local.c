/* The local carrier: framed messages on a Unix stream socket. */
#include "client/lib/remote/activation.h"
#include "client/lib/remote/fork_guard.h"
#include "client/lib/remote/link.h"
#include "client/lib/remote/private_daemon.h"
#include "protocol/wire/framing.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct local_link {
    link_end base;
    int socket;
    fork_guard guard;
    pid_t private_daemon; /* or 0 */
    frame_reader reader;
    bool holds_message;
    int passed_fd;
} local_link;

/* For when the socket has just said EAGAIN or EINTR. */
static coulomb_status await(const local_link *self, short event, time_limit deadline, fault *why) {
    if (errno != EAGAIN && errno != EINTR)
        return FAIL_GONE(why);
    if (time_is_up(deadline))
        return FAIL_TIMEOUT(why);
    poll(&(struct pollfd){self->socket, event, 0}, 1, time_slice_ms(deadline));
    return COULOMB_OK;
}

static coulomb_status send_all(local_link *self, struct iovec *piece, size_t count,
                               time_limit deadline, bool *has_begun, fault *why) {
    while (count > 0) {
        const struct msghdr header = {.msg_iov = piece, .msg_iovlen = count};
        const ssize_t sent = sendmsg(self->socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EPIPE) /* what the daemon said before it hung up can be read */
            return COULOMB_OK;
        if (sent < 0) {
            TRY(await(self, POLLOUT, deadline, why));
            continue;
        }
        *has_begun = true;
        size_t left = (size_t)sent;
        for (; count > 0 && left >= piece->iov_len; piece++, count--)
            left -= piece->iov_len;
        if (count > 0)
            *piece = (struct iovec){(char *)piece->iov_base + left, piece->iov_len - left};
    }
    return COULOMB_OK;
}

static coulomb_status local_send(link_end *base, const frames *parts, time_limit deadline,
                                 fault *why) {
    local_link *self = (local_link *)base;
    frame_prefix prefix;
    struct iovec pieces[1 + MAX_FRAMES] = {{&prefix, frame_prefix_of(parts, &prefix)}};
    for (size_t i = 0; i < parts->count; i++)
        pieces[1 + i] = (struct iovec){(void *)parts->frame[i].data, parts->frame[i].size};
    bool has_begun = false;
    const coulomb_status status =
        send_all(self, pieces, 1 + parts->count, deadline, &has_begun, why);
    if (status != COULOMB_OK && has_begun) /* nothing can follow half a message */
        shutdown(self->socket, SHUT_RDWR);
    return status;
}

static ssize_t receive_some(local_link *self) {
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec space;
    space.iov_base = frame_reader_space(&self->reader, &space.iov_len);
    struct msghdr header = {.msg_iov = &space,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    const ssize_t got = recvmsg(self->socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = got > 0 ? CMSG_FIRSTHDR(&header) : NULL;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len >= CMSG_LEN(sizeof(int))) {
        if (self->passed_fd >= 0)
            close(self->passed_fd);
        memcpy(&self->passed_fd, CMSG_DATA(rights), sizeof(int));
    }
    return got;
}

static coulomb_status local_receive(link_end *base, frames *parts, int *fd, time_limit deadline,
                                    fault *why) {
    local_link *self = (local_link *)base;
    if (self->holds_message)
        frame_reader_reset(&self->reader);
    for (self->holds_message = false; !self->holds_message;) {
        const ssize_t got = receive_some(self);
        if (got == 0)
            return FAIL_GONE(why);
        if (got < 0)
            TRY(await(self, POLLIN, deadline, why));
        else
            TRY(frame_reader_advance(&self->reader, (size_t)got, parts, &self->holds_message, why));
    }
    *fd = self->passed_fd;
    self->passed_fd = -1;
    return COULOMB_OK;
}

static void local_close(link_end *base, bool is_forked) {
    local_link *self = (local_link *)base;
    fork_guard_remove(&self->guard);
    if (is_forked) {
        fork_guard_close(&self->guard);
    } else {
        shutdown(self->socket, SHUT_RDWR); /* a child that fork did not make may hold a copy */
        close(self->socket);
    }
    if (self->passed_fd >= 0)
        close(self->passed_fd);
    if (self->private_daemon && !is_forked)
        private_daemon_reap(self->private_daemon);
    frame_reader_reset(&self->reader);
    free(self);
}

static coulomb_status new_link(local_link **out, fault *why) {
    *out = malloc(sizeof **out);
    if (!*out)
        return FAIL_MEMORY(why);
    **out = (local_link){.base = {local_send, local_receive, local_close, .can_share = true},
                         .socket = -1,
                         .passed_fd = -1};
    return COULOMB_OK;
}

static coulomb_status connect_to(local_link *self, const endpoint *place, bool must_be_own,
                                 fault *why) {
    const struct sockaddr_un address = endpoint_address(place);
    self->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (self->socket < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot make a socket: %s", strerror(errno));
    if (connect(self->socket, (const struct sockaddr *)&address, sizeof address) != 0)
        return errno == EACCES
                   ? FAIL(why, COULOMB_E_DENIED, "%s is closed to this user", place->text)
                   : FAIL(why, COULOMB_E_NO_SERVER, "no daemon answers at %s: %s", place->text,
                          strerror(errno));
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (must_be_own && (getsockopt(self->socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
                        peer.uid != geteuid()))
        return FAIL(why, COULOMB_E_NO_SERVER, "%s is another user's", place->text);
    self->base.is_activated = activation_may_be_pending(self->socket);
    return COULOMB_OK;
}

static coulomb_status keep_if_open(local_link *self, coulomb_status status, link_end **out) {
    if (status == COULOMB_OK) {
        fork_guard_add(&self->guard, self->socket);
        *out = &self->base;
        return status;
    }
    if (self->socket >= 0)
        close(self->socket);
    free(self);
    return status;
}

coulomb_status link_open_local(const endpoint *place, bool must_be_own, link_end **out,
                               fault *why) {
    local_link *self = NULL;
    TRY(new_link(&self, why));
    return keep_if_open(self, connect_to(self, place, must_be_own, why), out);
}

coulomb_status link_open_private(int32_t backend, const char *listen, link_end **out, fault *why) {
    local_link *self = NULL;
    TRY(new_link(&self, why));
    return keep_if_open(
        self, private_daemon_start(backend, listen, &self->private_daemon, &self->socket, why),
        out);
}
