/* Finds a daemon, and answers questions about it. */
#include "client/lib/activation.h"
#include "client/lib/recovery.h"
#include "protocol/model/schema.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double default_timeout = 600;

/* A daemon listens before it starts its GPU, which can take seconds. */
static const double hello_seconds = 15;

/* A daemon hangs up on a ZeroMQ client that is stopped in the middle of its handshake. So a try
 * that has failed across a stop of this length is repeated. */
static const double long_stop_seconds = 1;

static coulomb_status check_timeout(double seconds, fault *why) {
    return seconds > 0
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID, "the timeout must be positive, not %g", seconds);
}

time_limit connection_patience(coulomb_connection *connection) {
    const bool is_private = connection->book.place->kind == ENDPOINT_PRIVATE;
    return time_limit_in(&connection->clock, is_private ? default_timeout : hello_seconds);
}

/* Takes the outcome of listing the places. */
static coulomb_status try_places(coulomb_connection *self, coulomb_status listed,
                                 time_limit deadline, fault *why) {
    TRY(listed);
    const time_limit never = time_limit_in(&self->clock, INFINITY);
    for (;;) {
        const dial_patience patience = {
            .running = time_limit_sooner(connection_patience(self), deadline),
            .starting =
                time_limit_sooner(time_limit_in(&self->clock, ACTIVATION_SECONDS), deadline)};
        const double left_out = self->clock.left_out;
        const coulomb_status status =
            dial(&self->redial, &self->book, ANY_PLACE, patience, never, &self->daemon, why);
        if (status != COULOMB_E_NO_SERVER || time_is_up(deadline) ||
            self->clock.left_out - left_out < long_stop_seconds)
            return status;
    }
}

static bool is_absence(coulomb_status status) {
    return status == COULOMB_E_NO_SERVER || status == COULOMB_E_DENIED;
}

static coulomb_status find_daemon(coulomb_connection *self, const coulomb_connect_options *options,
                                  fault *why) {
    directory *book = &self->book;
    const time_limit deadline = connection_deadline(self);
    const char *named = options->endpoint ? options->endpoint : getenv("COULOMB_SERVER");
    TRY(directory_init(book, options, why));
    if (options->endpoint || (named && *named))
        return try_places(self, directory_list(book, named, why), deadline, why);

    fault user, machine, *latest = &user;
    coulomb_status status = directory_list_users(book, &user);
    if (status == COULOMB_OK)
        status = try_places(self, status, deadline, &user);
    else /* its path is too long for a socket */
        status = COULOMB_E_NO_SERVER;
    if (is_absence(status)) {
        latest = &machine;
        status = try_places(self, directory_list_machines(book, &machine), deadline, &machine);
    }
    if (is_absence(status) && (options->flags & COULOMB_CONNECT_OR_START))
        return try_places(self, directory_list(book, "private", why), deadline, why);
    if (is_absence(status))
        return FAIL(why, status, "%.190s; %.180s", user.text, machine.text);
    if (status != COULOMB_OK)
        *why = *latest;
    return status;
}

coulomb_status coulomb_connect(const coulomb_connect_options *options, coulomb_connection **out) {
    REQUIRE(out);
    *out = NULL;
    fault *why = last_fault();
    coulomb_connect_options given;
    TRY(struct_import(options, &given, sizeof given, "coulomb_connect_options", why));
    if (given.timeout != 0)
        TRY(check_timeout(given.timeout, why));
    if (!word_name(backend_words, given.backend) ||
        (given.flags & ~(COULOMB_CONNECT_OR_START | COULOMB_CONNECT_NO_RECOVERY)))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "backend %d with flags %#x is not supported",
                    given.backend, given.flags);

    coulomb_connection *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->process = this_process();
    self->timeout = given.timeout != 0 ? given.timeout : default_timeout;
    self->recovers = !(given.flags & COULOMB_CONNECT_NO_RECOVERY);
    self->generation = self->last_request_id = 1;
    const coulomb_status status = find_daemon(self, &given, why);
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
    /* getpid also knows of a child that was made without fork. */
    const bool is_forked = connection->process != getpid();
    if (connection->daemon.link)
        connection->daemon.link->close(connection->daemon.link, is_forked);
    dial_end(&connection->redial, is_forked);
    directory_free(&connection->book);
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
    if (!connection)
        return "";
    const endpoint *place = &connection->book.place[connection->daemon.place];
    const char *side_door = connection->book.private_listen.text;
    return place->kind == ENDPOINT_PRIVATE && *side_door ? side_door : place->text;
}

coulomb_status coulomb_get_server_info(const coulomb_connection *connection,
                                       coulomb_server_info *info) {
    REQUIRE(connection);
    REQUIRE(info);
    return struct_export(&connection->daemon.server, sizeof connection->daemon.server, info,
                         "coulomb_server_info", last_fault());
}

static coulomb_status fetch_report(coulomb_connection *connection, void *request,
                                   time_limit deadline, fault *why) {
    message reply;
    TRY(connection_call(connection, request, &reply, NULL, deadline, why));
    const span report = reply.array[ARRAY_REPORT];
    if (!report.data)
        return FAIL(why, COULOMB_E_PROTOCOL, "the reply holds no report");
    free(connection->report);
    connection->report = strndup(report.data, report.size);
    return connection->report ? COULOMB_OK : FAIL_MEMORY(why);
}

coulomb_status coulomb_get_report(coulomb_connection *connection, const char **json) {
    REQUIRE(connection);
    REQUIRE(json);
    TRY(recovery_call(connection, fetch_report, &(message){.type = MESSAGE_STATUS}, last_fault()));
    *json = connection->report;
    return COULOMB_OK;
}

coulomb_status coulomb_request_timings(coulomb_connection *connection) {
    REQUIRE(connection);
    return recovery_call(connection, fetch_report,
                         &(message){.type = MESSAGE_STATUS, .timings = true}, last_fault());
}

coulomb_status coulomb_make_keys(const char *secret_path, const char *public_path,
                                 const char *name) {
    REQUIRE(secret_path);
    REQUIRE(public_path);
    REQUIRE(name);
    return key_files_make(secret_path, public_path, name, last_fault());
}
