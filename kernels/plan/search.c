#include "kernels/plan/search.h"

#include "kernels/backend.h"
#include "kernels/plan/error_model.h"
#include "kernels/plan/grid_sizes.h"
#include "kernels/plan/ladder.h"
#include "kernels/plan/laws.h"
#include "kernels/plan/layout.h"
#include "protocol/bounds.h"

#include <math.h>
#include <string.h>

/* The real-space error falls so steeply with the cutoff that the mesh is given more of the target.
 */
static const double reciprocal_share = 0.85;
/* What the mesh aims for when a fixed split has used up the target, by the model at least. */
static const double least_share = 0.3;
static const double refinement = 1.04;
/* What the pairs' polynomial may add. In floats it rounds to about the second times S(0)^3, and a
 * table less. */
static const double polynomial_share = 0.25, float_polynomial_error = 1.4e-8;

typedef struct searcher {
    const snapshot *planned;
    const coulomb_options *fixed;
    double target;
    double length[3], shortest_cutoff, longest_cutoff;
    bool found, found_good;
    candidate best;
} searcher;

static double real_error(const searcher *s, const parameters *values) {
    return model_real_error(values, s->planned->local_density);
}

static double reciprocal_error(const searcher *s, const parameters *values) {
    return model_reciprocal_error(values, s->length, s->planned->local_density);
}

static double total_error(const searcher *s, const parameters *values) {
    return hypot(real_error(s, values), reciprocal_error(s, values));
}

/* Raises alpha as far as the reciprocal error allows. */
static void fit_alpha_to_mesh(const searcher *s, parameters *values, double spacing) {
    double low = 1e-3 / spacing, high = 2 / spacing;
    for (int i = 0; i < 14; i++) {
        values->alpha = sqrt(low * high);
        *(reciprocal_error(s, values) > reciprocal_share * s->target ? &high : &low) =
            values->alpha;
    }
    values->alpha = low;
}

/* Finds the least total error by ternary search. */
static void fit_alpha_to_cutoff(const searcher *s, parameters *values) {
    double low = 1 / values->cutoff, high = 6.3 / values->cutoff;
    for (int i = 0; i < 18; i++) {
        const double third = (high - low) / 3;
        values->alpha = low + third;
        const double left = total_error(s, values);
        values->alpha = high - third;
        if (left < total_error(s, values))
            high -= third;
        else
            low += third;
    }
    values->alpha = (low + high) / 2;
}

static double remaining_target(const searcher *s, double spent) {
    return sqrt(fmax(s->target * s->target - spent * spent, pow(least_share * s->target, 2)));
}

static void fit_cutoff(const searcher *s, parameters *values) {
    const double allowed = 0.99 * remaining_target(s, reciprocal_error(s, values));
    values->cutoff = 3 / values->alpha;
    for (int i = 0; i < 5; i++)
        values->cutoff =
            model_real_reach(values, s->planned->local_density, allowed) / values->alpha;
}

/* Chooses alpha and the cutoff for this mesh. Returns whether they meet the target. */
static bool fit_gaussian(const searcher *s, parameters *values, double spacing) {
    values->alpha = s->fixed->alpha;
    values->cutoff = s->fixed->cutoff;
    bool cutoff_is_bound = s->fixed->cutoff != 0;
    if (!cutoff_is_bound) {
        if (s->fixed->alpha == 0)
            fit_alpha_to_mesh(s, values, spacing);
        fit_cutoff(s, values);
        const double wanted = values->cutoff;
        values->cutoff = fmax(fmin(wanted, s->longest_cutoff), s->shortest_cutoff);
        cutoff_is_bound = values->cutoff != wanted;
    }
    if (cutoff_is_bound && s->fixed->alpha != 0)
        return reciprocal_error(s, values) <= remaining_target(s, real_error(s, values));
    if (cutoff_is_bound)
        fit_alpha_to_cutoff(s, values);
    return total_error(s, values) <= s->target;
}

/* Likewise the rung and the cutoff: the shortest that will do. */
static bool fit_prolate(const searcher *s, parameters *values, double spacing) {
    const double longest = s->fixed->cutoff != 0 ? s->fixed->cutoff : s->longest_cutoff;
    const ladder rungs = ladder_of(true, values->order);
    const window_rung *last = ladder_rung(rungs, longest / spacing);
    for (values->rung = s->fixed->cutoff != 0 ? last : rungs.first;; values->rung++) {
        values->cutoff =
            s->fixed->cutoff != 0 ? longest : fmin(values->rung->fineness * spacing, longest);
        const bool is_good = total_error(s, values) <= s->target;
        if (is_good || values->rung == last)
            return is_good;
    }
}

static bool has_all_terms(const coulomb_options *options) {
    return !options->terms || (options->terms & COULOMB_TERMS) == COULOMB_TERMS;
}

/* Whoever names alpha, or sums some of the terms itself, means erfc. */
static bool fit_split(const searcher *s, parameters *values, double spacing) {
    return values->method == COULOMB_METHOD_ESP && s->fixed->alpha == 0 && has_all_terms(s->fixed)
               ? fit_prolate(s, values, spacing)
               : fit_gaussian(s, values, spacing);
}

static double real_cost(const searcher *s, double cutoff) {
    return s->planned->atoms * active_backend()->cost.pair *
           layout_cluster_neighbours(s->planned, cutoff + layout_buffer(s->planned, cutoff));
}

/* Returns false once no finer mesh can win. */
static bool consider(searcher *s, parameters values, double spacing, double reciprocal_cost) {
    if (s->found_good &&
        reciprocal_cost > 1.2 * s->best.cost) /* a later grid may be a faster one */
        return false;
    const bool is_good = fit_split(s, &values, spacing);
    const candidate next = {values, total_error(s, &values),
                            reciprocal_cost + real_cost(s, values.cutoff)};
    /* A grid of the caller's is worth measuring even if the model has no hope for it. */
    const bool is_better = is_good ? !s->found_good || next.cost < s->best.cost
                                   : values.grid_is_callers && !s->found_good &&
                                         (!s->found || next.error < s->best.error);
    if (is_better) {
        s->best = next;
        s->found = true;
        s->found_good = is_good;
    }
    return true;
}

static bool consider_mesh(searcher *s, const parameters *values) {
    const cost_model *cost = &active_backend()->cost;
    const double points = (double)values->grid[0] * values->grid[1] * values->grid[2];
    double spacing = 0;
    for (int axis = 0; axis < 3; axis++)
        spacing = fmax(spacing, s->length[axis] / values->grid[axis]);
    const double passes = values->is_ik ? 2.5 : 1; /* five transforms for two */
    return points <= MAX_GRID_POINTS &&
           consider(s, *values, spacing,
                    passes * (cost->mesh_overhead +
                              cost->grid_point * points * grid_slowness(values->grid) +
                              cost->stencil_point * s->planned->atoms * pow(values->order, 3)));
}

static void search_order(searcher *s, int32_t method, int order) {
    const int32_t *given = s->fixed->grid, differentiation = s->fixed->differentiation;
    parameters values = {.method = method,
                         .precision = s->fixed->precision,
                         .is_dispersion = s->planned->power == 6,
                         .grid = {given[0], given[1], given[2]},
                         .order = order,
                         .is_ik = differentiation ? differentiation == COULOMB_DIFFERENTIATION_IK
                                                  : order < MIN_ORDER,
                         .grid_is_callers = given[0] != 0};
    if (values.grid_is_callers) {
        if (order <= given[0] && order <= given[1] && order <= given[2])
            consider_mesh(s, &values);
        return;
    }
    const double longest = fmax(s->length[0], fmax(s->length[1], s->length[2]));
    const double least = fmax(order, MIN_GRID_EDGE);
    for (int step = 0; least * pow(refinement, step) <= MAX_GRID_EDGE; step++) {
        int grid[3];
        for (int axis = 0; axis < 3; axis++)
            grid[axis] =
                grid_fast_edge(least * fmax(pow(refinement, step) * s->length[axis] / longest, 1));
        if (memcmp(grid, values.grid, sizeof grid) == 0)
            continue;
        memcpy(values.grid, grid, sizeof grid);
        if (!consider_mesh(s, &values))
            return;
    }
}

/* Orders below PME's least are only taken when they are asked for. */
static void search_mesh(searcher *s, int32_t method) {
    if (s->fixed->order)
        search_order(s, method, s->fixed->order);
    for (int order = method == COULOMB_METHOD_P3M ? MAX_P3M_ORDER : MAX_ORDER;
         order >= MIN_ORDER && !s->fixed->order; order--)
        search_order(s, method, order);
}

static double points_of(const snapshot *planned) {
    return (double)planned->atoms + planned->max_probes;
}

static void consider_direct_sum(searcher *s) {
    const double terms = s->planned->atoms * points_of(s->planned);
    const candidate direct = {{.method = COULOMB_METHOD_DIRECT, .precision = s->fixed->precision},
                              s->target,
                              active_backend()->cost.direct_term * terms};
    s->best = direct;
    s->found = s->found_good = terms <= MAX_DIRECT_TERMS;
}

static void search_plain_sum(searcher *s) {
    const cost_model *cost = &active_backend()->cost;
    parameters values = {.method = COULOMB_METHOD_EWALD, .precision = s->fixed->precision};
    const double longest = fmax(s->length[0], fmax(s->length[1], s->length[2]));
    for (int step = 0;; step++) {
        /* Starts clear of the cell's own wave numbers, where rounding would decide. */
        values.wave_cutoff = 2.1 * pow(refinement, step) * 2 * M_PI / longest;
        double modes = 0.3; /* half of a sphere in its cube, and a little for rounding */
        for (int axis = 0; axis < 3; axis++)
            modes *= 1 + values.wave_cutoff * s->length[axis] / M_PI;
        const double terms = modes * points_of(s->planned);
        if (2 * modes > MAX_EWALD_MODES || 2 * terms > MAX_EWALD_TERMS ||
            !consider(s, values, M_PI / values.wave_cutoff,
                      cost->ewald_term * (terms + 8 * modes) +
                          cost->ewald_atom * s->planned->atoms))
            return;
    }
}

/* An error in the force over r adds up over an atom's pairs like a random walk. */
static int choose_polynomial(const searcher *s, const parameters *values) {
    const split parts = split_of(bandwidth_of(values));
    const double per_length = per_length_of(values),
                 reach = gaussian_reach(per_length * values->cutoff);
    const double pairs = 1 + layout_neighbours(s->planned, reach / per_length);
    const double error =
        polynomial_share * s->target / pow(per_length, 2) / (reach * sqrt(0.3 * pairs));
    const bool is_past_floats = values->precision == COULOMB_PRECISION_MIXED &&
                                error < float_polynomial_error * pow(parts.self, 3);
    const int32_t kernel = s->fixed->pair_kernel;
    if (kernel == COULOMB_PAIR_KERNEL_TABULATED ||
        (kernel == COULOMB_PAIR_KERNEL_AUTO && is_past_floats))
        return 0;
    return law_terms_needed(&parts, reach, error, values->precision);
}

/* As bits. The options may imply a method without naming it. */
static unsigned methods_allowed(const snapshot *planned, const coulomb_options *fixed) {
    if (fixed->method)
        return 1U << fixed->method;
    if (fixed->differentiation == COULOMB_DIFFERENTIATION_IK ||
        (fixed->order && fixed->order < MIN_ORDER))
        return 1U << COULOMB_METHOD_P3M;
    if (fixed->alpha != 0 && fixed->grid[0] && fixed->order)
        return 1U << COULOMB_METHOD_PME;
    const bool needs_mesh = fixed->grid[0] || fixed->order || fixed->differentiation;
    const bool needs_split = needs_mesh || fixed->alpha != 0 || fixed->cutoff != 0 ||
                             !has_all_terms(fixed) ||
                             fixed->pair_kernel == COULOMB_PAIR_KERNEL_TABULATED ||
                             planned->around.boundary != COULOMB_BOUNDARY_OPEN;
    return 1U << COULOMB_METHOD_ESP | 1U << COULOMB_METHOD_PME |
           (unsigned)!needs_mesh << COULOMB_METHOD_EWALD |
           (unsigned)!needs_split << COULOMB_METHOD_DIRECT;
}

static bool search_among(unsigned methods, const snapshot *planned, const coulomb_options *fixed,
                         double target, candidate *best) {
    static const int32_t meshes[] = {COULOMB_METHOD_ESP, COULOMB_METHOD_PME, COULOMB_METHOD_P3M};
    searcher s = {.planned = planned,
                  .fixed = fixed,
                  .target = target,
                  .shortest_cutoff = planned->power == 6 ? fixed->vdw_cutoff : 0,
                  .longest_cutoff = fmin(layout_longest_cutoff(planned), planned->around.reach)};
    cell_lengths(fixed->grid[0] ? planned->cell : planned->reduced_cell, s.length);
    if (methods >> COULOMB_METHOD_DIRECT & 1)
        consider_direct_sum(&s);
    for (size_t i = 0; i < sizeof meshes / sizeof *meshes; i++)
        if (methods >> meshes[i] & 1)
            search_mesh(&s, meshes[i]);
    if (methods >> COULOMB_METHOD_EWALD & 1)
        search_plain_sum(&s);

    parameters *values = &s.best.values;
    if (s.found && values->method == COULOMB_METHOD_ESP && !values->rung)
        values->rung =
            ladder_rung(ladder_of(false, values->order), model_fineness(values, s.length));
    if (s.found && has_split(values) && !values->is_dispersion)
        values->polynomial_terms = choose_polynomial(&s, values);
    *best = s.best;
    return s.found;
}

bool search(const snapshot *planned, const coulomb_options *fixed, double target, candidate *best) {
    return search_among(methods_allowed(planned, fixed), planned, fixed, target, best);
}

bool search_reference(const snapshot *planned, const coulomb_options *fixed, double target,
                      candidate *best) {
    return search_among(methods_allowed(planned, fixed) & ~(1U << COULOMB_METHOD_ESP), planned,
                        fixed, target, best);
}

double search_error_growth(const snapshot *planned, const parameters *values, double stretch) {
    if (values->rung)
        return pow(stretch, 2 + rung_steepness(values->rung));
    if (values->alpha == 0)
        return 1;
    double length[3];
    cell_lengths(values->grid_is_callers ? planned->cell : planned->reduced_cell, length);
    const double before = model_reciprocal_error(values, length, planned->local_density);
    parameters stretched = *values;
    stretched.wave_cutoff /= stretch;
    for (int axis = 0; axis < 3; axis++)
        length[axis] *= stretch;
    const double after =
        model_reciprocal_error(&stretched, length, planned->local_density / pow(stretch, 3));
    /* Forces fall as 1/L^2, and Lennard-Jones's as its repulsion does. */
    return pow(stretch, values->is_dispersion ? 13 : 2) *
           (before > 0 ? fmax(after / before, 1) : 1);
}
