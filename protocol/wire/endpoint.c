#include "protocol/wire/endpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *after(const char *prefix, const char *text) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool endpoint_begins(const char *text) {
    return after("unix:", text) || after("ipc://", text) || after("tcp://", text) ||
           after("private", text) || after("embedded", text);
}

static coulomb_status take_path(endpoint_kind kind, const char *path, endpoint *out, fault *why) {
    if (!*path || strlen(path) >= sizeof out->path)
        return FAIL(why, COULOMB_E_INVALID, "the socket path of '%s' must have 1 to %zu bytes",
                    out->text, sizeof out->path - 1);
    out->kind = kind;
    memcpy(out->path, path, strlen(path) + 1);
    return COULOMB_OK;
}

coulomb_status endpoint_parse(const char *text, endpoint *out, fault *why) {
    *out = (endpoint){.kind = ENDPOINT_PRIVATE};
    if (strlen(text) >= sizeof out->text)
        return FAIL(why, COULOMB_E_INVALID, "the endpoint is longer than %zu bytes",
                    sizeof out->text - 1);
    memcpy(out->text, text, strlen(text) + 1);
    if (strcmp(text, "private") == 0)
        return COULOMB_OK;
    if (strcmp(text, "embedded") == 0) {
        out->kind = ENDPOINT_EMBEDDED;
        return COULOMB_OK;
    }
    if (after("unix:", text))
        return take_path(ENDPOINT_UNIX, after("unix:", text), out, why);
    if (after("ipc://", text))
        return take_path(ENDPOINT_IPC, after("ipc://", text), out, why);
    const char *address = after("tcp://", text);
    if (!address || !strchr(address, ':'))
        return FAIL(why, COULOMB_E_INVALID,
                    "the endpoint '%s' is none of unix:PATH, ipc://PATH, tcp://HOST:PORT, private, "
                    "embedded",
                    text);
    out->kind = ENDPOINT_TCP;
    return COULOMB_OK;
}

coulomb_status endpoint_of_user(endpoint *out, fault *why) {
    char text[ENDPOINT_BYTES];
    const char *folder = getenv("XDG_RUNTIME_DIR");
    if (folder && *folder)
        snprintf(text, sizeof text, "unix:%s/coulombd.sock", folder);
    else
        snprintf(text, sizeof text, "unix:/tmp/coulombd-%u.sock", (unsigned)geteuid());
    return endpoint_parse(text, out, why);
}

const char *endpoint_host_and_port(const endpoint *on_tcp) {
    return after("tcp://", on_tcp->text);
}

struct sockaddr_un endpoint_address(const endpoint *place) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, place->path, sizeof address.sun_path);
    return address;
}
