#include "client/lib/remote/directory.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The program may change its folder before it reconnects. Links stay, since they may be moved. */
static coulomb_status keep_path(const char *given, const char *variable, char **out, fault *why) {
    const char *path = given ? given : getenv(variable);
    if (!path || !*path)
        return COULOMB_OK;
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return FAIL(why, COULOMB_E_SYSTEM, "cannot find %.200s: %s", path, strerror(errno));
    const size_t size = strlen(folder) + strlen(path) + 2;
    *out = malloc(size);
    if (!*out)
        return FAIL_MEMORY(why);
    snprintf(*out, size, "%s%s%s", folder, *folder ? "/" : "", path);
    return COULOMB_OK;
}

coulomb_status directory_init(directory *out, const coulomb_connect_options *options, fault *why) {
    *out = (directory){.backend = options->backend};
    if (options->private_listen) {
        TRY(endpoint_parse(options->private_listen, &out->private_listen, why));
        if (out->private_listen.kind != ENDPOINT_UNIX)
            return FAIL(why, COULOMB_E_UNSUPPORTED, "private_listen must be a unix: endpoint");
    }
    TRY(keep_path(options->key_file, "COULOMB_KEY", &out->key_path, why));
    return keep_path(options->server_key_file, "COULOMB_SERVER_KEY", &out->server_keys_path, why);
}

void directory_free(directory *self) {
    free(self->key_path);
    free(self->server_keys_path);
}

/* Its path is made absolute too, if a socket's address has room for that. */
static coulomb_status add_place(directory *self, const char *prefix, const char *text, int length,
                                fault *why) {
    char whole[2 * ENDPOINT_BYTES];
    if (self->places == MAX_ENDPOINTS)
        return FAIL(why, COULOMB_E_LIMIT, "the limit is %d endpoints", MAX_ENDPOINTS);
    snprintf(whole, sizeof whole, "%s%.*s", prefix, length, text);
    endpoint *place = &self->place[self->places++];
    TRY(endpoint_parse(whole, place, why));
    char folder[SOCKET_PATH_BYTES], path[2 * SOCKET_PATH_BYTES];
    const bool is_abstract = place->kind == ENDPOINT_IPC && *place->path == '@';
    if (*place->path && *place->path != '/' && !is_abstract && getcwd(folder, sizeof folder) &&
        snprintf(path, sizeof path, "%s/%s", folder, place->path) < SOCKET_PATH_BYTES)
        memcpy(place->path, path, sizeof place->path);
    return COULOMB_OK;
}

/* Any other comma is part of a path. */
static const char *end_of_first(const char *list) {
    const char *end = strchrnul(list, ',');
    while (*end && !endpoint_begins(end + 1 + strspn(end + 1, " ")))
        end = strchrnul(end + 1, ',');
    return end;
}

coulomb_status directory_list(directory *self, const char *endpoints, fault *why) {
    self->places = 0;
    self->must_be_own = false;
    for (const char *rest = endpoints;; rest += 1 + strspn(rest + 1, " ")) {
        const char *first = rest;
        rest = end_of_first(first);
        TRY(add_place(self, "", first, (int)(rest - first), why));
        if (self->place[self->places - 1].kind >= ENDPOINT_PRIVATE && (*rest || self->places > 1))
            return FAIL(why, COULOMB_E_INVALID, "'%s' cannot be one of several endpoints",
                        self->place[self->places - 1].text);
        if (!*rest)
            return COULOMB_OK;
    }
}

coulomb_status directory_list_users(directory *self, fault *why) {
    self->places = 1;
    self->must_be_own = true;
    return endpoint_of_user(self->place, why);
}

coulomb_status directory_list_machines(directory *self, fault *why) {
    glob_t found;
    self->places = 0;
    self->must_be_own = false;
    if (glob(MACHINE_SOCKETS, 0, NULL, &found) != 0)
        return FAIL(why, COULOMB_E_NO_SERVER, "there is no socket %s", MACHINE_SOCKETS);
    coulomb_status status = COULOMB_OK;
    for (size_t i = 0; i < found.gl_pathc && status == COULOMB_OK; i++)
        status = add_place(self, "unix:", found.gl_pathv[i], ENDPOINT_BYTES, why);
    globfree(&found);
    return status;
}

/* The only one, or the one named HOST:PORT, or else HOST. */
static const named_key *key_for(const endpoint *place, const key_list *known) {
    const char *address = endpoint_host_and_port(place);
    const size_t lengths[] = {strlen(address), (size_t)(strrchr(address, ':') - address)};
    for (int n = 0; n < 2; n++)
        for (size_t i = 0; i < known->count; i++)
            if (known->count == 1 || (strlen(known->entry[i].name) == lengths[n] &&
                                      memcmp(known->entry[i].name, address, lengths[n]) == 0))
                return &known->entry[i];
    return NULL;
}

static coulomb_status read_keys(const directory *self, const endpoint *place, link_keys *out,
                                fault *why) {
    if (!self->key_path || !self->server_keys_path)
        return FAIL(why, COULOMB_E_INVALID,
                    "%.250s needs both the client's secret key and the daemon's public one",
                    place->text);
    key_list known;
    TRY(key_file_read_secret(self->key_path, out->secret, why));
    TRY(key_file_read_public(self->server_keys_path, &known, why));
    const named_key *found = key_for(place, &known);
    const bool is_found = found != NULL;
    if (found)
        memcpy(out->server, found->text, sizeof out->server);
    key_list_free(&known);
    return is_found ? COULOMB_OK
                    : FAIL(why, COULOMB_E_INVALID, "%.200s has no key named for the host of %.100s",
                           self->server_keys_path, place->text);
}

coulomb_status directory_open_link(const directory *self, int index, link_end **out, fault *why) {
    const endpoint *place = &self->place[index];
    if (place->kind == ENDPOINT_PRIVATE)
        return link_open_private(self->backend, self->private_listen.text, out, why);
    if (place->kind == ENDPOINT_UNIX)
        return link_open_local(place, self->must_be_own, out, why);
    link_keys keys;
    const bool has_keys = place->kind == ENDPOINT_TCP && (self->key_path || self->server_keys_path);
    if (has_keys)
        TRY(read_keys(self, place, &keys, why));
    return link_open_zeromq(place, has_keys ? &keys : NULL, out, why);
}
