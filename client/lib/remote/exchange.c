/* Sends requests and sorts their replies, which may come in any order. */
#include "client/lib/remote/recovery.h"
#include "protocol/wire/validate_message.h"

#include <string.h>
#include <unistd.h>

static coulomb_status check_link(const coulomb_connection *connection, fault *why) {
    if (connection_is_lost(connection))
        *why = connection->remote.lost;
    return connection->remote.lost.status;
}

static coulomb_status note_loss(coulomb_connection *connection, coulomb_status status,
                                const fault *why) {
    if (status != COULOMB_OK && status != COULOMB_E_TIMEOUT)
        connection->remote.lost = *why;
    return status;
}

coulomb_status connection_send(coulomb_connection *connection, message *request,
                               time_limit deadline, fault *why) {
    TRY(check_link(connection, why));
    encoded_message encoded;
    encoded.parts.count = 0;
    if (request) {
        request->id = ++connection->remote.last_request_id;
        if (!request_encode(request, &encoded))
            return FAIL_TO_ENCODE(why);
    }
    /* The daemon would drop the connection. */
    TRY(frames_check_size(frames_bytes(&encoded.parts),
                          connection->remote.daemon.server.max_message_bytes, why));
    link_end *link = connection->remote.daemon.link;
    return note_loss(connection, link->send(link, &encoded.parts, deadline, why), why);
}

static coulomb_status check_step_reply(const coulomb_system *system, const message *reply,
                                       fault *why) {
    if (reply->type == MESSAGE_ERROR) {
        *why = reply->error;
        return why->status;
    }
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (region_returns(name, system->step.flags, &system->step.shape) &&
            !reply->array[name].data)
            return FAIL(why, COULOMB_E_PROTOCOL, "the reply to a step lacks an array");
    return validate_array_sizes(reply, &system->step.shape, why);
}

static void store_step_reply(coulomb_system *system, const message *reply) {
    region_header *header = system->memory.header;
    fault failure;
    const bool succeeded = check_step_reply(system, reply, &failure) == COULOMB_OK;
    if (succeeded) {
        for (array_name name = 0; name < STEP_ARRAYS; name++)
            if (array_kinds[name].is_output)
                array_copy(name, &system->step.shape, system->memory.arrays.of[name],
                           reply->array[name].data);
        header->result = reply->result;
        header->notes = reply->result.notes;
        header->plan = reply->plan;
    }
    region_finish(header, system->remote.ticket, succeeded ? NULL : &failure);
}

/* Returns whether a system has taken it. */
static bool give_to_system(coulomb_connection *connection, const message *reply, int fd) {
    for (coulomb_system *system = connection->systems; system; system = system->next) {
        if (system->remote.request_id != reply->id)
            continue;
        if (system->phase == STEP_SENT)
            store_step_reply(system, reply);
        if (system->phase == STEP_RESTORING)
            recovery_take_reply(system, reply, fd);
        return system_is_resident(system);
    }
    return false;
}

/* A system whose creation or joining has timed out is held by nobody, so it is destroyed. Closes
 * fd. */
static void file_reply(coulomb_connection *connection, const message *reply, int fd) {
    fault ignored;
    if (!give_to_system(connection, reply, fd) &&
        (reply->type == MESSAGE_CREATE || reply->type == MESSAGE_JOIN))
        connection_send(connection, &(message){.type = MESSAGE_DESTROY, .system = reply->system},
                        NO_WAIT, &ignored);
    if (reply->id == connection->remote.overdue_batch_id)
        connection->remote.overdue_batch_id = 0;
    if (fd >= 0)
        close(fd);
}

static coulomb_status receive(coulomb_connection *connection, message *reply, int *fd,
                              time_limit deadline, fault *why) {
    TRY(check_link(connection, why));
    return note_loss(connection,
                     link_receive_reply(connection->remote.daemon.link, reply, fd, deadline, why),
                     why);
}

coulomb_status connection_pump(coulomb_connection *connection, time_limit deadline, fault *why) {
    message reply;
    int fd = -1;
    TRY(receive(connection, &reply, &fd, deadline, why));
    file_reply(connection, &reply, fd);
    return COULOMB_OK;
}

void connection_ring(coulomb_connection *connection) {
    fault ignored;
    if (connection->remote.daemon.shares_regions)
        connection_send(connection, NULL, connection_deadline(connection), &ignored);
}

coulomb_status connection_call(coulomb_connection *connection, message *request, message *reply,
                               int *fd, time_limit deadline, fault *why) {
    TRY(connection_send(connection, request, deadline, why));
    return connection_await(connection, request, reply, fd, deadline, why);
}

coulomb_status connection_await(coulomb_connection *connection, const message *request,
                                message *reply, int *fd, time_limit deadline, fault *why) {
    int passed = -1;
    for (;;) {
        TRY(receive(connection, reply, &passed, deadline, why));
        if (reply->id == request->id)
            break;
        file_reply(connection, reply, passed);
    }
    if (reply->type == request->type && fd)
        *fd = passed;
    else if (passed >= 0)
        close(passed);
    if (reply->type == request->type)
        return COULOMB_OK;
    if (reply->type != MESSAGE_ERROR)
        return FAIL(why, COULOMB_E_PROTOCOL, "the reply is of another type than its request");
    *why = reply->error;
    return why->status;
}
