/* Daemons on tcp://, and clients with keys. The files are in the working directory. */
#ifndef TESTS_KEYS_H
#define TESTS_KEYS_H

#include "tests/support/harness.h"

/* The flags for the keys that make_usual_keys writes. */
#define ON_TCP                                                                                     \
    "--listen", "tcp://127.0.0.1:*", "--secret-key", "daemon.key", "--allowed-keys", "allowed"

/* Writes NAME.key and NAME.pub anew. */
void make_keys(const char *name);

/* For daemon, alice, bob and stranger; alice and bob are allowed. */
void make_usual_keys(void);

/* Joins these users' public keys into a file. The names end with NULL. */
void join_keys(const char *path, const char *const *names);

/* The latest that the log names. Lasts until the next call. */
const char *logged_tcp_endpoint(void);

/* With that user's secret key, and daemon.pub. */
coulomb_status try_connect_as(const char *user, const char *endpoint, coulomb_connection **out);
coulomb_connection *connect_as(const char *user, const char *endpoint);

#endif
