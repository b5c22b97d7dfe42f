/* The daemon's settings, from configuration files and then from flags of the same names. */
#ifndef SERVER_ADMIN_CONFIG_H
#define SERVER_ADMIN_CONFIG_H

#include "protocol/wire/endpoint.h"

#include <limits.h>
#include <stdbool.h>

enum { MAX_LISTENERS = 16 };

/* What clients hold, and can be limited in. */
typedef enum resource {
    RESOURCE_CLIENTS,
    RESOURCE_SYSTEMS,
    RESOURCE_DEVICE_MEMORY,
    RESOURCE_PINNED_MEMORY,
    RESOURCES,
} resource;

/* Of all users together, and of each. */
typedef enum scope { SCOPE_DAEMON, SCOPE_USER, SCOPES } scope;

enum { TCP_AUTH_CURVE, TCP_AUTH_NONE };

/* What only a restart changes. It has no padding, so that it can be compared. */
typedef struct fixed_config {
    endpoint listen[MAX_LISTENERS];
    int32_t listeners, backend, device, socket_mode, tcp_auth;
    char socket_group[64], metrics[ENDPOINT_BYTES];
} fixed_config;

typedef struct config {
    fixed_config fixed;
    char secret_key[PATH_MAX], allowed_keys[PATH_MAX];
    int32_t log_level;
    double stall_seconds;
    uint64_t max_atoms, max_message_bytes;
    uint64_t most[SCOPES][RESOURCES]; /* 0 leaves it to the machine */

    int32_t private_fd; /* the socket to a private daemon's only client, or 0 */
    bool is_check;      /* the settings and keys are only to be read */
    bool is_finished;   /* --help or --version has been answered */
} config;

coulomb_status config_load(int argc, char **argv, config *out, fault *why);

/* The setting that limits it. */
const char *config_limit_name(scope extent, resource what);

#endif
