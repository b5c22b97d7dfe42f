/* The keys that guard tcp:// endpoints. Front thread only. */
#ifndef SERVER_TRANSPORT_KEYRING_H
#define SERVER_TRANSPORT_KEYRING_H

#include "protocol/wire/key_file.h"
#include "server/admin/config.h"

typedef struct keyring {
    char secret[KEY_TEXT_BYTES]; /* empty if none is set */
    key_list allowed;
} keyring;

/* Reads the files that the settings name, and insists on both if a tcp:// endpoint needs them. On
 * failure *out is empty. */
coulomb_status keyring_read(const config *settings, keyring *out, fault *why);

/* The name under which a public key is allowed, or NULL. */
const char *keyring_name_of(const keyring *keys, const char *text);

/* Answers one of ZeroMQ's questions on whom to admit (its RFC 27). False if there is none. */
bool keyring_answer(const keyring *keys, void *handler_socket);

#endif
