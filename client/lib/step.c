/* Submits steps and waits for them. */
#include "client/lib/own_arrays.h"

/* Checks the step, and takes in its views. */
static coulomb_status take_step(coulomb_system *system, const coulomb_step *theirs, fault *why) {
    const uint32_t known =
        COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | (system->members ? COULOMB_STEP_ABORT : 0);
    const region *memory = &system->memory;
    submitted_step *step = &system->step;
    coulomb_step given;
    TRY(struct_import(theirs, &given, sizeof given, "coulomb_step", why));
    TRY(validate_step_flags(given.reserved, 0, why));
    TRY(validate_step_flags(given.flags, known, why));
    step->flags = given.flags;
    step->shape = shape_of_step(&memory->shape, given.atoms, given.probe_count);
    step->pointed = arrays_read_step(&given, &step->inputs.arrays);
    step->inputs.atoms = given.atoms;
    step->inputs.probe_count = given.probe_count;
    step->inputs.sequence = system->sequence;
    step->inputs.lambda = given.lambda;
    TRY(views_read(given.views, IN_STEP, &given, &step->shape, &step->views, why));
    for (array_set rest = step->views.named;
         rest;) { /* one that the system lacks is refused below */
        const array_name name = array_set_take(&rest);
        step->inputs.arrays.of[name] = memory->arrays.of[name] ? memory->arrays.of[name] : "";
    }
    TRY(validate_step(&step->inputs, &memory->shape, why));
    return own_arrays_take_views(system, why);
}

static void take_patch(coulomb_system *system, const coulomb_step *theirs) {
    system->sequence++;
    system->mistake.status = take_step(system, theirs, &system->mistake);
    if (system->mistake.status != COULOMB_OK)
        system->step = (submitted_step){.inputs.sequence = system->sequence,
                                        .flags = COULOMB_STEP_ABORT,
                                        .shape = shape_of_step(&system->memory.shape, 0, 0)};
}

coulomb_status coulomb_submit(coulomb_system *system, const coulomb_step *step) {
    REQUIRE(system);
    REQUIRE(step);
    fault *why = last_fault();
    TRY(connection_check(system->connection, why));
    if (system->phase != STEP_NONE)
        return FAIL(why, COULOMB_E_STATE, "the system already has a step in flight");
    if (system->members)
        take_patch(system, step);
    else
        TRY(take_step(system, step, why));
    TRY(own_arrays_store(system, why));
    return system->connection->calls->submit(system, why);
}

coulomb_status coulomb_wait(coulomb_system *system, coulomb_result *result) {
    REQUIRE(system);
    fault *why = last_fault();
    if (system->phase == STEP_NONE)
        return FAIL(why, COULOMB_E_STATE, "the system has no step in flight");
    if (result)
        TRY(struct_check_size(result, "coulomb_result", why));
    coulomb_result outcome;
    const coulomb_status status = system->connection->calls->await(system, &outcome, why);
    if (status == COULOMB_E_INVALID && system->step.route == ROUTE_DIRECT)
        device_arrays_distrust(&system->on_device, &system->step.views);
    TRY(status);
    system->knows_weak_forces &= !(outcome.notes & COULOMB_NOTE_RECHOSEN);
    TRY(own_arrays_fetch(system, why));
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
