/* Finds a daemon, greets it, and answers questions about it. */
#include "client/lib/handles.h"
#include "protocol/clock.h"
#include "protocol/schema.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double default_timeout = 600;
static const double hello_timeout = 5;

static coulomb_status check_timeout(double seconds, fault *why) {
    return seconds > 0
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID, "the timeout must be positive, not %g", seconds);
}

static coulomb_status open_link(coulomb_connection *self, const char *text, int32_t backend,
                                fault *why) {
    TRY(endpoint_parse(text, &self->place, why));
    if (self->place.kind == ENDPOINT_PRIVATE)
        return link_open_private(backend, &self->link, why);
    if (self->place.kind == ENDPOINT_UNIX)
        return link_open_local(&self->place, false, &self->link, why);
    return link_open_zeromq(&self->place, &self->link, why);
}

static coulomb_status find_daemon(coulomb_connection *self, const coulomb_connect_options *options,
                                  fault *why) {
    const char *named = options->endpoint ? options->endpoint : getenv("COULOMB_SERVER");
    if (options->endpoint || (named && *named))
        return open_link(self, named, options->backend, why);

    fault user, machine;
    if ((endpoint_of_user(&self->place, &user) == COULOMB_OK &&
         link_open_local(&self->place, true, &self->link, &user) == COULOMB_OK) ||
        open_link(self, MACHINE_ENDPOINT, options->backend, &machine) == COULOMB_OK)
        return COULOMB_OK;
    if (options->flags & COULOMB_CONNECT_OR_START)
        return open_link(self, "private", options->backend, why);
    return FAIL(why, COULOMB_E_NO_SERVER, "%.190s; %.180s", user.text, machine.text);
}

static coulomb_status greet(coulomb_connection *self, int32_t backend, fault *why) {
    /* A private daemon has yet to start, and a GPU can take long to. */
    const bool is_patient = self->place.kind == ENDPOINT_PRIVATE || self->timeout < hello_timeout;
    message reply, hello = {.type = MESSAGE_HELLO,
                            .protocol = PROTOCOL_VERSION,
                            .region = self->link->can_share ? REGION_VERSION : 0};
    const double deadline = clock_seconds() + (is_patient ? self->timeout : hello_timeout);
    const coulomb_status status = connection_call(self, &hello, &reply, NULL, deadline, why);
    if (status == COULOMB_E_TIMEOUT || status == COULOMB_E_DISCONNECTED ||
        status == COULOMB_E_PROTOCOL)
        return FAIL(why, COULOMB_E_NO_SERVER, "no daemon answers at %s: %s", self->place.text,
                    status == COULOMB_E_TIMEOUT    ? "the hello timed out"
                    : status == COULOMB_E_PROTOCOL ? "something else is listening there"
                                                   : "the connection was refused or closed");
    TRY(status);
    if (reply.protocol != PROTOCOL_VERSION)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the daemon speaks protocol version %d, not %d",
                    reply.protocol, PROTOCOL_VERSION);
    if (backend != COULOMB_BACKEND_AUTO && reply.server.backend != backend)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the daemon at %s has the %s back end, not %s",
                    self->place.text, word_name(backend_words, reply.server.backend),
                    word_name(backend_words, backend));
    self->server = reply.server;
    self->shares_regions = self->link->can_share && reply.region == REGION_VERSION;
    self->shares_with_gpu = self->shares_regions && reply.server.backend == COULOMB_BACKEND_CUDA;
    return COULOMB_OK;
}

coulomb_status coulomb_connect(const coulomb_connect_options *options, coulomb_connection **out) {
    REQUIRE(out);
    *out = NULL;
    fault *why = last_fault();
    coulomb_connect_options given;
    TRY(struct_import(options, &given, sizeof given, "coulomb_connect_options", why));
    if (given.timeout != 0)
        TRY(check_timeout(given.timeout, why));
    if (!word_name(backend_words, given.backend) || (given.flags & ~COULOMB_CONNECT_OR_START))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "backend %d with flags %#x is not supported",
                    given.backend, given.flags);

    coulomb_connection *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->process = this_process();
    self->timeout = given.timeout != 0 ? given.timeout : default_timeout;
    self->server.max_message_bytes = MAX_HEADER_BYTES;
    coulomb_status status = find_daemon(self, &given, why);
    if (status == COULOMB_OK)
        status = greet(self, given.backend, why);
    if (status == COULOMB_OK)
        *out = self;
    else
        coulomb_disconnect(self);
    return status;
}

void coulomb_disconnect(coulomb_connection *connection) {
    if (!connection)
        return;
    while (connection->systems)
        system_free(connection->systems);
    if (connection->link) /* getpid also knows of a child that was made without fork */
        connection->link->close(connection->link, connection->process != getpid());
    batch_region_unmap(&connection->batch_memory);
    free(connection->report);
    free(connection);
}

coulomb_status coulomb_set_timeout(coulomb_connection *connection, double seconds) {
    REQUIRE(connection);
    TRY(check_timeout(seconds, last_fault()));
    connection->timeout = seconds;
    return COULOMB_OK;
}

const char *coulomb_endpoint(const coulomb_connection *connection) {
    return connection ? connection->place.text : "";
}

coulomb_status coulomb_get_server_info(const coulomb_connection *connection,
                                       coulomb_server_info *info) {
    REQUIRE(connection);
    REQUIRE(info);
    return struct_export(&connection->server, sizeof connection->server, info,
                         "coulomb_server_info", last_fault());
}

coulomb_status coulomb_get_report(coulomb_connection *connection, const char **json) {
    REQUIRE(connection);
    REQUIRE(json);
    fault *why = last_fault();
    message reply;
    TRY(connection_check(connection, why));
    TRY(connection_call(connection, &(message){.type = MESSAGE_STATUS}, &reply, NULL,
                        connection_deadline(connection), why));
    const span report = reply.array[ARRAY_REPORT];
    if (!report.data)
        return FAIL(why, COULOMB_E_PROTOCOL, "the reply holds no report");
    free(connection->report);
    *json = connection->report = strndup(report.data, report.size);
    return *json ? COULOMB_OK : FAIL_MEMORY(why);
}
