/* Where a connection may find a daemon, and what it asks of one. */
#ifndef CLIENT_REMOTE_DIRECTORY_H
#define CLIENT_REMOTE_DIRECTORY_H

#include "client/lib/api.h"
#include "client/lib/remote/link.h"

enum { MAX_ENDPOINTS = 64 };

typedef struct directory {
    endpoint place[MAX_ENDPOINTS];
    int places;
    int refusals[MAX_ENDPOINTS]; /* to restore a system, since one last was */
    bool must_be_own;            /* the user's socket may lie where anyone can put one */
    int32_t backend;
    endpoint private_listen;           /* its text is empty if there is none */
    char *key_path, *server_keys_path; /* absolute, or NULL */
} directory;

/* Takes the back end and the key files, and no place yet. Call directory_free whatever the outcome.
 */
coulomb_status directory_init(directory *out, const coulomb_connect_options *options, fault *why);
void directory_free(directory *self);

/* Each replaces the places. */
coulomb_status directory_list(directory *self, const char *endpoints, fault *why);
coulomb_status directory_list_users(directory *self, fault *why);
coulomb_status directory_list_machines(directory *self, fault *why);

/* Reads the keys anew, so that a reconnection finds those that have been replaced. */
coulomb_status directory_open_link(const directory *self, int index, link_end **out, fault *why);

#endif
