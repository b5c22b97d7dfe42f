/* Takes a step from its request to its end, through any checks and new plans that it needs. */
#include "kernels/engine/problem.h"
#include "kernels/engine/system.h"
#include "protocol/model/validate.h"

/* A full check, a longer pair list, a measurement and a new choice may each need the planner. More
 * means that the inputs are moving. */
enum { MOST_PLANS_IN_A_STEP = 5 };

enum {
    KNOWN_FLAGS = COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | BRINGS_POSITIONS | BRINGS_CHARGES |
                  WANTS_POTENTIALS | WANTS_NARROW_FORCES | WANTS_FIXED_POINT |
                  WANTS_FURTHER_OUTPUTS,
};

static const backend *backend_of(const engine_system *system) {
    return system->fixed.owner->calls;
}

static step_route route_of(const engine_system *system) {
    const step_progress *step = &system->step;
    return (step_route){step->forwarded_bytes, step->request.on_device, step->request.views, false};
}

static uint32_t backend_flags(const engine_system *system) {
    const step_request *request = &system->step.request;
    return (request->flags & COULOMB_STEP_ENERGY ? STEP_ENERGY : 0) |
           (request->flags & WANTS_POTENTIALS ? STEP_POTENTIALS : 0) |
           (request->flags & WANTS_NARROW_FORCES ? STEP_NARROW_FORCES : 0) |
           (request->flags & WANTS_FIXED_POINT ? STEP_FIXED_POINT : 0) |
           (request->flags & WANTS_FURTHER_OUTPUTS) | system->step.sequel |
           (request->is_timed ? STEP_TIMED : 0) | (system->io.done ? STEP_SIGNALS : 0) |
           (system->step.measured == HAS_PASSED ? STEP_ANCHOR : 0) | system->last.pending;
}

static step_state ask_for(engine_system *system, plan_need need, fault *why) {
    system->step.need = need;
    if (need == NEEDS_PREPARATION || system->step.plans++ < MOST_PLANS_IN_A_STEP)
        return STEP_NEEDS_PLANNER;
    fault_format(why, COULOMB_E_STATE,
                 "the step outgrew %d plans in a row: its arrays changed while it was in flight",
                 MOST_PLANS_IN_A_STEP);
    return STEP_FAILED;
}

static step_state succeed(engine_system *system) {
    system->last.are_notes_delivered = true;
    system->last.steps++;
    return STEP_DONE;
}

static bool is_within_margins(const system_plan *plan, const double cell[9]) {
    const choice *chosen = &plan->chosen;
    const double *planned = plan->current->planned_cell;
    return cell_is_within(chosen->cell, cell, chosen->min_stretch, chosen->max_stretch) &&
           (cell_equals(chosen->cell, planned) ||
            cell_is_within(planned, cell, 1 / MOST_STRETCH, MOST_STRETCH));
}

static step_state follow_cell(engine_system *system, fault *why) {
    const double *given = system->step.request.cell;
    step_history *last = &system->last;
    if (last->has_geometry && cell_equals(given, last->cell))
        return STEP_READY;
    last->has_geometry = false;
    last->pending |= STEP_NEW_CELL | STEP_NEW_POSITIONS;
    if (enclosure_cell(&system->plan.around, given, last->padded_cell, why) != COULOMB_OK)
        return STEP_FAILED;
    if (!system->plan.current)
        return succeed(system);
    if (!is_within_margins(&system->plan, last->padded_cell))
        return ask_for(system, NEEDS_CHOICE, why);
    if (setup_geometry(system->plan.current, last->padded_cell, &last->input, why) != COULOMB_OK)
        return STEP_FAILED;
    memcpy(last->cell, given, sizeof last->cell);
    last->has_geometry = true;
    return STEP_READY;
}

/* What a step that is not running needs next. */
static step_state look_ahead(engine_system *system, fault *why) {
    const step_request *request = &system->step.request;
    const step_state state = follow_cell(system, why);
    if (state != STEP_READY)
        return state;
    if (system->step.measured == HAS_FAILED || system->plan.is_unsuited ||
        (request->probe_count && system->plan.around.has_no_scale))
        return ask_for(system, NEEDS_CHOICE, why);
    if ((request->flags & COULOMB_STEP_CHECK) || system->plan.is_outdated)
        return ask_for(system, NEEDS_FULL_CHECK, why);
    const step_route route = route_of(system);
    if (backend_of(system)->is_prepared &&
        !backend_of(system)->is_prepared(system->plan.current->running, backend_flags(system),
                                         &route))
        return ask_for(system, NEEDS_PREPARATION, why);
    return STEP_READY;
}

static coulomb_status check_request(const engine_system *system, fault *why) {
    const step_request *request = &system->step.request;
    step_inputs inputs = {.arrays.of[ARRAY_PROBE_POSITIONS] =
                              system->io.array[ARRAY_PROBE_POSITIONS],
                          .probe_count = request->probe_count,
                          .lambda = request->lambda};
    for (array_set wanted = arrays_of_outputs(outputs_of_flags(request->flags)); wanted;)
        inputs.arrays.of[array_set_take(&wanted)] = ""; /* only its presence counts */
    TRY(validate_step_flags(request->flags, KNOWN_FLAGS, why));
    return validate_step(&inputs, &system->shape, why);
}

/* The caller's views are read once, so that it may write to them again. */
static void note_import(step_progress *step) {
    step->views.in.count = 0;
    step->views.map.given = NULL;
}

step_state engine_begin_step(engine_system *system, const step_request *request, fault *why) {
    step_progress *step = &system->step;
    step_history *last = &system->last;
    step->request = *request;
    if (request->views) {
        step->views = *request->views;
        step->request.views = &step->views;
    }
    step->forwarded_bytes =
        request->was_forwarded && (request->flags & BRINGS_POSITIONS) ? last->forwarded_bytes : 0;
    step->plans = 0;
    step->sequel = 0;
    last->serial++;
    step->measured = NOT_MEASURED;
    last->forwarded_bytes = 0;
    last->pending |= (request->flags & BRINGS_POSITIONS ? STEP_NEW_POSITIONS : 0) |
                     (request->flags & BRINGS_CHARGES ? STEP_NEW_CHARGES : 0);
    last->notes = last->are_notes_delivered ? 0 : last->notes;
    last->are_notes_delivered = false;
    last->has_timings &= !request->is_timed;

    const step_state state =
        check_request(system, why) == COULOMB_OK ? look_ahead(system, why) : STEP_FAILED;
    if (state == STEP_READY || !request->views) /* a launch imports as it goes */
        return state;
    const coulomb_status imported =
        backend_of(system)->import_views(system->fixed.owner->device, &step->views, why);
    note_import(step);
    return imported == COULOMB_OK ? state : STEP_FAILED;
}

step_state engine_launch(engine_system *system, fault *why) {
    const step_request *request = &system->step.request;
    step_route route = route_of(system);
    gate *turns = system->fixed.turns;
    route.may_run_ahead = has_solver(&system->fixed) && (!turns || turns->is_alone(turns));
    system->last.is_solution_on_device = request->on_device;
    step_input *input = &system->last.input;
    input->flags = backend_flags(system);
    input->lambda = request->lambda;
    input->probe_count = (int)request->probe_count;
    input->serial = system->last.serial;
    input->done_value = request->done_value;
    if (system->plan.watch)
        input->window = monitor_window(system->plan.watch, system->last.padded_cell);
    const coulomb_status status =
        backend_of(system)->submit(system->plan.current->running, input, &route, why);
    note_import(&system->step);
    return status == COULOMB_OK ? STEP_RUNNING : STEP_FAILED;
}

static step_state take_answer(engine_system *system) {
    step_history *last = &system->last;
    last->pending = 0;
    if (system->plan.watch)
        monitor_note_step(system->plan.watch, last->input.flags);
    if (last->input.flags & STEP_TIMED) {
        memcpy(last->stage_seconds,
               backend_of(system)->stage_seconds(system->plan.current->running),
               sizeof last->stage_seconds);
        last->has_timings = true;
    }
    return succeed(system);
}

step_state engine_poll(engine_system *system, bool is_overdue, fault *why) {
    bool finished = false;
    step_problem problem = NO_PROBLEM;
    if (backend_of(system)->poll(system->plan.current->running, is_overdue, &finished, &problem,
                                 why) != COULOMB_OK)
        return STEP_FAILED;
    if (!finished)
        return STEP_RUNNING;
    if (problem == NO_PROBLEM)
        return take_answer(system);
    if ((system->step.sequel = solver_sequel(problem)))
        return STEP_READY;
    if (topology_learn(&system->fixed, problem, system->plan.current->work.precision))
        return ask_for(system, NEEDS_CHOICE, why);
    switch (PROBLEM_KIND(problem)) {
    case PROBLEM_CROWDED:    /* bins that were cut for a gas are crowded by a liquid */
    case PROBLEM_QUADRUPOLE: /* the planner knows what rounding these sources may have */
    case PROBLEM_ESCAPED:
    case PROBLEM_CHARGES_DRIFTED:
        return ask_for(system, NEEDS_CHOICE, why);
    case PROBLEM_LIST_FULL:
        return ask_for(system, NEEDS_ROOM, why);
    case PROBLEM_UNCHECKED:
        system->last.pending = 0;
        return ask_for(system, NEEDS_MEASUREMENT, why);
    default:
        problem_explain(problem, why);
        return STEP_FAILED;
    }
}

/* The planner works on the host. To it, a solution is an input. */
static coulomb_status download_inputs(const engine_system *system, fault *why) {
    const step_request *request = &system->step.request;
    const array_shape shape = shape_of_step(&system->shape, 0, request->probe_count);
    const array_set solutions =
        system->last.is_solution_on_device
            ? ARRAY_BIT(ARRAY_SOLVED_CHARGES) | ARRAY_BIT(ARRAY_SOLVED_DIPOLES)
            : 0;
    for (array_name name = 0; name < STEP_ARRAYS && request->on_device; name++)
        if (request->on_device->of[name] &&
            (!array_kinds[name].is_output || (solutions & ARRAY_BIT(name))))
            TRY(backend_of(system)->download(system->fixed.owner->device, system->io.array[name],
                                             request->on_device->of[name],
                                             array_bytes(name, &shape), why));
    return COULOMB_OK;
}

/* A rebuilt plan binds the charges to the pattern that it finds, so that must be one that the
 * choice was made for, or that the monitor can measure. */
static bool may_keep_choice(const system_plan *plan, const snapshot *now) {
    return !plan->is_outdated || now->largest_charge == 0 || isinf(plan->chosen.charge_margin) ||
           isfinite(plan->chosen.free_spread);
}

static coulomb_status check_in_full(engine_system *system, const snapshot *now, bool *still_holds,
                                    fault *why) {
    system_plan *plan = &system->plan;
    if (!may_keep_choice(plan, now))
        return COULOMB_OK;
    snapshot in_basis[CHANNELS];
    snapshot_in_basis(now, &plan->current->basis, in_basis);
    TRY(recheck(&system->fixed, in_basis, &plan->chosen, still_holds, why));
    return *still_holds && plan->is_outdated ? system_rebuild(system, in_basis, why) : COULOMB_OK;
}

static coulomb_status choose_or_check(engine_system *system, const snapshot *now, fault *why) {
    bool still_holds = false;
    if (system->step.need == NEEDS_FULL_CHECK)
        TRY(check_in_full(system, now, &still_holds, why));
    if (!still_holds) {
        TRY(system_plan_anew(system, now, why));
        system->last.notes |= COULOMB_NOTE_RECHOSEN;
        system->last.rechosen++;
    }
    system->last.notes |= COULOMB_NOTE_CHECKED;
    system->step.request.flags &= ~(uint32_t)COULOMB_STEP_CHECK;
    return COULOMB_OK;
}

/* A new choice takes far longer, so it is asked for apart. */
static coulomb_status measure(engine_system *system, fault *why) {
    bool still_holds = false;
    TRY(monitor_check(system->plan.watch, system->last.padded_cell, system->last.input.flags,
                      &system->plan.chosen, &still_holds, why));
    system->step.measured = still_holds ? HAS_PASSED : HAS_FAILED;
    system->last.notes |= still_holds ? COULOMB_NOTE_CHECKED : 0;
    return COULOMB_OK;
}

/* Timing is a courtesy, and the step goes on without it. */
static coulomb_status prepare(engine_system *system, fault *why) {
    const step_route route = route_of(system);
    const coulomb_status status = backend_of(system)->prepare(system->plan.current->running,
                                                              backend_flags(system), &route, why);
    if (status == COULOMB_OK || !system->step.request.is_timed)
        return status;
    system->step.request.is_timed = false;
    return COULOMB_OK;
}

static coulomb_status meet_need(engine_system *system, fault *why) {
    const step_progress *step = &system->step;
    if (step->need == NEEDS_ROOM)
        return backend_make_room(system->fixed.owner, system->plan.current->running, why);
    if (step->need == NEEDS_PREPARATION)
        return prepare(system, why);
    TRY(download_inputs(system, why));
    if (step->need == NEEDS_MEASUREMENT)
        return measure(system, why);
    snapshot now[CHANNELS] = {0};
    const snapshot_request request = {step->request.cell, &system->io,
                                      (int)step->request.probe_count,
                                      step->need == NEEDS_CHOICE ? NULL : &system->plan.around};
    coulomb_status status = snapshot_take(&system->fixed, &request, now, why);
    if (status == COULOMB_OK)
        status = choose_or_check(system, now, why);
    snapshot_free(now);
    return status;
}

step_state engine_replan(engine_system *system, fault *why) {
    system->step.forwarded_bytes = 0; /* they went to buffers that may not last */
    return meet_need(system, why) == COULOMB_OK ? look_ahead(system, why) : STEP_FAILED;
}

demand engine_step_demand(const engine_system *system) {
    return system->plan.current->work.load;
}

plan_need engine_need(const engine_system *system) {
    return system->step.need;
}

uint32_t engine_step_notes(const engine_system *system) {
    return system->last.notes;
}

bool engine_get_timings(const engine_system *system, double seconds[STAGES]) {
    memcpy(seconds, system->last.stage_seconds, sizeof system->last.stage_seconds);
    return system->last.has_timings || !system->plan.current;
}

bool engine_forward_positions(engine_system *system, size_t bytes) {
    size_t *sent = &system->last.forwarded_bytes;
    if (bytes <= *sent || !backend_of(system)->forward_positions || !system->plan.current)
        return false;
    backend_of(system)->forward_positions(system->plan.current->running, *sent, bytes);
    *sent = bytes;
    return true;
}
