#include "client/lib/remote/activation.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The peer is whoever called listen(), even once a daemon has inherited the socket. A manager may
 * have any name, or be hidden from this process, so it is the daemon that is recognised. */
bool activation_may_be_pending(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    char path[32], name[32];
    snprintf(path, sizeof path, "/proc/%d/comm", (int)peer.pid);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    const ssize_t length = read(file, name, sizeof name - 1);
    close(file);
    name[length > 0 ? length : 0] = '\0';
    return strcmp(name, "coulombd\n") != 0;
}
