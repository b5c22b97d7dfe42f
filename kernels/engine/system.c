/* A resident system: its current plan, its steps, and when to plan again. */
#include "kernels/engine/backend.h"
#include "kernels/engine/problem.h"
#include "kernels/tune/monitor.h"

#include <stdlib.h>
#include <string.h>

struct engine_system {
    topology fixed;
    job_io io;
    choice chosen;
    enclosure around;
    setup *current; /* NULL without atoms */
    monitor *watch; /* NULL if it has no error to watch */

    step_input input; /* its geometry belongs to cell */
    double cell[9], padded_cell[9];
    bool has_geometry;
    uint32_t pending; /* the STEP_NEW_* inputs that the back end has not yet accepted */
    plan_need need;
    enum { NOT_MEASURED, HAS_PASSED, HAS_FAILED } measured; /* this step, by the monitor */
};

/* A first step loads the kernels, sorts the atoms and meets any limit that the plan runs into. */
static coulomb_status adopt(engine_system *system, const snapshot *now, const choice *chosen,
                            uint32_t spent_ticket, fault *why) {
    setup *fresh = NULL;
    const setup_request request = {
        .fixed = &system->fixed,
        .planned = now,
        .values = {chosen->values[CHANNEL_COULOMB], chosen->values[CHANNEL_VDW]},
        .terms = system->fixed.options.terms,
        .is_monitored = monitor_is_needed(&system->fixed, chosen),
        .charge_margin = chosen->charge_margin,
        .io = system->io,
    };
    TRY(setup_create(&request, &fresh, why));
    const step_input first = {.flags = request.is_monitored ? STEP_ANCHOR | STEP_ENERGY : 0,
                              .ticket = spent_ticket};
    monitor *watch = NULL;
    coulomb_status status = setup_run(fresh, now->cell, first, why);
    if (status == COULOMB_OK && request.is_monitored)
        status = monitor_open(&system->fixed, now, chosen, fresh, &watch, why);
    monitor_close(status == COULOMB_OK ? system->watch : watch);
    setup_destroy(status == COULOMB_OK ? system->current : fresh);
    TRY(status);
    system->current = fresh;
    system->watch = watch;
    return COULOMB_OK;
}

static coulomb_status plan_anew(engine_system *system, const snapshot *now, uint32_t spent_ticket,
                                fault *why) {
    choice chosen;
    TRY(tune(&system->fixed, now, &chosen, why));
    if (system->fixed.atoms)
        TRY(adopt(system, now, &chosen, spent_ticket, why));
    system->chosen = chosen;
    system->around = now->around;
    system->has_geometry = false;
    system->measured = NOT_MEASURED;
    return COULOMB_OK;
}

/* Whoever computes the other terms has been told the split, so it must not move. */
static void freeze_split(engine_system *system, double alpha, double cutoff) {
    coulomb_options *options = &system->fixed.options;
    if (has_all_coulomb_terms(options))
        return;
    options->alpha = alpha;
    if (!(options->terms & COULOMB_TERM_PAIRS))
        options->cutoff = cutoff;
}

coulomb_status engine_create(const system_request *request, engine_system **out, fault *why) {
    engine_system *system = calloc(1, sizeof *system);
    if (!system)
        return FAIL_MEMORY(why);
    system->io = request->io;
    snapshot first[CHANNELS] = {0};
    coulomb_status status = topology_init(&system->fixed, request, why);
    if (request->earlier_alpha != 0)
        freeze_split(system, request->earlier_alpha, request->earlier_cutoff);
    if (status == COULOMB_OK)
        status = snapshot_take(&system->fixed,
                               &(snapshot_request){.cell = request->cell, .io = &system->io}, first,
                               why);
    if (status == COULOMB_OK)
        status = plan_anew(system, first, 0, why);
    snapshot_free(first);
    if (status != COULOMB_OK) {
        engine_destroy(system);
        return status;
    }
    const parameters *values = &system->chosen.values[CHANNEL_COULOMB];
    freeze_split(system, values->alpha, values->cutoff);
    *out = system;
    return COULOMB_OK;
}

void engine_destroy(engine_system *system) {
    if (!system)
        return;
    monitor_close(system->watch);
    setup_destroy(system->current);
    topology_free(&system->fixed);
    free(system);
}

coulomb_plan engine_get_plan(const engine_system *system) {
    const choice *chosen = &system->chosen;
    const parameters *values = &chosen->values[CHANNEL_COULOMB],
                     *vdw = &chosen->values[CHANNEL_VDW];
    const bool is_tabulated = has_split(values) && !values->polynomial_terms;
    return (coulomb_plan){
        .size = sizeof(coulomb_plan),
        .tolerance = system->fixed.is_promised ? system->fixed.options.tolerance : 0,
        .measured_error = chosen->measured[CHANNEL_COULOMB].error,
        .cutoff = values->cutoff,
        .alpha = values->alpha,
        .bandwidth = bandwidth_of(values),
        .max_stretch = chosen->max_stretch,
        .min_stretch = chosen->min_stretch,
        .grid = {values->grid[0], values->grid[1], values->grid[2]},
        .order = values->order,
        .differentiation = values->is_ik   ? COULOMB_DIFFERENTIATION_IK
                           : values->order ? COULOMB_DIFFERENTIATION_ANALYTIC
                                           : 0,
        .modes = system->current ? system->current->work.channel[CHANNEL_COULOMB].modes : 0,
        .method = values->method,
        .precision = values->precision,
        .terms = system->fixed.options.terms,
        .pair_kernel =
            is_tabulated ? COULOMB_PAIR_KERNEL_TABULATED : COULOMB_PAIR_KERNEL_ANALYTICAL,
        .deterministic =
            system->fixed.options.deterministic == COULOMB_OFF ? COULOMB_OFF : COULOMB_ON,
        .vdw_tolerance = vdw->order ? system->fixed.options.tolerance : 0,
        .vdw_measured_error = chosen->measured[CHANNEL_VDW].error,
        .vdw_alpha = vdw->alpha,
        .vdw_reach = vdw->order ? vdw->cutoff : 0,
        .vdw_grid = {vdw->grid[0], vdw->grid[1], vdw->grid[2]},
        .vdw_order = vdw->order,
    };
}

uint64_t engine_system_bytes(const engine_system *system) {
    return setup_bytes(system->current) + monitor_bytes(system->watch);
}

double engine_narrow_unit(const engine_system *system) {
    return system->current ? system->current->work.constants.narrow_unit : 0;
}

static step_state ask_for(engine_system *system, plan_need need) {
    system->need = need;
    return STEP_NEEDS_PLAN;
}

static bool is_within_margins(const engine_system *system, const double cell[9]) {
    const choice *chosen = &system->chosen;
    const double *planned = system->current->planned_cell;
    return cell_is_within(chosen->cell, cell, chosen->min_stretch, chosen->max_stretch) &&
           (cell_equals(chosen->cell, planned) ||
            cell_is_within(planned, cell, 1 / MOST_STRETCH, MOST_STRETCH));
}

static step_state follow_cell(engine_system *system, const double given[9], fault *why) {
    if (system->has_geometry && cell_equals(given, system->cell))
        return STEP_RUNNING;
    double *cell = system->padded_cell;
    system->has_geometry = false;
    system->pending |= STEP_NEW_CELL | STEP_NEW_POSITIONS;
    if (enclosure_cell(&system->around, given, cell, why) != COULOMB_OK)
        return STEP_FAILED;
    if (!system->current)
        return STEP_DONE;
    if (!is_within_margins(system, cell))
        return ask_for(system, NEEDS_CHOICE);
    if (setup_geometry(system->current, cell, &system->input, why) != COULOMB_OK)
        return STEP_FAILED;
    memcpy(system->cell, given, sizeof system->cell);
    system->has_geometry = true;
    return STEP_RUNNING;
}

void engine_note_inputs(engine_system *system, uint32_t flags) {
    system->pending |= flags & STEP_ALL_NEW;
    system->measured = NOT_MEASURED;
}

bool engine_forward_positions(engine_system *system, size_t from_byte, size_t to_byte) {
    if (!active_backend()->forward_positions || !system->current)
        return false;
    active_backend()->forward_positions(system->current->running, from_byte, to_byte);
    return true;
}

demand engine_step_demand(const engine_system *system) {
    return system->current ? system->current->work.load : (demand){0};
}

step_state engine_submit(engine_system *system, const step_request *step, fault *why) {
    const step_state state = follow_cell(system, step->cell, why);
    if (state != STEP_RUNNING)
        return state;
    if (system->measured == HAS_FAILED || (step->probe_count && system->around.has_no_scale))
        return ask_for(system, NEEDS_CHOICE);
    if (step->check)
        return ask_for(system, NEEDS_FULL_CHECK);
    system->input.flags = (step->flags & ~STEP_ALL_NEW) | system->pending |
                          (system->measured == HAS_PASSED ? STEP_ANCHOR : 0);
    system->input.lambda = step->lambda;
    system->input.probe_count = (int)step->probe_count;
    system->input.ticket = step->ticket;
    if (system->watch)
        system->input.window = monitor_window(system->watch, system->padded_cell);
    const coulomb_status status = active_backend()->submit(system->current->running, &system->input,
                                                           step->forwarded_bytes, why);
    return status == COULOMB_OK ? STEP_RUNNING : STEP_FAILED;
}

step_state engine_poll(engine_system *system, fault *why) {
    bool finished = false;
    step_problem problem = NO_PROBLEM;
    if (active_backend()->poll(system->current->running, &finished, &problem, why) != COULOMB_OK)
        return STEP_FAILED;
    if (!finished)
        return STEP_RUNNING;
    if (problem == NO_PROBLEM) {
        system->pending = 0;
        if (system->watch)
            monitor_note_step(system->watch, system->input.flags);
        return STEP_DONE;
    }
    problem_explain(problem, why);
    switch (PROBLEM_KIND(problem)) {
    case PROBLEM_CROWDED: /* bins that were cut for a gas are crowded by a liquid */
    case PROBLEM_ESCAPED:
    case PROBLEM_CHARGES_DRIFTED:
        return ask_for(system, NEEDS_CHOICE);
    case PROBLEM_LIST_FULL:
        return ask_for(system, NEEDS_ROOM);
    case PROBLEM_UNCHECKED:
        system->pending = 0;
        return ask_for(system, NEEDS_MEASUREMENT);
    default:
        return STEP_FAILED;
    }
}

coulomb_status engine_prepare_timing(engine_system *system, fault *why) {
    return system->current && active_backend()->prepare_timing
               ? active_backend()->prepare_timing(system->current->running, why)
               : COULOMB_OK;
}

bool engine_get_timings(const engine_system *system, double seconds[STAGES]) {
    static const double without_atoms[STAGES];
    const double *measured =
        system->current ? active_backend()->stage_seconds(system->current->running) : without_atoms;
    if (measured)
        memcpy(seconds, measured, sizeof without_atoms);
    return measured != NULL;
}

static coulomb_status replan(engine_system *system, const snapshot *now, const step_request *step,
                             uint32_t *notes, fault *why) {
    bool still_holds = false;
    if (system->need == NEEDS_FULL_CHECK)
        TRY(recheck(&system->fixed, now, &system->current->basis, &system->chosen, &still_holds,
                    why));
    if (!still_holds) {
        TRY(plan_anew(system, now, step->ticket - 1, why));
        *notes |= COULOMB_NOTE_RECHOSEN;
    }
    *notes |= COULOMB_NOTE_CHECKED;
    return COULOMB_OK;
}

plan_need engine_need(const engine_system *system) {
    return system->need;
}

/* A new choice takes far longer, so it is asked for apart. */
static coulomb_status measure(engine_system *system, uint32_t *notes, fault *why) {
    bool still_holds = false;
    TRY(monitor_check(system->watch, system->padded_cell, system->input.flags, &system->chosen,
                      &still_holds, why));
    system->measured = still_holds ? HAS_PASSED : HAS_FAILED;
    *notes |= still_holds ? COULOMB_NOTE_CHECKED : 0;
    return COULOMB_OK;
}

coulomb_status engine_replan(engine_system *system, const step_request *step, uint32_t *notes,
                             fault *why) {
    if (system->need == NEEDS_ROOM)
        return backend_make_room(system->current->running, why);
    if (system->need == NEEDS_MEASUREMENT)
        return measure(system, notes, why);
    snapshot now[CHANNELS] = {0};
    const snapshot_request request = {step->cell, &system->io, (int)step->probe_count,
                                      system->need == NEEDS_CHOICE ? NULL : &system->around};
    coulomb_status status = snapshot_take(&system->fixed, &request, now, why);
    if (status == COULOMB_OK)
        status = replan(system, now, step, notes, why);
    snapshot_free(now);
    return status;
}
