/* Sends requests and sorts their replies, which may come in any order. */
#include "client/lib/handles.h"
#include "protocol/clock.h"
#include "protocol/validate.h"

#include <string.h>
#include <unistd.h>

coulomb_status connection_check(const coulomb_connection *connection, fault *why) {
    if (connection->process != this_process())
        return FAIL(why, COULOMB_E_STATE, "a forked process must open a connection of its own");
    if (connection->lost.status != COULOMB_OK)
        *why = connection->lost;
    return connection->lost.status;
}

double connection_deadline(const coulomb_connection *connection) {
    return clock_seconds() + connection->timeout;
}

static coulomb_status note_loss(coulomb_connection *connection, coulomb_status status,
                                const fault *why) {
    if (status != COULOMB_OK && status != COULOMB_E_TIMEOUT)
        connection->lost = *why;
    return status;
}

coulomb_status connection_send(coulomb_connection *connection, message *request, double deadline,
                               fault *why) {
    encoded_message encoded;
    encoded.parts.count = 0;
    if (request) {
        request->id = ++connection->last_request_id;
        request_encode(request, &encoded);
    }
    const size_t bytes = frames_bytes(&encoded.parts);
    /* ZeroMQ would drop the connection without a word. */
    if (bytes > connection->server.max_message_bytes)
        return FAIL(why, COULOMB_E_LIMIT, "a message of %zu bytes is past the limit of %zu", bytes,
                    (size_t)connection->server.max_message_bytes);
    link_end *link = connection->link;
    return note_loss(connection, link->send(link, &encoded.parts, deadline, why), why);
}

static coulomb_status check_step_reply(const coulomb_system *system, const message *reply,
                                       fault *why) {
    if (reply->type == MESSAGE_ERROR) {
        *why = reply->error;
        return why->status;
    }
    const span *array = reply->array;
    const uint64_t probes = system->step.probe_count;
    if (!array[ARRAY_FORCES].data || (system->step.potentials && !array[ARRAY_POTENTIALS].data) ||
        (probes && !(array[ARRAY_PROBE_FIELDS].data && array[ARRAY_PROBE_POTENTIALS].data)))
        return FAIL(why, COULOMB_E_PROTOCOL, "the reply to a step lacks an array");
    return validate_array_sizes(reply, &system->memory.shape, probes, why);
}

static void store_array(void *place, span array) {
    if (array.size)
        memcpy(place, array.data, array.size);
}

static void store_step_reply(coulomb_system *system, const message *reply) {
    region_header *header = system->memory.header;
    fault failure;
    const bool succeeded = check_step_reply(system, reply, &failure) == COULOMB_OK;
    if (succeeded) {
        store_array(system->memory.forces, reply->array[ARRAY_FORCES]);
        store_array(system->memory.potentials, reply->array[ARRAY_POTENTIALS]);
        store_array(system->memory.probe_fields, reply->array[ARRAY_PROBE_FIELDS]);
        store_array(system->memory.probe_potentials, reply->array[ARRAY_PROBE_POTENTIALS]);
        header->result = reply->result;
        header->notes = reply->result.notes;
        header->plan = reply->plan;
    }
    region_finish(header, system->ticket, succeeded ? NULL : &failure);
}

static void file_reply(coulomb_connection *connection, const message *reply) {
    for (coulomb_system *system = connection->systems; system; system = system->next)
        if (system->is_in_flight && system->request_id == reply->id)
            store_step_reply(system, reply);
    if (reply->id == connection->overdue_batch_id)
        connection->overdue_batch_id = 0;
    if (reply->type == MESSAGE_CREATE) { /* its call has timed out, so nobody holds it */
        fault ignored;
        connection_send(connection, &(message){.type = MESSAGE_DESTROY, .system = reply->system}, 0,
                        &ignored);
    }
}

static coulomb_status receive(coulomb_connection *connection, message *reply, int *fd,
                              double deadline, fault *why) {
    frames parts;
    link_end *link = connection->link;
    *fd = -1;
    coulomb_status status = link->receive(link, &parts, fd, deadline, why);
    if (status == COULOMB_OK)
        status = reply_decode(&parts, reply, why);
    if (status == COULOMB_OK && reply->type == MESSAGE_ERROR && reply->id == 0) {
        *why = reply->error; /* it concerns the whole connection */
        status = why->status;
    }
    return note_loss(connection, status, why);
}

coulomb_status connection_pump(coulomb_connection *connection, double deadline, fault *why) {
    message reply;
    int fd;
    const coulomb_status status = receive(connection, &reply, &fd, deadline, why);
    if (fd >= 0)
        close(fd);
    if (status == COULOMB_OK)
        file_reply(connection, &reply);
    return status;
}

void connection_ring(coulomb_connection *connection) {
    fault ignored;
    connection_send(connection, NULL, connection_deadline(connection), &ignored);
}

coulomb_status connection_call(coulomb_connection *connection, message *request, message *reply,
                               int *fd, double deadline, fault *why) {
    TRY(connection_send(connection, request, deadline, why));
    return connection_await(connection, request, reply, fd, deadline, why);
}

coulomb_status connection_await(coulomb_connection *connection, const message *request,
                                message *reply, int *fd, double deadline, fault *why) {
    for (;;) {
        int passed;
        const coulomb_status status = receive(connection, reply, &passed, deadline, why);
        const bool is_ours = status == COULOMB_OK && reply->id == request->id;
        const bool is_answer = is_ours && reply->type == request->type;
        if (is_answer && fd)
            *fd = passed;
        else if (passed >= 0)
            close(passed);
        if (status != COULOMB_OK || is_answer)
            return status;
        if (is_ours && reply->type != MESSAGE_ERROR)
            return FAIL(why, COULOMB_E_PROTOCOL, "the reply is of another type than its request");
        if (is_ours) {
            *why = reply->error;
            return why->status;
        }
        file_reply(connection, reply);
    }
}
