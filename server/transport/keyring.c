#include "server/transport/keyring.h"

#include "server/admin/counters.h"
#include "server/admin/log.h"
#include "server/transport/listeners.h"

#include <string.h>
#include <zmq.h>

static const endpoint *first_on_tcp(const fixed_config *settings) {
    for (int i = 0; listeners_at(i); i++)
        if (listeners_at(i)->place.kind == ENDPOINT_TCP)
            return &listeners_at(i)->place;
    for (int i = 0; i < settings->listeners; i++)
        if (settings->listen[i].kind == ENDPOINT_TCP)
            return &settings->listen[i];
    return NULL;
}

coulomb_status keyring_read(const config *settings, keyring *out, fault *why) {
    *out = (keyring){0};
    const endpoint *remote = first_on_tcp(&settings->fixed);
    if (remote && settings->fixed.tcp_auth == TCP_AUTH_CURVE &&
        !(*settings->secret_key && *settings->allowed_keys))
        return FAIL(why, COULOMB_E_INVALID,
                    "%.200s needs secret-key and allowed-keys (see coulomb keygen), or tcp-auth "
                    "none to serve anyone in clear text",
                    remote->text);
    if (*settings->secret_key)
        TRY(key_file_read_secret(settings->secret_key, out->secret, why));
    return *settings->allowed_keys
               ? key_file_read_public(settings->allowed_keys, &out->allowed, why)
               : COULOMB_OK;
}

const char *keyring_name_of(const keyring *keys, const char *text) {
    for (size_t i = 0; text && i < keys->allowed.count; i++)
        if (strcmp(keys->allowed.entry[i].text, text) == 0)
            return keys->allowed.entry[i].name;
    return NULL;
}

enum { VERSION, SEQUENCE, DOMAIN, ADDRESS, ROUTING_ID, MECHANISM, KEY, PARTS };

bool keyring_answer(const keyring *keys, void *handler_socket) {
    char part[PARTS + 1][64] = {{0}}, text[KEY_TEXT_BYTES] = "";
    int count = 0;
    for (int more = 1; more; count++) {
        if (zmq_recv(handler_socket, part[count < PARTS ? count : PARTS], sizeof *part - 1,
                     ZMQ_DONTWAIT) < 0)
            return false;
        zmq_getsockopt(handler_socket, ZMQ_RCVMORE, &more, &(size_t){sizeof more});
    }
    if (count == PARTS && strcmp(part[MECHANISM], "CURVE") == 0)
        zmq_z85_encode(text, (const uint8_t *)part[KEY], KEY_BYTES);
    const bool is_allowed = keyring_name_of(keys, text) != NULL;
    if (!is_allowed) {
        the_counters.refused_keys++;
        log_sparingly(LOG_WARNING, "refused the key %s from %s", text, part[ADDRESS]);
    }
    /* The key comes back with each of the peer's messages, as its User-Id. */
    const char *reply[] = {"1.0", part[SEQUENCE], is_allowed ? "200" : "400", "", text, ""};
    for (size_t i = 0, last = sizeof reply / sizeof *reply - 1; i <= last; i++)
        zmq_send(handler_socket, reply[i], strlen(reply[i]), i < last ? ZMQ_SNDMORE : 0);
    return true;
}
