#include "server/transport/listeners.h"

#include "server/transport/socket_path.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static listener listeners[2 * MAX_LISTENERS];
static int count;

const listener *listeners_at(int index) {
    return index < count ? &listeners[index] : NULL;
}

/* Names a socket's endpoint by its address. */
static coulomb_status identify(listener *self, bool is_for_zeromq, fault *why) {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        char terminated[sizeof(struct sockaddr_storage) + 1];
    } address = {.terminated = {0}};
    socklen_t size = sizeof(struct sockaddr_storage);
    char text[ENDPOINT_BYTES] = "", host[64], port[8];
    if (getsockname(self->fd, &address.any, &size) == 0 && address.any.sa_family == AF_UNIX)
        snprintf(text, sizeof text, "%s%.108s",
                 is_for_zeromq ? "ipc://" : "unix:", address.local.sun_path);
    else if (getnameinfo(&address.any, size, host, sizeof host, port, sizeof port,
                         NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(text, sizeof text, strchr(host, ':') ? "tcp://[%s]:%s" : "tcp://%s:%s", host,
                 port);
    return endpoint_parse(text, &self->place, why);
}

static coulomb_status inherit_one(int fd, const char *name, fault *why) {
    if (count == MAX_LISTENERS)
        return FAIL(why, COULOMB_E_LIMIT, "the limit is %d inherited sockets", MAX_LISTENERS);
    if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, 1) <= 0)
        return FAIL(why, COULOMB_E_INVALID,
                    "the inherited descriptor %d is not a listening stream socket", fd);
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    listeners[count].fd = fd;
    return identify(&listeners[count++], strcmp(name, "zeromq") == 0, why);
}

static coulomb_status inherit(fault *why) {
    char **names = NULL;
    const int passed = sd_listen_fds_with_names(true, &names);
    coulomb_status status = passed >= 0
                                ? COULOMB_OK
                                : FAIL(why, COULOMB_E_SYSTEM,
                                       "cannot take the inherited sockets: %s", strerror(-passed));
    for (int i = 0; i < passed; i++) {
        if (status == COULOMB_OK)
            status = inherit_one(SD_LISTEN_FDS_START + i, names[i], why);
        free(names[i]);
    }
    free(names);
    return status;
}

static bool listen_at(const struct sockaddr *address, socklen_t size, int *fd) {
    *fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return *fd >= 0 && setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
           bind(*fd, address, size) == 0 && listen(*fd, SOMAXCONN) == 0;
}

coulomb_status listen_on_tcp(const char *address, listener *out, fault *why) {
    char host[ENDPOINT_BYTES];
    const char *colon = strrchr(address, ':'), *port = strcmp(colon, ":*") == 0 ? "0" : colon + 1;
    const int brackets = *address == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
    out->fd = -1;
    if (!*port || port[strspn(port, "0123456789")] || strtol(port, NULL, 10) > UINT16_MAX)
        return FAIL(why, COULOMB_E_INVALID, "the port of %s must be * or from 0 to %d", address,
                    UINT16_MAX);
    /* As a ZeroMQ client resolves it. */
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_family = brackets ? AF_INET6 : AF_INET,
                                   .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    const int error = getaddrinfo(strcmp(host, "*") == 0 ? NULL : host, port, &hints, &found);
    const coulomb_status status =
        !error && listen_at(found->ai_addr, found->ai_addrlen, &out->fd)
            ? identify(out, true, why)
            : FAIL(why, COULOMB_E_SYSTEM, "cannot listen at %s: %s", address,
                   error ? gai_strerror(error) : strerror(errno));
    if (!error)
        freeaddrinfo(found);
    return status;
}

static coulomb_status listen_on_path(const fixed_config *settings, listener *out, fault *why) {
    const endpoint *place = &out->place;
    const struct sockaddr_un address = endpoint_address(place);
    const struct group *group = *settings->socket_group ? getgrnam(settings->socket_group) : NULL;
    if (*settings->socket_group && !group)
        return FAIL(why, COULOMB_E_INVALID, "there is no group '%s'", settings->socket_group);
    TRY(socket_path_claim(place, why));
    const mode_t mask = umask(0077); /* it is closed to others from its first moment */
    const bool is_listening =
        listen_at((const struct sockaddr *)&address, sizeof address, &out->fd);
    umask(mask);
    if (!is_listening)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot listen at %s: %s", place->text, strerror(errno));
    if ((group && chown(place->path, (uid_t)-1, group->gr_gid) != 0) ||
        chmod(place->path, (mode_t)settings->socket_mode) != 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot set the group and mode of %s: %s", place->path,
                    strerror(errno));
    return COULOMB_OK;
}

static coulomb_status open_one(const fixed_config *settings, const endpoint *place, int inherited,
                               fault *why) {
    for (int i = 0; i < inherited; i++)
        if (strcmp(listeners[i].place.text, place->text) == 0)
            return COULOMB_OK;
    listener *next = &listeners[count++];
    *next = (listener){*place, -1};
    return place->kind == ENDPOINT_TCP ? listen_on_tcp(endpoint_host_and_port(place), next, why)
                                       : listen_on_path(settings, next, why);
}

coulomb_status listeners_open(const fixed_config *settings, fault *why) {
    TRY(inherit(why));
    const int inherited = count;
    for (int i = 0; i < settings->listeners; i++)
        TRY(open_one(settings, &settings->listen[i], inherited, why));
    if (count > 0)
        return COULOMB_OK;
    endpoint usual;
    TRY(endpoint_of_user(&usual, why));
    return open_one(settings, &usual, 0, why);
}

void listeners_close(void) {
    socket_paths_release();
    for (; count > 0; count--)
        if (listeners[count - 1].fd >= 0)
            close(listeners[count - 1].fd);
}
