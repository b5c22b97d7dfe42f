/* The daemon's files. Each input is read as a configuration, as public keys and as a secret key. */
#include "protocol/model/bounds.h"
#include "protocol/model/schema.h"
#include "protocol/wire/key_file.h"
#include "server/admin/config.h"
#include "tests/fuzz/faults.h"

#include <string.h>
#include <syslog.h>
#include <zmq.h>

#define IS_TERMINATED(text) (memchr(text, '\0', sizeof(text)) != NULL)

static void check_fixed(const fixed_config *got) {
    REQUIRE(got->listeners >= 0 && got->listeners <= MAX_LISTENERS);
    for (const endpoint *place = got->listen; place < got->listen + got->listeners; place++) {
        endpoint again;
        REQUIRE(IS_TERMINATED(place->text) && IS_TERMINATED(place->path));
        REQUIRE(PASSES(endpoint_parse(place->text, &again, &why)));
        REQUIRE(again.kind == place->kind && again.kind < ENDPOINT_PRIVATE);
        REQUIRE(place->kind == ENDPOINT_TCP ? strchr(endpoint_host_and_port(place), ':') != NULL
                                            : *endpoint_address(place).sun_path != '\0');
    }
    REQUIRE(word_name(backend_words, got->backend) && got->device >= 0);
    REQUIRE(got->socket_mode == 0600 || got->socket_mode == 0660 || got->socket_mode == 0666);
    REQUIRE(got->tcp_auth == TCP_AUTH_CURVE || got->tcp_auth == TCP_AUTH_NONE);
    REQUIRE(IS_TERMINATED(got->socket_group) && IS_TERMINATED(got->metrics));
}

static void check_config(const config *got) {
    check_fixed(&got->fixed);
    REQUIRE(IS_TERMINATED(got->secret_key) && IS_TERMINATED(got->allowed_keys));
    REQUIRE(got->log_level >= LOG_ERR && got->log_level <= LOG_DEBUG);
    REQUIRE(got->stall_seconds > 0 && got->stall_seconds < 1e9);
    REQUIRE(got->max_atoms >= 1 && got->max_atoms <= MAX_ATOMS);
    REQUIRE(got->max_message_bytes >= MAX_HEADER_BYTES &&
            got->max_message_bytes <= MAX_MESSAGE_BYTES);
    REQUIRE(got->most[SCOPE_DAEMON][RESOURCE_CLIENTS] && got->most[SCOPE_DAEMON][RESOURCE_SYSTEMS]);
    for (scope extent = 0; extent < SCOPES; extent++)
        for (resource what = 0; what < RESOURCES; what++)
            REQUIRE(got->most[extent][what] <= INT64_MAX && *config_limit_name(extent, what));
    REQUIRE(!got->private_fd && !got->is_check && !got->is_finished);
}

/* A reload compares the fixed settings as bytes, so reading a file again must not change them. */
static void read_as_config(const char *path) {
    static config once, twice;
    char *arguments[] = {"coulombd", "--config", (char *)path, "--config", (char *)path, NULL};
    if (!PASSES(config_load(3, arguments, &once, &why)))
        return;
    check_config(&once);
    REQUIRE(PASSES(config_load(5, arguments, &twice, &why)));
    REQUIRE(memcmp(&once.fixed, &twice.fixed, sizeof once.fixed) == 0);
}

/* The daemon looks a peer's key up by its text, so there must be only one way to spell it. */
static void check_key(const char text[KEY_TEXT_BYTES]) {
    uint8_t bytes[KEY_BYTES];
    char again[KEY_TEXT_BYTES];
    REQUIRE(strnlen(text, KEY_TEXT_BYTES) == KEY_TEXT_BYTES - 1 && zmq_z85_decode(bytes, text));
    REQUIRE(zmq_z85_encode(again, bytes, sizeof bytes) && strcmp(again, text) == 0);
}

static void check_no_secret_is_quoted(const uint8_t *data, size_t size) {
    static const char label[] = "coulomb-secret ";
    const size_t length = KEY_TEXT_BYTES - 1;
    const char *found = memmem(data, size, label, strlen(label));
    if (!found || found + strlen(label) + length > (const char *)data + size)
        return;
    const char *secret = found + strlen(label);
    REQUIRE(memchr(secret, ' ', length) || !memmem(why.text, strlen(why.text), secret, length));
}

static void check_public_keys(const key_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        const named_key *key = &list->entry[i];
        check_key(key->text);
        REQUIRE(IS_TERMINATED(key->name) && *key->name);
        for (const char *c = key->name; *c; c++)
            REQUIRE(*c >= ' ' && *c <= '~');
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = file_holding(data, size);
    read_as_config(path);

    key_list list;
    REQUIRE(PASSES(key_file_read_public(path, &list, &why)) || (!list.count && !list.entry));
    check_no_secret_is_quoted(data, size);
    check_public_keys(&list);
    key_list_free(&list);

    char secret[KEY_TEXT_BYTES];
    if (PASSES(key_file_read_secret(path, secret, &why)))
        check_key(secret);
    check_no_secret_is_quoted(data, size);
    return 0;
}
