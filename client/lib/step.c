/* Submits steps and waits for them. */
#include "client/lib/own_arrays.h"
#include "client/lib/recovery.h"
#include "client/lib/spin.h"
#include "protocol/wire/validate.h"

#include <math.h>
#include <string.h>

/* How often a sleeping client looks whether the daemon is still there. A daemon that cannot see
 * the process tells by this that it is running. */
static const double nap_seconds = 0.05;

/* A patch always brings all that it needs. */
static bool must_send_all(const coulomb_system *system) {
    return system->owes_inputs && !system->members;
}

static coulomb_status send_message(coulomb_system *system, time_limit deadline, fault *why) {
    const region *memory = &system->memory;
    const coulomb_step *step = &system->step;
    const bool sends_all = must_send_all(system);
    const size_t column = region_step_bytes(memory, step->atoms);
    message request = {.type = MESSAGE_STEP,
                       .system = system->token,
                       .atoms = step->atoms,
                       .sequence = system->sequence,
                       .flags = step->flags,
                       .potentials = step->potentials != NULL,
                       .lambda = step->lambda,
                       .probe_count = step->probe_count};
    if (step->cell || (system->owes_inputs && system->member == 0))
        request.array[ARRAY_CELL] = span_of(memory->header->cell, sizeof memory->header->cell);
    if (step->positions || sends_all)
        request.array[ARRAY_POSITIONS] = span_of(memory->positions, 3 * column);
    if (step->charges || sends_all)
        request.array[ARRAY_CHARGES] = span_of(memory->charges, column);
    if (step->charges_b || (sends_all && memory->charges_b))
        request.array[ARRAY_CHARGES_B] = span_of(memory->charges_b, column);
    if (step->indices)
        request.array[ARRAY_INDICES] = span_of(memory->indices, step->atoms * sizeof(int32_t));
    if (step->probe_count)
        request.array[ARRAY_PROBE_POSITIONS] =
            span_of(memory->probe_positions, 3 * region_column_bytes(memory, step->probe_count));
    TRY(connection_send(system->connection, &request, deadline, why));
    system->request_id = request.id;
    return COULOMB_OK;
}

/* The system is resident, and the step's inputs are in its region. */
static coulomb_status send_step(coulomb_system *system, time_limit deadline, fault *why) {
    coulomb_connection *connection = system->connection;
    if (!connection->daemon.shares_regions)
        TRY(send_message(system, deadline, why));
    system->region_flags = (system->region_flags & ~(uint32_t)REGION_NARROW_FORCES) |
                           own_arrays_flags(system) |
                           (must_send_all(system) ? REGION_NEW_POSITIONS | REGION_NEW_CHARGES : 0);
    system->owes_inputs = false;
    system->phase = STEP_SENT;
    system->request_generation = connection->generation;
    if (region_submit(system->memory.header, system->ticket, system->region_flags))
        connection_ring(connection);
    return COULOMB_OK;
}

static region_inputs inputs_of(const coulomb_system *system, const coulomb_step *step) {
    return (region_inputs){.cell = step->cell,
                           .positions = step->positions,
                           .charges = step->charges,
                           .charges_b = step->charges_b,
                           .probe_positions = step->probe_positions,
                           .indices = step->indices,
                           .atoms = step->atoms,
                           .probe_count = step->probe_count,
                           .sequence = system->sequence,
                           .lambda = step->lambda,
                           .wants_potentials = step->potentials != NULL};
}

static coulomb_status import_step(const coulomb_system *system, const coulomb_step *step,
                                  coulomb_step *out, fault *why) {
    const uint32_t known =
        COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | (system->members ? COULOMB_STEP_ABORT : 0);
    TRY(struct_import(step, out, sizeof *out, "coulomb_step", why));
    TRY(validate_step_flags(out->reserved, 0, why));
    TRY(validate_step_flags(out->flags, known, why));
    const region_inputs inputs = inputs_of(system, out);
    return validate_step(&inputs, &system->memory.shape, why);
}

coulomb_status coulomb_submit(coulomb_system *system, const coulomb_step *step) {
    REQUIRE(system);
    REQUIRE(step);
    fault *why = last_fault(), cause;
    coulomb_connection *connection = system->connection;
    coulomb_step given;
    TRY(connection_check(connection, why));
    if (system->phase != STEP_NONE)
        return FAIL(why, COULOMB_E_STATE, "the system already has a step in flight");
    if (system->members) {
        system->sequence++;
        system->mistake.status = import_step(system, step, &given, &system->mistake);
        if (system->mistake.status != COULOMB_OK)
            given = (coulomb_step){.flags = COULOMB_STEP_ABORT};
    } else {
        TRY(import_step(system, step, &given, why));
    }

    const double now = running_clock_read(&connection->clock);
    if (now > connection->last_submission + nap_seconds) /* a loss since then is not this step's */
        connection_pump(connection, NO_WAIT, &cause);
    connection->last_submission = now;
    system->region_flags = given.flags | own_arrays_store(system, inputs_of(system, &given));
    system->step = given;
    system->ticket++;
    system->phase = STEP_UNSENT;
    system->refusals.count = 0;
    memset(system->losses, 0, sizeof system->losses);
    const time_limit deadline = {&connection->clock, now + connection->timeout};
    if (!system_is_resident(system) || send_step(system, deadline, &cause) == COULOMB_OK ||
        is_setback(connection, cause.status))
        return COULOMB_OK;
    system->phase = STEP_NONE;
    system->owes_inputs = true;
    *why = cause;
    return cause.status;
}

/* Returns once the step is done, or something else has happened. */
static coulomb_status await_shared(coulomb_system *system, time_limit deadline, fault *why) {
    region_sleep(system->memory.header, system->ticket, fmin(time_slice(deadline), nap_seconds));
    if (step_is_done(system))
        return COULOMB_OK;
    const coulomb_status status = connection_pump(system->connection, NO_WAIT, why);
    return status == COULOMB_E_TIMEOUT && !time_is_up(deadline) ? COULOMB_OK : status;
}

static coulomb_status advance(coulomb_system *system, time_limit deadline, fault *why) {
    if (!system_is_resident(system))
        return recovery_advance(system, deadline, why);
    if (system->phase == STEP_UNSENT)
        return send_step(system, deadline, why);
    return system->connection->daemon.shares_regions
               ? await_shared(system, deadline, why)
               : connection_pump(system->connection, deadline, why);
}

/* A member's step ends only with the others', so those of them on this connection must recover
 * meanwhile. Returns whether any has yet to. */
static bool advance_other_members(const coulomb_system *system) {
    bool is_any_behind = false;
    for (coulomb_system *each = system->connection->systems; each; each = each->next) {
        if (each == system || !each->members || each->phase == STEP_NONE || step_is_done(each) ||
            (each->phase == STEP_SENT && system_is_resident(each)))
            continue;
        fault ignored; /* its own wait will meet it again */
        advance(each, NO_WAIT, &ignored);
        is_any_behind = true;
    }
    return is_any_behind;
}

static coulomb_status advance_with_others(coulomb_system *system, time_limit deadline, fault *why) {
    if (!system->members || !advance_other_members(system))
        return advance(system, deadline, why);
    if (step_is_done(system))
        return COULOMB_OK;
    const time_limit nap = time_limit_in(&system->connection->clock, nap_seconds);
    const coulomb_status status = advance(system, time_limit_sooner(deadline, nap), why);
    return status == COULOMB_E_TIMEOUT && !time_is_up(deadline) ? COULOMB_OK : status;
}

static coulomb_status await_step(coulomb_system *system, fault *why) {
    coulomb_connection *connection = system->connection;
    if (step_is_done(system))
        return COULOMB_OK;
    TRY(connection_check(connection, why));
    const time_limit deadline = connection_deadline(connection);
    if (connection->daemon.shares_with_gpu && system_is_resident(system))
        spin_for_step(system);
    while (!step_is_done(system)) {
        fault cause;
        const coulomb_status status = advance_with_others(system, deadline, &cause);
        if (status != COULOMB_OK && !is_setback(connection, status) && !step_is_done(system)) {
            *why = cause;
            return status;
        }
    }
    return COULOMB_OK;
}

coulomb_status coulomb_wait(coulomb_system *system, coulomb_result *result) {
    REQUIRE(system);
    fault *why = last_fault();
    if (system->phase == STEP_NONE)
        return FAIL(why, COULOMB_E_STATE, "the system has no step in flight");
    if (result)
        TRY(struct_check_size(result, "coulomb_result", why));
    const coulomb_status waited = await_step(system, why);
    if (waited != COULOMB_E_TIMEOUT)
        system->phase = STEP_NONE;
    TRY(waited);
    if (system->mistake.status != COULOMB_OK) {
        *why = system->mistake;
        return why->status;
    }

    const region_header *header = system->memory.header;
    coulomb_result outcome;
    TRY(region_outcome(header, system->step.flags, &outcome, why));
    if (outcome.notes)
        system->plan = header->plan;
    if (outcome.notes & COULOMB_NOTE_RECHOSEN)
        recovery_follow_plan(system);
    outcome.notes |= system->is_restored ? COULOMB_NOTE_RECOVERED : 0;
    system->is_restored = false;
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
