/* Creates a system, and gives it its plans. */
#include "kernels/engine/system.h"

#include "kernels/engine/problem.h"
#include "kernels/model/revision.h"

#include <stdlib.h>

/* A solver's plan is for the sources that it finds, so it may take a few to agree with them. */
enum { MOST_SOLVER_PLANS = 4 };

/* A first step loads the kernels, sorts the atoms and meets any limit that the plan runs into. */
static coulomb_status run_first_step(engine_system *system, const snapshot *now, setup *fresh,
                                     bool *is_settled, fault *why) {
    const job *work = &fresh->work;
    const step_input first = {.flags = work->constants.is_monitored ? STEP_ANCHOR | STEP_ENERGY : 0,
                              .serial = system->last.serial - 1};
    step_problem problem = NO_PROBLEM;
    TRY(setup_attempt(fresh, now->cell, first, &problem, why));
    if (!has_solver(&system->fixed) || !is_settled)
        return problem_explain(problem, why);
    *is_settled = problem == NO_PROBLEM && snapshot_has_solution(now, &system->io);
    return PROBLEM_KIND(problem) == PROBLEM_CHARGES_DRIFTED ||
                   topology_learn(&system->fixed, problem, work->precision)
               ? COULOMB_OK
               : problem_explain(problem, why);
}

/* If a solver's solution calls for another plan, it only clears *is_settled. That is NULL where no
 * other plan will follow. */
static coulomb_status adopt(engine_system *system, const snapshot *now, const choice *chosen,
                            bool *is_settled, fault *why) {
    setup *fresh = NULL;
    const setup_request request = {
        .fixed = &system->fixed,
        .planned = now,
        .values = {chosen->values[CHANNEL_COULOMB], chosen->values[CHANNEL_VDW]},
        .terms = system->fixed.options.terms,
        .is_monitored = monitor_is_needed(&system->fixed, chosen),
        .charge_margin = chosen->charge_margin,
        .free_spread = chosen->free_spread,
        .allowed_error = chosen->measured[CHANNEL_COULOMB].allowed_error,
        .io = system->io,
    };
    TRY(setup_create(&request, &fresh, why));
    monitor *watch = NULL;
    coulomb_status status = run_first_step(system, now, fresh, is_settled, why);
    const bool is_wanted = !is_settled || *is_settled;
    if (status == COULOMB_OK && is_wanted && request.is_monitored)
        status = monitor_open(&system->fixed, now, chosen, fresh, &watch, why);
    const bool is_adopted = status == COULOMB_OK && is_wanted;
    monitor_close(is_adopted ? system->plan.watch : watch);
    setup_destroy(is_adopted ? system->plan.current : fresh);
    if (is_adopted) {
        system->plan.current = fresh;
        system->plan.watch = watch;
    }
    return status;
}

static void start_afresh(engine_system *system) {
    system->plan.is_outdated = system->plan.is_unsuited = false;
    system->last.has_geometry = false;
    system->last.is_solution_on_device = false;
    system->step.measured = NOT_MEASURED;
}

static coulomb_status try_plan(engine_system *system, const snapshot *now, bool *is_settled,
                               fault *why) {
    choice chosen;
    TRY(tune(&system->fixed, now, &chosen, why));
    if (system->fixed.atoms)
        TRY(adopt(system, now, &chosen, is_settled, why));
    if (is_settled && !*is_settled)
        return COULOMB_OK;
    system->plan.chosen = chosen;
    system->plan.around = now->around;
    start_afresh(system);
    return COULOMB_OK;
}

static coulomb_status plan_for_solution(engine_system *system, const double cell[9], fault *why) {
    bool is_settled = false;
    for (int plans = 2; !is_settled; plans++) {
        snapshot now[CHANNELS] = {0};
        is_settled = true;
        coulomb_status status = snapshot_take(
            &system->fixed, &(snapshot_request){.cell = cell, .io = &system->io}, now, why);
        if (status == COULOMB_OK)
            status = try_plan(system, now, plans < MOST_SOLVER_PLANS ? &is_settled : NULL, why);
        snapshot_free(now);
        TRY(status);
    }
    return COULOMB_OK;
}

coulomb_status system_plan_anew(engine_system *system, const snapshot *now, fault *why) {
    bool is_settled = true;
    TRY(try_plan(system, now, &is_settled, why));
    return is_settled ? COULOMB_OK : plan_for_solution(system, now->cell, why);
}

coulomb_status system_rebuild(engine_system *system, const snapshot *now, fault *why) {
    bool is_settled = true;
    TRY(adopt(system, now, &system->plan.chosen, &is_settled, why));
    if (!is_settled)
        return plan_for_solution(system, now->cell, why);
    start_afresh(system);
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

coulomb_status engine_create(engine *self, const system_request *request, engine_system **out,
                             fault *why) {
    engine_system *system = calloc(1, sizeof *system);
    if (!system)
        return FAIL_MEMORY(why);
    system->shape = request->shape;
    system->io = request->io;
    snapshot first[CHANNELS] = {0};
    coulomb_status status = topology_init(&system->fixed, self, request, why);
    start_solution(&system->io, system->fixed.atoms);
    if (request->earlier_alpha != 0)
        freeze_split(system, request->earlier_alpha, request->earlier_cutoff);
    if (status == COULOMB_OK)
        status = snapshot_take(&system->fixed,
                               &(snapshot_request){.cell = request->cell, .io = &system->io}, first,
                               why);
    if (status == COULOMB_OK)
        status = system_plan_anew(system, first, why);
    snapshot_free(first);
    if (status != COULOMB_OK) {
        engine_destroy(system);
        return status;
    }
    const parameters *values = &system->plan.chosen.values[CHANNEL_COULOMB];
    freeze_split(system, values->alpha, values->cutoff);
    *out = system;
    return COULOMB_OK;
}

void engine_destroy(engine_system *system) {
    if (!system)
        return;
    monitor_close(system->plan.watch);
    setup_destroy(system->plan.current);
    topology_free(&system->fixed);
    free(system);
}

/* Once the topology has changed, a device that fails is left for the next step to report. */
coulomb_status engine_set_parameters(engine_system *system, const coulomb_parameters *given,
                                     fault *why) {
    system_plan *plan = &system->plan;
    revision done;
    TRY(topology_revise(&system->fixed, given, &done, why));
    if (!plan->current)
        return COULOMB_OK;
    fault ignored;
    if (revision_touches_sites(&done))
        plan->is_unsuited = !choice_suits_sites(&system->fixed, &plan->chosen);
    plan->is_outdated = plan->is_outdated || done.has_new_sites ||
                        setup_refresh(plan->current, &done.changed, &ignored) != COULOMB_OK;
    system->last.input.vdw = plan->current->offsets;
    if (plan->watch && !plan->is_outdated)
        monitor_note_change(plan->watch, &done.changed);
    return COULOMB_OK;
}

static coulomb_plan public_plan(const engine_system *system) {
    const choice *chosen = &system->plan.chosen;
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
        .modes =
            system->plan.current ? system->plan.current->work.channel[CHANNEL_COULOMB].modes : 0,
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

system_summary engine_summarise(const engine_system *system) {
    const setup *current = system->plan.current;
    return (system_summary){public_plan(system), current ? current->work.constants.narrow_unit : 0,
                            setup_bytes(current) + monitor_bytes(system->plan.watch),
                            system->last.rechosen};
}
