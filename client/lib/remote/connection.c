/* Finds a daemon, and answers questions about it. */
#include "client/lib/remote/activation.h"
#include "client/lib/remote/recovery.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A daemon listens before it starts its GPU, which can take seconds. */
static const double hello_seconds = 15;

/* A daemon hangs up on a ZeroMQ client that is stopped in the middle of its handshake. So a try
 * that has failed across a stop of this length is repeated. */
static const double long_stop_seconds = 1;

time_limit connection_patience(coulomb_connection *connection) {
    const bool is_private = connection->remote.book.place->kind == ENDPOINT_PRIVATE;
    return time_limit_in(&connection->clock, is_private ? DEFAULT_TIMEOUT : hello_seconds);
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
        const coulomb_status status = dial(&self->remote.redial, &self->remote.book, ANY_PLACE,
                                           patience, never, &self->remote.daemon, why);
        if (status != COULOMB_E_NO_SERVER || time_is_up(deadline) ||
            self->clock.left_out - left_out < long_stop_seconds)
            return status;
    }
}

static bool is_absence(coulomb_status status) {
    return status == COULOMB_E_NO_SERVER || status == COULOMB_E_DENIED;
}

static coulomb_status find_daemon(coulomb_connection *self, const coulomb_connect_options *options,
                                  const char *endpoints, fault *why) {
    directory *book = &self->remote.book;
    const time_limit deadline = connection_deadline(self);
    TRY(directory_init(book, options, why));
    if (endpoints)
        return try_places(self, directory_list(book, endpoints, why), deadline, why);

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

void remote_note_daemon(coulomb_connection *connection) {
    const contact *daemon = &connection->remote.daemon;
    const endpoint *place = &connection->remote.book.place[daemon->place];
    const char *side_door = connection->remote.book.private_listen.text;
    connection->endpoint = place->kind == ENDPOINT_PRIVATE && *side_door ? side_door : place->text;
    connection->server = daemon->server;
    connection->meets_gpu = daemon->shares_with_gpu;
}

static coulomb_status check(const coulomb_connection *connection, fault *why) {
    if (connection->remote.recovers || !connection_is_lost(connection))
        return COULOMB_OK;
    *why = connection->remote.lost;
    return why->status;
}

static void close_connection(coulomb_connection *connection, bool is_forked) {
    if (connection->remote.daemon.link)
        connection->remote.daemon.link->close(connection->remote.daemon.link, is_forked);
    dial_end(&connection->remote.redial, is_forked);
    directory_free(&connection->remote.book);
    batch_region_unmap(&connection->batch_memory);
}

static coulomb_status ask_for_report(coulomb_connection *connection, void *request,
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

static coulomb_status fetch_report(coulomb_connection *connection, bool asks_for_timings,
                                   fault *why) {
    return recovery_call(connection, ask_for_report,
                         &(message){.type = MESSAGE_STATUS, .timings = asks_for_timings}, why);
}

coulomb_status remote_open(coulomb_connection *connection, const coulomb_connect_options *options,
                           const char *endpoints, fault *why) {
    static const driver calls = {
        .check = check,
        .close = close_connection,
        .fetch_report = fetch_report,
        .evaluate_batch = remote_evaluate_batch,
        .add = remote_add,
        .remove = remote_remove,
        .set_parameters = remote_set_parameters,
        .choose_route = remote_choose_route,
        .note_stored = remote_note_stored,
        .submit = remote_submit,
        .await = remote_await,
    };
    connection->calls = &calls;
    connection->remote.recovers = !(options->flags & COULOMB_CONNECT_NO_RECOVERY);
    connection->remote.generation = connection->remote.last_request_id = 1;
    TRY(find_daemon(connection, options, endpoints, why));
    remote_note_daemon(connection);
    return COULOMB_OK;
}
