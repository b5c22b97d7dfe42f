/* Evaluates batches. */
#include "client/lib/recovery.h"
#include "protocol/wire/validate.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static coulomb_status count_atoms(const coulomb_batch *batch, uint64_t *atoms, fault *why) {
    *atoms = 0;
    /* Other batches are refused later, before anything is read. */
    if (!batch->atom_counts || batch->systems > MAX_BATCH_SYSTEMS)
        return COULOMB_OK;
    for (int system = 0; system < (int)batch->systems; system++) {
        if (batch_check_atom_count(batch->atom_counts[system], why) != COULOMB_OK)
            return batch_blame_system(system, why);
        *atoms += (uint64_t)batch->atom_counts[system];
    }
    if (batch->atoms && batch->atoms != *atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "the atom counts add up to %" PRIu64 ", not to the batch's %" PRIu64, *atoms,
                    batch->atoms);
    return COULOMB_OK;
}

static coulomb_status make_request(const coulomb_connection *connection, const coulomb_batch *batch,
                                   void *const outputs[BATCH_OUTPUTS], message *out, fault *why) {
    if (batch->reserved)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "coulomb_batch.reserved must be 0");
    *out = (message){.type = MESSAGE_BATCH,
                     .systems = batch->systems,
                     .array_type = batch->array_type,
                     .coulomb_constant = batch->coulomb_constant,
                     .tolerance = batch->tolerance,
                     .shared = connection->daemon.shares_regions};
    TRY(count_atoms(batch, &out->atoms, why));
    TRY(batch_check_header(out, connection->daemon.server.max_atoms, why));
    const void *inputs[BATCH_INPUTS] = {batch->atom_counts, batch->boundaries, batch->cells,
                                        batch->positions, batch->charges};
    for (int i = 0; i < BATCH_INPUTS; i++)
        if (inputs[i])
            out->array[batch_inputs[i]] =
                span_of(inputs[i], batch_array_bytes(out, batch_inputs[i]));
    for (int n = 0; n < BATCH_OUTPUTS; n++)
        out->outputs |= outputs[n] ? 1U << n : 0;
    return batch_check_inputs(out, why);
}

/* Like connection_call, but remembers a request whose reply is still to come. */
static coulomb_status call(coulomb_connection *connection, message *request, message *reply,
                           int *fd, time_limit deadline, fault *why) {
    TRY(connection_send(connection, request, deadline, why));
    const coulomb_status status = connection_await(connection, request, reply, fd, deadline, why);
    if (status == COULOMB_E_TIMEOUT)
        connection->overdue_batch_id = request->id;
    return status;
}

static coulomb_status reserve(coulomb_connection *connection, size_t bytes, time_limit deadline,
                              fault *why) {
    batch_region *memory = &connection->batch_memory;
    if (memory->base && memory->bytes >= bytes)
        return COULOMB_OK;
    batch_region_unmap(memory);
    message reply;
    int fd = -1;
    TRY(call(connection, &(message){.type = MESSAGE_RESERVE, .bytes = bytes}, &reply, &fd, deadline,
             why));
    if (fd < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "the shared region did not arrive; out of descriptors?");
    const coulomb_status status =
        batch_region_map(fd, reply.bytes > bytes ? reply.bytes : bytes, memory, why);
    close(fd);
    return status;
}

static coulomb_status copy_outputs(const batch_region *memory, const message *request,
                                   const message *reply, void *const outputs[BATCH_OUTPUTS],
                                   fault *why) {
    const void *source[BATCH_OUTPUTS];
    for (int n = 0; n < BATCH_OUTPUTS; n++) {
        const array_name name = batch_outputs[n];
        source[n] =
            request->shared ? batch_region_array(memory, request, name) : reply->array[name].data;
        if (outputs[n] && !source[n])
            return FAIL(why, COULOMB_E_PROTOCOL, "the reply to a batch lacks an array");
        TRY(validate_length(reply, name, batch_array_bytes(request, name), why));
    }
    for (int n = 0; n < BATCH_OUTPUTS; n++)
        if (outputs[n])
            memcpy(outputs[n], source[n], batch_array_bytes(request, batch_outputs[n]));
    return COULOMB_OK;
}

static coulomb_status evaluate(coulomb_connection *connection, void *subject, time_limit deadline,
                               fault *why) {
    const coulomb_batch *batch = subject;
    void *const outputs[BATCH_OUTPUTS] = {batch->forces, batch->potentials, batch->energies,
                                          batch->virials};
    message request, reply;
    TRY(make_request(connection, batch, outputs, &request, why));
    while (connection->overdue_batch_id) /* the daemon is still using the region */
        TRY(connection_pump(connection, deadline, why));
    if (request.shared) {
        TRY(reserve(connection, batch_region_bytes(&request), deadline, why));
        batch_region_store(&connection->batch_memory, &request);
        memset(request.array, 0, sizeof request.array);
    }
    TRY(call(connection, &request, &reply, NULL, deadline, why));
    return copy_outputs(&connection->batch_memory, &request, &reply, outputs, why);
}

coulomb_status coulomb_evaluate_batch(coulomb_connection *connection, const coulomb_batch *batch) {
    REQUIRE(connection);
    REQUIRE(batch);
    coulomb_batch given;
    TRY(struct_import(batch, &given, sizeof given, "coulomb_batch", last_fault()));
    return recovery_call(connection, evaluate, &given, last_fault());
}
