/* Evaluates batches. */
#include "client/lib/handles.h"
#include "protocol/wire/validate_message.h"

#include <inttypes.h>

static coulomb_status count_atoms(const coulomb_batch *batch, uint64_t *atoms, fault *why) {
    *atoms = 0;
    if (!batch->atom_counts) /* which is refused later */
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

/* All but its atoms and arrays. */
static coulomb_status make_header(const coulomb_batch *batch, message *out, fault *why) {
    const uint32_t sent_flags = COULOMB_BATCH_ONE_TYPE | COULOMB_BATCH_GRADIENTS;
    if (batch->reserved)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "coulomb_batch.reserved must be 0");
    if (batch->flags & ~(sent_flags | COULOMB_BATCH_ON_DEVICE))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "coulomb_batch.flags has unknown bits: %#x",
                    batch->flags);
    *out = (message){.type = MESSAGE_BATCH,
                     .systems = batch->systems,
                     .array_type = batch->array_type,
                     .coulomb_constant = batch->coulomb_constant,
                     .tolerance = batch->tolerance,
                     .pair_count = batch->pair_count,
                     .direction_count = batch->direction_count,
                     .flags = batch->flags & sent_flags};
    for (int i = PLAIN_INPUTS; i < BATCH_INPUTS; i++)
        out->inputs |= array_in(IN_BATCH, batch, batch_inputs[i]) ? 1U << i : 0;
    for (int n = 0; n < BATCH_OUTPUTS; n++)
        out->outputs |= array_in(IN_BATCH, batch, batch_outputs[n]) ? 1U << n : 0;
    return batch_check_header(out, MAX_ATOMS, why);
}

static coulomb_status attach_inputs(const coulomb_batch *batch, message *request, fault *why) {
    const array_shape shape = batch_shape(request);
    for (int i = 0; i < BATCH_INPUTS; i++) {
        const void *input = array_in(IN_BATCH, batch, batch_inputs[i]);
        if (input)
            request->array[batch_inputs[i]] = span_of(input, array_bytes(batch_inputs[i], &shape));
    }
    return batch_check_inputs(request, why);
}

coulomb_status batch_fetch_outputs(const coulomb_connection *connection, const message *request,
                                   const message *reply, const coulomb_batch *outputs, fault *why) {
    const array_shape shape = batch_shape(request);
    for (int n = 0; n < BATCH_OUTPUTS && reply; n++)
        if ((request->outputs >> n & 1) && !reply->array[batch_outputs[n]].data)
            return FAIL(why, COULOMB_E_PROTOCOL, "the reply to a batch lacks an array");
    if (reply)
        TRY(validate_array_sizes(reply, &shape, why));
    for (int n = 0; n < BATCH_OUTPUTS; n++) {
        const array_name name = batch_outputs[n];
        if (request->outputs >> n & 1)
            array_copy(name, &shape, array_in(IN_BATCH, outputs, name),
                       reply ? reply->array[name].data
                             : batch_region_array(&connection->batch_memory, request, name));
    }
    return COULOMB_OK;
}

static coulomb_status evaluate(coulomb_connection *connection, coulomb_batch *batch,
                               message *request, fault *why) {
    batch_visit *visit = &connection->batch_visit;
    const bool is_on_device = batch->flags & COULOMB_BATCH_ON_DEVICE;
    if (is_on_device)
        TRY(batch_visit_begin(visit, connection->gpu_context, batch, why));
    TRY(count_atoms(batch, &request->atoms, why));
    TRY(batch_check_header(request, MAX_ATOMS, why));
    batch->atoms = request->atoms;
    if (is_on_device)
        TRY(batch_visit_check(visit, batch, why));
    const bool is_copied = is_on_device && !connection->gpu_context;
    coulomb_batch reached = *batch;
    if (is_copied)
        TRY(batch_visit_download(visit, &reached, why));
    TRY(attach_inputs(&reached, request, why));
    TRY(connection->calls->evaluate_batch(connection, request, &reached, why));
    return is_copied ? batch_visit_upload(visit, batch, why) : COULOMB_OK;
}

coulomb_status coulomb_evaluate_batch(coulomb_connection *connection, const coulomb_batch *batch) {
    REQUIRE(connection);
    REQUIRE(batch);
    fault *why = last_fault();
    coulomb_batch given;
    message request;
    TRY(struct_import(batch, &given, sizeof given, "coulomb_batch", why));
    TRY(connection_check(connection, why));
    TRY(make_header(&given, &request, why));
    const coulomb_status status = evaluate(connection, &given, &request, why);
    batch_visit_end(&connection->batch_visit, connection->gpu_context);
    return status;
}
