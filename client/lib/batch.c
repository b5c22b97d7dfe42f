/* Evaluates batches. */
#include "client/lib/handles.h"
#include "protocol/wire/validate_message.h"

#include <inttypes.h>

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

static coulomb_status make_request(const coulomb_batch *batch, message *out, fault *why) {
    if (batch->reserved)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "coulomb_batch.reserved must be 0");
    *out = (message){.type = MESSAGE_BATCH,
                     .systems = batch->systems,
                     .array_type = batch->array_type,
                     .coulomb_constant = batch->coulomb_constant,
                     .tolerance = batch->tolerance};
    TRY(count_atoms(batch, &out->atoms, why));
    TRY(batch_check_header(out, MAX_ATOMS, why));
    const array_shape shape = message_shape(out);
    for (int i = 0; i < BATCH_INPUTS; i++) {
        const void *input = array_in(IN_BATCH, batch, batch_inputs[i]);
        if (input)
            out->array[batch_inputs[i]] = span_of(input, array_bytes(batch_inputs[i], &shape));
    }
    for (int n = 0; n < BATCH_OUTPUTS; n++)
        out->outputs |= array_in(IN_BATCH, batch, batch_outputs[n]) ? 1U << n : 0;
    return batch_check_inputs(out, why);
}

coulomb_status batch_fetch_outputs(const coulomb_connection *connection, const message *request,
                                   const message *reply, const coulomb_batch *outputs, fault *why) {
    const array_shape shape = message_shape(request);
    for (int n = 0; n < BATCH_OUTPUTS && reply; n++)
        if ((request->outputs >> n & 1) && !reply->array[batch_outputs[n]].data)
            return FAIL(why, COULOMB_E_PROTOCOL, "the reply to a batch lacks an array");
    if (reply)
        TRY(validate_array_sizes(reply, &shape, why));
    for (int n = 0; n < BATCH_OUTPUTS; n++) {
        const array_name name = batch_outputs[n];
        array_copy(name, &shape, array_in(IN_BATCH, outputs, name),
                   reply ? reply->array[name].data
                         : batch_region_array(&connection->batch_memory, request, name));
    }
    return COULOMB_OK;
}

coulomb_status coulomb_evaluate_batch(coulomb_connection *connection, const coulomb_batch *batch) {
    REQUIRE(connection);
    REQUIRE(batch);
    fault *why = last_fault();
    coulomb_batch given;
    message request;
    TRY(struct_import(batch, &given, sizeof given, "coulomb_batch", why));
    TRY(connection_check(connection, why));
    TRY(make_request(&given, &request, why));
    return connection->calls->evaluate_batch(connection, &request, &given, why);
}
