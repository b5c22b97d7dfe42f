#include "tests/support/keys.h"

#include <stdio.h>
#include <string.h>

enum { NAME_BYTES = 64 };

static const char *file_of(const char *name, const char *suffix, char path[NAME_BYTES]) {
    snprintf(path, NAME_BYTES, "%s.%s", name, suffix);
    return path;
}

void make_keys(const char *name) {
    char secret[NAME_BYTES], public[NAME_BYTES];
    unlink(file_of(name, "key", secret));
    unlink(file_of(name, "pub", public));
    assert_ok(coulomb_make_keys(secret, public, name));
}

void make_usual_keys(void) {
    for (const char *const *name = WORDS("daemon", "alice", "bob", "stranger"); *name; name++)
        make_keys(*name);
    join_keys("allowed", WORDS("alice", "bob"));
}

void join_keys(const char *path, const char *const *names) {
    char text[1024] = "", public[NAME_BYTES];
    for (; *names; names++)
        strncat(text, read_file(file_of(*names, "pub", public)), sizeof text - strlen(text) - 1);
    write_file(path, text);
}

const char *logged_tcp_endpoint(void) {
    static char endpoint[NAME_BYTES];
    assert_int_equal(sscanf(last_logged("listening at tcp://"), "listening at %63[^,]", endpoint),
                     1);
    return endpoint;
}

coulomb_status try_connect_as(const char *user, const char *endpoint, coulomb_connection **out) {
    char secret[NAME_BYTES];
    return coulomb_connect(CONNECT(.endpoint = endpoint, .key_file = file_of(user, "key", secret),
                                   .server_key_file = "daemon.pub"),
                           out);
}

coulomb_connection *connect_as(const char *user, const char *endpoint) {
    coulomb_connection *connection = NULL;
    assert_ok(try_connect_as(user, endpoint, &connection));
    return connection;
}
