/* The daemon's settings, from a configuration file and then from flags of the same names. */
#ifndef SERVER_CONFIG_H
#define SERVER_CONFIG_H

#include "protocol/endpoint.h"

#include <stdbool.h>

enum { MAX_LISTENERS = 16 };

typedef struct config {
    endpoint listen[MAX_LISTENERS];
    int listeners;
    int32_t backend, device, max_atoms;
    int32_t socket_mode;
    int32_t private_fd; /* the socket to a private daemon's only client, or 0 */
    bool is_finished;   /* --help or --version has been answered */
} config;

coulomb_status config_load(int argc, char **argv, config *out, fault *why);

#endif
