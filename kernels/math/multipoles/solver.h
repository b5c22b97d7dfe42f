/* Charge equilibration and polarisation, by preconditioned conjugate gradients (Hestenes and
 * Stiefel 1952). The matrix is a multipole step's response; its diagonal, the hardness or the
 * inverse polarisability, preconditions. Totals are kept by taking each constraint's multiplier out
 * of the residual (Gould, Hribar and Nocedal 2001).
 *
 *     opening:    load - guess - apply - response - residual - judge
 *     iteration:  turn - response - product - advance
 *     closing:    apply - all effects - residual - judge - outputs
 *
 * A stage is a function of one row, and one that settles its sums. A step's answer is that of the
 * closing whose true residual passes.
 *
 * Conjugate gradients would also find a saddle, if symmetry hid its falling direction. So a first
 * solve, a jump, a softer system or a small one starts with a direction of noise, the probe. Where
 * the guess is right already, the iterations that follow are dry: they leave the solution alone. */
#ifndef KERNELS_MATH_MULTIPOLES_SOLVER_H
#define KERNELS_MATH_MULTIPOLES_SOLVER_H

#include "kernels/math/multipoles/sources.h"

HOST_DEVICE int solver_width(const multipole_rules *rules) {
    return rules->solver == SOLVER_POLARIZES ? 3 : 1;
}

/* A row stands for the atom, and the constraint, of its number. */
HOST_DEVICE int solver_rows(const multipole_work *work) {
    return work->atoms > work->rules.groups ? work->atoms : work->rules.groups + 1;
}

/* What a row adds to its constraint's sums. The back end adds it, in two words. */
typedef struct bound_share {
    int constraint; /* or -1 */
    double value[BOUND_SUMS];
} bound_share;

HOST_DEVICE void split_into_words(double value, unsigned long long word[2]) {
    const double scaled = fmin(fmax(value, -0x1p40), 0x1p40) * 0x1p20, whole = rint(scaled);
    word[0] = (unsigned long long)(long long)whole;
    word[1] = (unsigned long long)(long long)rint((scaled - whole) * 0x1p38);
}

HOST_DEVICE double bound_sum(const constraint *own, int which) {
    return ((double)(long long)own->sum[which][0] +
            (double)(long long)own->sum[which][1] * 0x1p-38) *
           0x1p-20;
}

/* The mean over the atom's constraint, weighted by mobility. 0 if it has none. */
HOST_DEVICE double bound_mean(const multipole_work *work, const unknown *own, int which) {
    if (own->constraint < 0)
        return 0;
    const constraint *bound = &work->constraints[own->constraint];
    return bound_sum(bound, which) / bound_sum(bound, BOUND_MOBILITY);
}

HOST_DEVICE void clear_bound(const multipole_work *work, int row, int which) {
    if (row <= work->rules.groups)
        work->constraints[row].sum[which][0] = work->constraints[row].sum[which][1] = 0;
}

/* A residual that is the same for an entry every time, and has a norm of about 1. */
HOST_DEVICE double noise_at(size_t entry, double mobility) {
    uint32_t x = (uint32_t)entry;
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 15) * 0x2c1b3c6dU + 0x9e3779b9U;
    return ((double)(x ^ x >> 16) * 0x1p-32 - 0.5) * 3.46 * inverse_sqrt(mobility);
}

/* ---- Load ---- */

enum { LOAD_FIXED, LOAD_BOUND, LOAD_MISSES }; /* the last for each order of extrapolation from 0 */

/* A total may be NaN, for none. */
HOST_DEVICE double read_setting(const job_io *io, array_name name, int index, bool is_total,
                                step_problem *problem) {
    const double none = is_total ? (double)NAN : 0;
    const double value =
        io->array[name] ? array_read(COULOMB_FLOAT64, io->array[name], (size_t)index) : none;
    if (fabs(value) <= MAX_MAGNITUDE || (is_total && isnan(value)))
        return value;
    *problem = lesser_problem(*problem, PROBLEM(PROBLEM_VALUE, index, name));
    return none;
}

/* In the caller's units. */
HOST_DEVICE step_problem read_unknown(const job_io *io, int groups, int atom, unknown *out) {
    step_problem problem = NO_PROBLEM;
    out->constraint = -1;
    out->mobility = read_value(io, ARRAY_POLARIZABILITIES, atom, 0, &problem);
    out->electronegativity = 0;
    out->group = io->array[ARRAY_GROUPS] ? ((const volatile int32_t *)io->array[ARRAY_GROUPS])[atom]
                                         : groups;
    if (io->array[ARRAY_GROUPS] && (out->group < COULOMB_FIXED_CHARGE || out->group >= groups)) {
        out->group = COULOMB_FIXED_CHARGE;
        return PROBLEM(PROBLEM_VALUE, atom, ARRAY_GROUPS);
    }
    if (!io->array[ARRAY_HARDNESSES] || out->group == COULOMB_FIXED_CHARGE)
        return problem;
    out->electronegativity =
        read_value(io, ARRAY_ELECTRONEGATIVITIES, atom, -MAX_MAGNITUDE, &problem);
    const double hardness = read_value(io, ARRAY_HARDNESSES, atom, -MAX_MAGNITUDE, &problem);
    out->mobility = hardness >= MIN_MAGNITUDE ? 1 / hardness : 0;
    return out->mobility > 0 ? problem
                             : lesser_problem(problem, PROBLEM(PROBLEM_HARDNESS, atom, 0));
}

FORMULA step_problem load_unknown(const multipole_work *work, int atom, real *given) {
    const job_constants *units = &work->constants;
    const double per_length = work->rules.per_length;
    double source[SOURCE_PARTS];
    unknown own;
    const step_problem problem = lesser_problem(
        load_source(work, atom, source), read_unknown(&work->io, work->rules.groups, atom, &own));
    const bool equilibrates = work->rules.solver == SOLVER_EQUILIBRATES;
    own.mobility *= equilibrates ? units->potential_unit / units->charge_unit
                                 : per_length * per_length * per_length;
    own.electronegativity /= units->potential_unit;
    work->unknowns[atom] = own;
    if (equilibrates && own.mobility > 0)
        source[SOURCE_CHARGE] = 0;
    UNROLLED
    for (int part = 0; part < SOURCE_PARTS; part++)
        given[(size_t)atom * SOURCE_PARTS + part] = (real)source[part];
    return problem;
}

HOST_DEVICE step_problem load_group(const multipole_work *work, int group) {
    step_problem problem = NO_PROBLEM;
    constraint *own = &work->constraints[group];
    own->total = read_setting(&work->io, ARRAY_GROUP_CHARGES, group, true, &problem) /
                 work->constants.charge_unit;
    own->potential = read_setting(&work->io, ARRAY_GROUP_POTENTIALS, group, false, &problem) /
                     work->constants.potential_unit;
    return problem;
}

HOST_DEVICE bool has_solution_to_keep(const solver_state *state, const step_input *step) {
    return state->is_solved && state->serial != step->serial;
}

/* Each new difference is also by how much the extrapolation of that order would have missed. */
HOST_DEVICE void keep_solution(const multipole_work *work, size_t entry, double sums[SUMS]) {
    double miss = work->solution[entry];
    UNROLLED
    for (int order = 0; order <= SOLVER_HISTORY; order++) {
        sums[LOAD_MISSES + order] += miss * miss;
        if (order == SOLVER_HISTORY)
            break;
        const double before = work->difference[order][entry];
        work->difference[order][entry] = miss;
        miss -= before;
    }
}

/* The fixed charges are summed as they came, since a float would spoil the total. */
FORMULA step_problem solver_load(const multipole_work *work, const step_input *step, int row,
                                 real *given, double sums[SUMS]) {
    const bool is_new = step->flags & STEP_NEW_CHARGES;
    const int width = solver_width(&work->rules);
    step_problem problem = NO_PROBLEM;
    for (int which = 0; which < BOUND_SUMS; which++)
        clear_bound(work, row, which);
    if (is_new && row < work->rules.groups) {
        problem = load_group(work, row);
        sums[LOAD_BOUND] += isnan(work->constraints[row].total) ? 0 : work->constraints[row].total;
    }
    if (row >= work->atoms)
        return problem;
    if (is_new) {
        problem = lesser_problem(problem, load_unknown(work, row, given));
        if (work->unknowns[row].group == COULOMB_FIXED_CHARGE)
            sums[LOAD_FIXED] += read_value(&work->io, ARRAY_CHARGES, row, -MAX_MAGNITUDE, &problem);
    }
    for (int c = 0; c < width && has_solution_to_keep(&work->state->solver, step); c++)
        keep_solution(work, (size_t)row * width + c, sums);
    return problem;
}

HOST_DEVICE step_problem settle_load(const multipole_work *work, const step_input *step,
                                     const double sums[SUMS]) {
    solver_state *state = &work->state->solver;
    step_problem problem = NO_PROBLEM;
    if (step->flags & STEP_NEW_CHARGES) {
        const double total = read_setting(&work->io, ARRAY_TOTAL_CHARGE, 0, true, &problem);
        work->constraints[work->rules.groups].total =
            (total - sums[LOAD_FIXED]) / work->constants.charge_unit - sums[LOAD_BOUND];
        for (int c = 0; c < 3; c++)
            state->external[c] = read_setting(&work->io, ARRAY_EXTERNAL_FIELD, c, false, &problem) /
                                 work->constants.field_unit;
    }
    state->is_resumed = state->serial == step->serial;
    if (state->is_resumed)
        return problem;
    if (state->is_solved) {
        state->order = state->history == 0;
        for (int order = 1; order <= state->history; order++)
            if (sums[LOAD_MISSES + order] < sums[LOAD_MISSES + state->order])
                state->order = order;
        state->history += state->history < SOLVER_HISTORY;
    } else {
        state->probed_softness = 0;
    }
    state->serial = step->serial;
    state->is_solved = state->has_probed = false;
    state->iterations = state->restarts = 0;
    return problem;
}

/* ---- Guess and apply ---- */

HOST_DEVICE bound_share solver_guess(const multipole_work *work, int row) {
    const solver_state *state = &work->state->solver;
    bound_share share = {-1, {0, 0, 0, 0}};
    if (row >= work->atoms)
        return share;
    unknown *own = &work->unknowns[row];
    const int width = solver_width(&work->rules);
    for (size_t entry = (size_t)row * width; entry < (size_t)(row + 1) * width; entry++) {
        double guess = state->is_resumed ? work->solution[entry] : 0;
        UNROLLED
        for (int order = 0; order < SOLVER_HISTORY; order++)
            if (order < state->order && !state->is_resumed)
                guess += work->difference[order][entry];
        work->solution[entry] = own->mobility > 0 ? guess : 0;
    }
    if (work->rules.solver != SOLVER_EQUILIBRATES || own->mobility == 0)
        return share;
    const int bound = isnan(work->constraints[own->group].total) ? work->rules.groups : own->group;
    share.constraint = own->constraint = isnan(work->constraints[bound].total) ? -1 : bound;
    share.value[BOUND_MOBILITY] = own->mobility;
    share.value[BOUND_CHARGE] = work->solution[row];
    share.value[BOUND_NOISE] = own->mobility * noise_at((size_t)row, own->mobility);
    return share;
}

/* A total that no atom is left to meet must hold already, to the rounding of float charges. */
HOST_DEVICE step_problem check_constraint(const multipole_work *work, int row) {
    if (row > work->rules.groups || work->rules.solver != SOLVER_EQUILIBRATES)
        return NO_PROBLEM;
    const constraint *own = &work->constraints[row];
    return bound_sum(own, BOUND_MOBILITY) == 0 && fabs(own->total) > 1e-7 * (work->atoms + 10)
               ? PROBLEM(PROBLEM_TOTAL, row, row == work->rules.groups)
               : NO_PROBLEM;
}

/* Makes the solution the sources, and writes it out. A guess is first made to meet its total. */
FORMULA step_problem solver_apply(const multipole_work *work, bool is_guess, int row,
                                  real *strength, double sums[SUMS]) {
    step_problem problem = check_constraint(work, row);
    clear_bound(work, row, BOUND_RESIDUAL);
    if (row >= work->atoms)
        return problem;
    const unknown *own = &work->unknowns[row];
    const bool is_dropped = !is_guess && work->state->solver.starts_over;
    const int width = solver_width(&work->rules);
    for (int c = 0; c < width && is_dropped; c++)
        work->solution[(size_t)row * width + c] = 0;
    if ((is_guess || is_dropped) && own->constraint >= 0) {
        const constraint *bound = &work->constraints[own->constraint];
        const double missing = bound->total - (is_guess ? bound_sum(bound, BOUND_CHARGE) : 0);
        work->solution[row] += missing * own->mobility / bound_sum(bound, BOUND_MOBILITY);
    }
    double source[SOURCE_PARTS];
    UNROLLED
    for (int part = 0; part < SOURCE_PARTS; part++)
        source[part] = ((const real *)work->given)[(size_t)row * SOURCE_PARTS + part];
    const job_io *io = &work->io;
    const double unit = work->constants.charge_unit;
    bool fits = true;
    if (work->rules.solver == SOLVER_EQUILIBRATES) {
        source[SOURCE_CHARGE] += work->solution[row];
        const double charge = own->mobility > 0
                                  ? unit * source[SOURCE_CHARGE]
                                  : read_value(io, ARRAY_CHARGES, row, -MAX_MAGNITUDE, &problem);
        fits = array_store(io->array_type, io->array[ARRAY_SOLVED_CHARGES], (size_t)row, charge);
    } else {
        UNROLLED
        for (int c = 0; c < 3; c++) {
            const size_t entry = 3 * (size_t)row + c;
            source[SOURCE_DIPOLE + c] += work->solution[entry];
            fits &= array_store(io->array_type, io->array[ARRAY_SOLVED_DIPOLES], entry,
                                unit / work->rules.per_length * source[SOURCE_DIPOLE + c]);
        }
    }
    place_source(work, row, source, strength, sums);
    return fits ? problem : lesser_problem(problem, PROBLEM(PROBLEM_OVERFLOW, row, 0));
}

/* A guess may be nothing like the solution, so it is held only to the range of floats. */
HOST_DEVICE step_problem settle_apply(const multipole_work *work, const double sums[SUMS],
                                      charge_sums out[STATES]) {
    const step_problem problem = settle_strengths(work, sums, out);
    work->state->solver.has_drifted = problem != NO_PROBLEM;
    return out->largest > MOST_IN_CHARGE_UNITS ? problem : NO_PROBLEM;
}

/* ---- Residual and judge ---- */

HOST_DEVICE double bias_of(const multipole_work *work, const unknown *own) {
    return work->rules.solver == SOLVER_EQUILIBRATES && own->mobility > 0
               ? own->electronegativity - work->constraints[own->group].potential
               : 0;
}

/* What the solver adds to the atom's energy. */
HOST_DEVICE double solver_energy(const multipole_work *work, int atom) {
    const unknown *own = &work->unknowns[atom];
    const int width = solver_width(&work->rules);
    double energy = 0;
    for (int c = 0; c < width && own->mobility > 0; c++) {
        const double x = work->solution[(size_t)atom * width + c];
        energy += x * (bias_of(work, own) + x / (2 * own->mobility));
    }
    return energy;
}

/* The part of an effect that pulls on one of the atom's unknowns. */
FORMULA double pull_of(const multipole_work *work, const real *effect, int c) {
    return work->rules.solver == SOLVER_EQUILIBRATES ? effect[EFFECT_POTENTIAL]
                                                     : effect[EFFECT_GRADIENT + c];
}

FORMULA bound_share solver_residual(const multipole_work *work, int atom, const real *effect) {
    const unknown *own = &work->unknowns[atom];
    const int width = solver_width(&work->rules);
    bound_share share = {own->constraint, {0, 0, 0, 0}};
    UNROLLED
    for (int c = 0; c < 3; c++) {
        const size_t entry = (size_t)atom * width + c;
        if (c >= width || own->mobility == 0)
            break;
        work->residual[entry] = -(bias_of(work, own) + work->solution[entry] / own->mobility +
                                  pull_of(work, effect, c));
        share.value[BOUND_RESIDUAL] = own->mobility * work->residual[entry];
    }
    return share;
}

/* Squared norms, and then the unknowns and their mobilities. The residual's is weighted by
 * mobility. The others are in the solution's units, so that stiff sites do not outweigh the rest:
 * the correction is the residual times the mobility, and likewise the bias. */
enum { NORM_RESIDUAL, NORM_CORRECTION, NORM_SOLUTION, NORM_BIAS, NORM_COUNT, NORM_MOBILITY };

HOST_DEVICE void add_norms(const multipole_work *work, const unknown *own, size_t entry,
                           double sums[SUMS]) {
    const double bias = own->mobility * bias_of(work, own),
                 correction = own->mobility * work->residual[entry];
    sums[NORM_RESIDUAL] += correction * work->residual[entry];
    sums[NORM_CORRECTION] += correction * correction;
    sums[NORM_SOLUTION] += work->solution[entry] * work->solution[entry];
    sums[NORM_BIAS] += bias * bias;
    sums[NORM_COUNT] += 1;
    sums[NORM_MOBILITY] += own->mobility;
}

HOST_DEVICE void solver_judge(const multipole_work *work, int atom, double sums[SUMS]) {
    const unknown *own = &work->unknowns[atom];
    const int width = solver_width(&work->rules);
    for (int c = 0; c < width && own->mobility > 0; c++) {
        work->residual[(size_t)atom * width + c] -= bound_mean(work, own, BOUND_RESIDUAL);
        add_norms(work, own, (size_t)atom * width + c, sums);
    }
}

HOST_DEVICE double solution_norm(const solver_state *state, const double sums[SUMS]) {
    return sums[NORM_SOLUTION] + state->floor * state->floor * sums[NORM_COUNT];
}

/* The solution errs by up to the correction times the amplification, which is known only from
 * below. The second term is the rounding of the electronegativities. */
HOST_DEVICE double correction_goal(const multipole_work *work, const double sums[SUMS]) {
    const solver_state *state = &work->state->solver;
    const double share = work->rules.solver_tolerance / (1.5 * fmax(state->amplification, 1));
    return share * share * solution_norm(state, sums) + 1e-30 * sums[NORM_BIAS];
}

HOST_DEVICE step_problem go_on(const multipole_work *work, const double sums[SUMS]) {
    solver_state *state = &work->state->solver;
    state->reach = state->probe > 0 ? 2 * state->probe * sqrt(sums[NORM_MOBILITY])
                                    : sqrt(sums[NORM_CORRECTION]) + state->carry * state->reach;
    return state->iterations < work->rules.max_iterations
               ? PROBLEM(PROBLEM_UNSOLVED, 0, 0)
               : PROBLEM(PROBLEM_ITERATIONS, work->rules.max_iterations, 0);
}

HOST_DEVICE step_problem accept_solution(const multipole_work *work) {
    solver_state *state = &work->state->solver;
    state->is_solved = true;
    if (state->has_probed)
        state->probed_softness = state->softness;
    if (state->has_drifted)
        return PROBLEM(PROBLEM_CHARGES_DRIFTED, 0, 0);
    return state->amplification > work->rules.most_amplification
               ? PROBLEM(PROBLEM_AMPLIFIED, (int)ceil(state->amplification), 0)
               : NO_PROBLEM;
}

/* What the sums' own error leaves of a much smaller solution is not worth further iterations. */
HOST_DEVICE double least_solution(const multipole_work *work) {
    return sqrt(work->state->totals.squares / work->atoms) *
           (work->rules.solver == SOLVER_POLARIZES ? work->rules.moment_length / 30 : 0.5);
}

/* A molecule keeps its symmetry through a scan in which no other sign need show. */
HOST_DEVICE bool is_probe_due(const multipole_work *work, const step_input *step, bool is_met,
                              const double sums[SUMS]) {
    const double jump = 0.03, most_softening = 1.01, molecule_sites = 64;
    const solver_state *state = &work->state->solver;
    return state->softness > most_softening * state->probed_softness ||
           (!is_met && sums[NORM_CORRECTION] > jump * jump * solution_norm(state, sums)) ||
           ((step->flags & (STEP_NEW_POSITIONS | STEP_NEW_CHARGES)) &&
            sums[NORM_COUNT] <= molecule_sites * solver_width(&work->rules));
}

/* Not for a step that has failed. After iterations the true residual may be three times the one
 * that they have carried along, which rounding does not reach. */
HOST_DEVICE step_problem settle_judge(const multipole_work *work, const step_input *step,
                                      bool is_closing, const double sums[SUMS]) {
    enum { MOST_RESTARTS = 2 };
    solver_state *state = &work->state->solver;
    if (is_closing && state->needs_units)
        return PROBLEM(PROBLEM_CHARGES_DRIFTED, 0, 0);
    state->floor = least_solution(work);
    state->residual = sums[NORM_RESIDUAL];
    state->softness = sums[NORM_MOBILITY] * step->geometry[CHANNEL_COULOMB].inverse_volume;
    state->carry = state->probe = 0;
    state->judged = sums[NORM_SOLUTION];
    const bool has_iterated = state->iterations > 0 && !state->starts_over;
    state->is_dry = state->starts_over = state->needs_units = false;
    if (!isfinite(state->residual))
        return PROBLEM(PROBLEM_OVERFLOW, 0, 0);
    const double leeway = is_closing || state->is_resumed ? 9 : 1;
    const bool is_met = sums[NORM_CORRECTION] <= leeway * correction_goal(work, sums);
    if (!state->has_probed && sums[NORM_COUNT] > 0 && is_probe_due(work, step, is_met, sums)) {
        state->has_probed = true;
        state->is_dry = is_met;
        state->probe = sqrt((is_met ? 1 + state->residual : state->residual) / sums[NORM_COUNT]);
        state->amplification = 1;
        return go_on(work, sums);
    }
    if (is_met)
        return is_closing ? accept_solution(work) : PROBLEM(PROBLEM_CONVERGED, 0, 0);
    return has_iterated && ++state->restarts > MOST_RESTARTS ? PROBLEM(PROBLEM_STALLED, 0, 0)
                                                             : go_on(work, sums);
}

/* ---- An iteration ---- */

/* Makes the next direction the only sources. */
FORMULA void solver_turn(const multipole_work *work, int row, real *strength, double sums[SUMS]) {
    const solver_state *state = &work->state->solver;
    clear_bound(work, row, BOUND_RESIDUAL);
    if (row >= work->atoms)
        return;
    const unknown *own = &work->unknowns[row];
    const int width = solver_width(&work->rules);
    double source[SOURCE_PARTS] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    source[SOURCE_VARIANCE] =
        ((const real *)work->given)[(size_t)row * SOURCE_PARTS + SOURCE_VARIANCE];
    UNROLLED
    for (int c = 0; c < 3; c++) {
        const size_t entry = (size_t)row * width + c;
        if (c >= width || own->mobility == 0)
            break;
        double along = own->mobility * work->residual[entry];
        if (state->probe > 0)
            along = own->mobility * state->probe *
                    (noise_at(entry, own->mobility) - bound_mean(work, own, BOUND_NOISE));
        else if (state->carry > 0)
            along += state->carry * work->direction[entry];
        work->direction[entry] = along;
        source[SOURCE_CHARGE] = width == 1 ? along : 0;
        source[SOURCE_DIPOLE + c] = width == 1 ? 0 : along;
    }
    place_source(work, row, source, strength, sums);
}

enum { PRODUCT_CURVATURE, PRODUCT_DIAGONAL };

/* Takes the effect of the direction on a free atom. */
FORMULA bound_share solver_product(const multipole_work *work, int atom, const real *effect,
                                   double sums[SUMS]) {
    const unknown *own = &work->unknowns[atom];
    const int width = solver_width(&work->rules);
    bound_share share = {own->constraint, {0, 0, 0, 0}};
    UNROLLED
    for (int c = 0; c < 3; c++) {
        const size_t entry = (size_t)atom * width + c;
        if (c >= width)
            break;
        const double along = work->direction[entry], diagonal = along / own->mobility;
        work->product[entry] = diagonal + pull_of(work, effect, c);
        sums[PRODUCT_CURVATURE] += along * work->product[entry];
        sums[PRODUCT_DIAGONAL] += along * diagonal;
        share.value[BOUND_RESIDUAL] = own->mobility * work->product[entry];
    }
    return share;
}

/* The inverse of the least Ritz value, by incremental norm estimation of Lanczos's bidiagonal
 * factor. The ratio is the carry over the last length, and 0 starts anew. A direction's own
 * Rayleigh quotient would be several times too low. */
HOST_DEVICE double estimate_amplification(ritz_estimate *own, double length, double ratio) {
    if (ratio == 0) {
        own->largest = own->last = length;
        own->overlap = own->sine = 0;
        own->cosine = 1;
        return length;
    }
    own->overlap = sqrt(length * ratio) * (own->sine * own->overlap + own->cosine * own->last);
    own->last = length * (ratio * own->last + 1);
    const double gap = own->largest - own->last,
                 root = sqrt(gap * gap + 4 * own->overlap * own->overlap);
    const double share = root > 0 ? fmax((1 - gap / root) / 2, 0) : 0;
    own->cosine = sqrt(share);
    own->sine = sqrt(fmax(1 - share, 0));
    return own->largest += root * share;
}

/* Constraints that leave no freedom leave only rounding of the probe, which says nothing. */
HOST_DEVICE step_problem settle_product(const multipole_work *work, const double sums[SUMS]) {
    solver_state *state = &work->state->solver;
    const double curvature = sums[PRODUCT_CURVATURE], diagonal = sums[PRODUCT_DIAGONAL];
    const double ratio = state->carry > 0 ? state->carry / state->length : 0;
    state->length = 0;
    if (diagonal <= 1e-20 * state->probe * state->probe)
        return NO_PROBLEM;
    if (!(curvature * MAX_AMPLIFICATION > diagonal))
        return PROBLEM(PROBLEM_INDEFINITE, 0, work->rules.solver == SOLVER_POLARIZES);
    state->length = state->probe > 0 ? 1 : state->residual / curvature;
    if (state->probe == 0)
        state->amplification =
            fmax(state->amplification, estimate_amplification(&state->ritz, state->length, ratio));
    return NO_PROBLEM;
}

HOST_DEVICE void solver_advance(const multipole_work *work, int atom, double sums[SUMS]) {
    const solver_state *state = &work->state->solver;
    const unknown *own = &work->unknowns[atom];
    const int width = solver_width(&work->rules);
    for (int c = 0; c < width && own->mobility > 0; c++) {
        const size_t entry = (size_t)atom * width + c;
        work->solution[entry] += state->is_dry ? 0 : state->length * work->direction[entry];
        work->residual[entry] -=
            state->length * (work->product[entry] - bound_mean(work, own, BOUND_RESIDUAL));
        add_norms(work, own, entry, sums);
    }
}

/* Not for a step that has failed. The goal is relative to the guess, so a solution that is far
 * smaller, or zero, is found from nothing instead. */
HOST_DEVICE step_problem settle_advance(const multipole_work *work, const double sums[SUMS]) {
    const double dry_share = 1e-10, least_kept = 1e-4;
    const double most_norm = 1e16; /* beyond it, the constraints' fixed point runs out */
    solver_state *state = &work->state->solver;
    const double residual = sums[NORM_RESIDUAL];
    if (state->probe > 0)
        state->dry_goal = dry_share * residual;
    state->carry = state->probe > 0 ? 0 : residual / state->residual;
    state->residual = residual;
    state->probe = 0;
    state->iterations++;
    const bool is_met = state->is_dry ? residual <= state->dry_goal
                                      : sums[NORM_CORRECTION] <= correction_goal(work, sums);
    const double norm = solution_norm(state, sums);
    state->needs_units = !state->is_dry && norm > 0 && (norm > most_norm || norm < 1 / most_norm);
    if (state->needs_units)
        return PROBLEM(PROBLEM_CONVERGED, 0, 0);
    if (!is_met && state->length != 0)
        return go_on(work, sums);
    state->starts_over = sums[NORM_SOLUTION] < least_kept * state->judged;
    return PROBLEM(PROBLEM_CONVERGED, 0, 0);
}

#endif
