/* Submits steps and waits for them. */
#include "client/lib/own_arrays.h"
#include "client/lib/spin.h"
#include "protocol/clock.h"
#include "protocol/validate.h"

#include <inttypes.h>

/* How often a sleeping client looks whether the daemon is still there. */
static const double nap_seconds = 0.05;

static coulomb_status check_step(const coulomb_system *system, const coulomb_step *step,
                                 fault *why) {
    if (system->is_in_flight)
        return FAIL(why, COULOMB_E_STATE, "the system already has a step in flight");
    if (step->atoms && step->atoms != system->memory.shape.atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "the arrays have the wrong length: %" PRIu64
                    " atoms, not the system's %" PRIu64,
                    step->atoms, system->memory.shape.atoms);
    if (step->reserved || (step->flags & ~(uint32_t)(COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK)))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "step flags %#x are not supported",
                    step->flags | step->reserved);
    return COULOMB_OK;
}

static coulomb_status send_step(coulomb_system *system, const coulomb_step *step, fault *why) {
    const region *memory = &system->memory;
    message request = {.type = MESSAGE_STEP,
                       .system = system->token,
                       .flags = step->flags,
                       .potentials = step->potentials != NULL,
                       .lambda = step->lambda,
                       .probe_count = step->probe_count};
    if (step->cell)
        request.array[ARRAY_CELL] = span_of(memory->header->cell, sizeof memory->header->cell);
    if (step->positions)
        request.array[ARRAY_POSITIONS] = span_of(memory->positions, 3 * memory->column_bytes);
    if (step->charges)
        request.array[ARRAY_CHARGES] = span_of(memory->charges, memory->column_bytes);
    if (step->charges_b)
        request.array[ARRAY_CHARGES_B] = span_of(memory->charges_b, memory->column_bytes);
    if (step->probe_count)
        request.array[ARRAY_PROBE_POSITIONS] =
            span_of(memory->probe_positions, 3 * region_probe_bytes(memory, step->probe_count));
    TRY(connection_send(system->connection, &request, connection_deadline(system->connection),
                        why));
    system->request_id = request.id;
    return COULOMB_OK;
}

coulomb_status coulomb_submit(coulomb_system *system, const coulomb_step *step) {
    REQUIRE(system);
    REQUIRE(step);
    fault *why = last_fault();
    coulomb_connection *connection = system->connection;
    coulomb_step given;
    TRY(struct_import(step, &given, sizeof given, "coulomb_step", why));
    TRY(connection_check(connection, why));
    TRY(check_step(system, &given, why));

    const region_inputs inputs = {.cell = given.cell,
                                  .positions = given.positions,
                                  .charges = given.charges,
                                  .charges_b = given.charges_b,
                                  .probe_positions = given.probe_positions,
                                  .probe_count = given.probe_count,
                                  .lambda = given.lambda,
                                  .wants_potentials = given.potentials != NULL};
    TRY(validate_step(&inputs, &system->memory.shape, why));
    const uint32_t flags = given.flags | own_arrays_store(system, inputs, given.forces);
    if (!connection->shares_regions)
        TRY(send_step(system, &given, why));
    system->step = given;
    system->is_in_flight = true;
    if (region_submit(system->memory.header, ++system->ticket, flags))
        connection_ring(connection);
    return COULOMB_OK;
}

static coulomb_status await_shared(coulomb_system *system, fault *why) {
    coulomb_connection *connection = system->connection;
    const double deadline = connection_deadline(connection);
    if (connection->shares_with_gpu)
        spin_for_step(system);
    while (!step_is_done(system)) {
        const double left = deadline - clock_seconds();
        if (left <= 0)
            return FAIL_TIMEOUT(why);
        region_sleep(system->memory.header, system->ticket,
                     left < nap_seconds ? left : nap_seconds);
        fault ignored;
        if (!step_is_done(system))
            connection_pump(connection, 0, &ignored);
        if (!step_is_done(system))
            TRY(connection_check(connection, why));
    }
    return COULOMB_OK;
}

static coulomb_status await_step(coulomb_system *system, fault *why) {
    coulomb_connection *connection = system->connection;
    if (step_is_done(system))
        return COULOMB_OK;
    TRY(connection_check(connection, why));
    if (connection->shares_regions)
        return await_shared(system, why);
    const double deadline = connection_deadline(connection);
    while (!step_is_done(system))
        TRY(connection_pump(connection, deadline, why));
    return COULOMB_OK;
}

coulomb_status coulomb_wait(coulomb_system *system, coulomb_result *result) {
    REQUIRE(system);
    fault *why = last_fault();
    if (!system->is_in_flight)
        return FAIL(why, COULOMB_E_STATE, "the system has no step in flight");
    if (result)
        TRY(struct_check_size(result, "coulomb_result", why));
    const coulomb_status waited = await_step(system, why);
    system->is_in_flight = waited == COULOMB_E_TIMEOUT;
    TRY(waited);

    const region_header *header = system->memory.header;
    coulomb_result outcome;
    TRY(region_outcome(header, system->step.flags, &outcome, why));
    if (outcome.notes)
        system->plan = header->plan;
    own_arrays_fetch(system);
    return result ? struct_export(&outcome, sizeof outcome, result, "coulomb_result", why)
                  : COULOMB_OK;
}

coulomb_status coulomb_evaluate(coulomb_system *system, const coulomb_step *step,
                                coulomb_result *result) {
    if (result) /* before there is a step in flight to explain */
        TRY(struct_check_size(result, "coulomb_result", last_fault()));
    TRY(coulomb_submit(system, step));
    return coulomb_wait(system, result);
}
