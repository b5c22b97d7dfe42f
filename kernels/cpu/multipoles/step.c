/* The stages that go over the atoms once: sources, the solver's vectors, and the outputs. */
#include "kernels/cpu/multipoles/stages.h"
#include "kernels/math/multipoles/outputs.h"

#include <string.h>

static void add_share(const multipole_work *work, bound_share share) {
    for (int which = 0; which < BOUND_SUMS && share.constraint >= 0; which++) {
        unsigned long long word[2];
        split_into_words(share.value[which], word);
        for (int n = 0; n < 2; n++)
            work->constraints[share.constraint].sum[which][n] += word[n];
    }
}

/* Rows past the atoms have none. */
static double *strength_at(instance *self, int row) {
    return row < self->work->atoms ? &self->channel[CHANNEL_COULOMB].charge[row] : NULL;
}

static step_problem apply_solution(instance *self, bool is_guess) {
    const multipole_work *work = &self->multipoles;
    step_problem problem = NO_PROBLEM;
    double sums[SUMS] = {0};
    for (int row = 0; row < solver_rows(work); row++)
        problem = lesser_problem(problem,
                                 solver_apply(work, is_guess, row, strength_at(self, row), sums));
    keep_totals(work, sums);
    return lesser_problem(problem, settle_apply(work, sums, self->charges));
}

static step_problem open_solver(instance *self) {
    const multipole_work *work = &self->multipoles;
    step_problem problem = NO_PROBLEM;
    double sums[SUMS] = {0};
    for (int row = 0; row < solver_rows(work); row++)
        problem = lesser_problem(problem, solver_load(work, &self->step, row, work->given, sums));
    problem = lesser_problem(problem, settle_load(work, &self->step, sums));
    for (int row = 0; row < work->atoms; row++)
        add_share(work, solver_guess(work, row));
    return lesser_problem(problem, apply_solution(self, true));
}

step_problem multipoles_load(instance *self) {
    const multipole_work *work = &self->multipoles;
    if (work->rules.solver)
        return open_solver(self);
    if (!(self->step.flags & STEP_NEW_CHARGES))
        return NO_PROBLEM;
    step_problem problem = NO_PROBLEM;
    double sums[SUMS] = {0};
    for (int atom = 0; atom < work->atoms; atom++) {
        double source[SOURCE_PARTS];
        problem = lesser_problem(problem, load_source(work, atom, source));
        place_source(work, atom, source, strength_at(self, atom), sums);
    }
    keep_totals(work, sums);
    return lesser_problem(problem, settle_strengths(work, sums, self->charges));
}

step_problem multipoles_close(instance *self) {
    return apply_solution(self, false);
}

static step_problem find_effects(cpu_channel *self, multipole_detail detail) {
    const step_problem problem = multipoles_near(self, detail);
    cpu_end_stage(self->system, STAGE_PAIRS);
    multipoles_far(self, detail);
    return problem;
}

static step_problem combine(instance *self, multipole_detail detail) {
    const multipole_work *work = &self->multipoles;
    cpu_channel *coulomb = &self->channel[CHANNEL_COULOMB];
    step_problem problem = NO_PROBLEM;
    multipole_sums sums = {0};
    for (int atom = 0; atom < work->atoms; atom++) {
        double far[4];
        problem = lesser_problem(problem, combine_effects(work, &self->step, detail, atom,
                                                          coulomb->field[atom], far, &sums));
        cpu_add_far_field(coulomb, atom, far);
    }
    memcpy(coulomb->sums->pairs, sums.pairs, sizeof sums.pairs);
    memcpy(self->multipole_terms, sums.terms, sizeof sums.terms);
    return problem;
}

static step_problem judge(instance *self) {
    const multipole_work *work = &self->multipoles;
    double sums[SUMS] = {0}, effect[EFFECT_PARTS];
    for (int atom = 0; atom < work->atoms; atom++)
        if (is_free_atom(work, atom))
            add_share(work, combine_residual(work, &self->step, atom, effect));
    for (int atom = 0; atom < work->atoms; atom++)
        solver_judge(work, atom, sums);
    return settle_judge(work, &self->step, self->step.flags & STEP_CLOSES, sums);
}

step_problem multipoles_compute(instance *self) {
    const uint32_t flags = self->step.flags;
    const multipole_rules *rules = &self->work->multipoles;
    /* A closing needs the response beside the forces. */
    const multipole_detail detail = detail_of(rules, flags | (rules->solver ? STEP_POTENTIALS : 0));
    cpu_channel *coulomb = &self->channel[CHANNEL_COULOMB];
    if (has_vdw_effects(self->work) && (flags & STEP_FURTHER_OUTPUTS) && !(flags & STEP_CLOSES))
        find_effects(&self->channel[CHANNEL_VDW], (multipole_detail){0, DETAIL_ALL});
    coulomb->wants_energy = flags & STEP_ENERGY;
    *coulomb->sums = (channel_sums){0};
    step_problem problem = find_effects(coulomb, detail);
    if (problem == NO_PROBLEM && rules->solver)
        problem = judge(self);
    return problem == NO_PROBLEM ? combine(self, detail) : problem;
}

step_problem multipoles_iterate(instance *self) {
    const multipole_work *work = &self->multipoles;
    const multipole_detail detail = detail_of(&work->rules, STEP_ITERATES);
    double totals[SUMS] = {0}, products[SUMS] = {0}, norms[SUMS] = {0}, effect[EFFECT_PARTS];
    for (int row = 0; row < solver_rows(work); row++)
        solver_turn(work, row, strength_at(self, row), totals);
    keep_totals(work, totals);
    self->channel[CHANNEL_COULOMB].wants_energy = false;
    step_problem problem = find_effects(&self->channel[CHANNEL_COULOMB], detail);
    for (int atom = 0; atom < work->atoms; atom++)
        if (is_free_atom(work, atom))
            add_share(work, combine_product(work, &self->step, atom, effect, products));
    problem = lesser_problem(problem, settle_product(work, products));
    if (problem != NO_PROBLEM)
        return problem;
    for (int atom = 0; atom < work->atoms; atom++)
        solver_advance(work, atom, norms);
    return settle_advance(work, norms);
}
