#include "kernels/plan/setup.h"

#include "kernels/math/mode.h"
#include "kernels/plan/gaussian.h"
#include "kernels/plan/layout.h"
#include "kernels/plan/problem.h"
#include "kernels/plan/tables.h"
#include "protocol/bounds.h"

#include <stdlib.h>
#include <string.h>

/* Alpha times the cell's edges. Within these, no float on the way leaves its range. */
static const double least_extent = 1e-3, most_extent = 1e6;

static job_constants constants_of(const setup_request *request) {
    const double largest = request->planned->largest_charge, alpha = request->values.alpha;
    const double charge_unit = largest > 0 ? ldexp(1, ilogb(largest) + 1) : 1;
    const double potential_unit = request->fixed->coulomb_constant * charge_unit * alpha;
    const bool has_self = request->terms & COULOMB_TERM_SELF;
    return (job_constants){
        .self = has_self ? GAUSSIAN_SELF : 0,
        .background = has_self ? GAUSSIAN_BACKGROUND : 0,
        .charge_unit = charge_unit,
        .energy_unit = potential_unit * charge_unit,
        .force_unit = potential_unit * charge_unit * alpha,
        .potential_unit = potential_unit,
        .charge_margin = request->charge_margin,
    };
}

static coulomb_status copy_charge_pattern(const snapshot *planned, job *work, fault *why) {
    work->planned_charges = calloc((size_t)planned->atoms, sizeof *work->planned_charges);
    if (!work->planned_charges)
        return FAIL_MEMORY(why);
    const double norm = planned->rms_charge * sqrt(planned->atoms);
    for (int i = 0; i < planned->atoms && norm > 0; i++)
        work->planned_charges[i] = planned->charges[i] / norm;
    return COULOMB_OK;
}

static void reciprocal_of(const double cell[9], double reciprocal[9]) {
    double inverse[9];
    cell_inverse(cell, inverse);
    for (int i = 0; i < 9; i++)
        reciprocal[i] = inverse[i % 3 * 3 + i / 3];
}

/* Counts the wave vectors of one half space, and stores them unless mode is NULL. */
static int list_modes(const double cell[9], double wave_cutoff, int (*mode)[3]) {
    double reciprocal[9], length[3];
    int top[3], m[3], count = 0;
    reciprocal_of(cell, reciprocal);
    cell_lengths(cell, length);
    for (int axis = 0; axis < 3; axis++)
        top[axis] = (int)(wave_cutoff * length[axis] / (2 * M_PI));
    for (m[0] = 0; m[0] <= top[0]; m[0]++)
        for (m[1] = m[0] ? -top[1] : 0; m[1] <= top[1]; m[1]++)
            for (m[2] = m[0] || m[1] ? -top[2] : 1; m[2] <= top[2]; m[2]++) {
                double k[3];
                wave_vector(m, reciprocal, k);
                if (dot(k, k) > wave_cutoff * wave_cutoff)
                    continue;
                if (mode)
                    memcpy(mode[count], m, sizeof m);
                count++;
            }
    return count;
}

static coulomb_status choose_modes(const setup_request *request, job *work, fault *why) {
    const double *cell = request->planned->reduced_cell;
    work->modes = list_modes(cell, request->values.wave_cutoff, NULL);
    work->mode = malloc(((size_t)work->modes + 1) * sizeof *work->mode);
    if (!work->mode)
        return FAIL_MEMORY(why);
    list_modes(cell, request->values.wave_cutoff, work->mode);
    return COULOMB_OK;
}

static coulomb_status build(const setup_request *request, setup *made, fault *why) {
    const parameters *values = &request->values;
    const snapshot *planned = request->planned;
    job *work = &made->work;
    made->values = *values;
    made->basis = planned->reduction;
    memcpy(made->planned_cell, planned->cell, sizeof made->planned_cell);
    *work = (job){
        .atoms = planned->atoms,
        .method = values->method,
        .precision = values->precision,
        .terms = request->terms,
        /* A caller that does its own pairs need not list its exclusions. */
        .allows_overlap = request->terms != request->fixed->options.terms &&
                          !(request->fixed->options.terms & COULOMB_TERM_PAIRS),
        .constants = constants_of(request),
        .io = request->io,
        .cutoff = fmin(values->alpha * values->cutoff, sqrt(gaussian_smooth.range)),
        .listed = &request->fixed->listed,
        .order = values->order,
    };
    const layout cut = layout_choose(planned);
    memcpy(work->bins, cut.bins, sizeof work->bins);
    memcpy(work->grid, values->grid, sizeof work->grid);
    if (values->order)
        work->atoms_per_mesh_cell = fmin(planned->local_density * cell_volume(planned->cell) /
                                             (double)job_grid_points(work),
                                         planned->atoms);
    for (int i = 0; i < 9; i++)
        work->to_mesh[i] =
            values->grid_is_callers ? (int32_t)(int64_t)made->basis.entry[i] : i % 4 == 0;

    step_input first; /* meets the limits on the cell before memory is spent */
    TRY(setup_geometry(made, planned->cell, &first, why));
    TRY(copy_charge_pattern(planned, work, why));
    if (values->method == COULOMB_METHOD_EWALD)
        TRY(choose_modes(request, work, why));
    TRY(tables_acquire(work, why));
    return active_backend()->create(work, &made->running, why);
}

coulomb_status setup_create(const setup_request *request, setup **out, fault *why) {
    setup *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY(why);
    const coulomb_status status = build(request, made, why);
    if (status == COULOMB_OK)
        *out = made;
    else
        setup_destroy(made);
    return status;
}

void setup_destroy(setup *made) {
    if (!made)
        return;
    if (made->running)
        active_backend()->destroy(made->running);
    tables_release(&made->work);
    free(made->work.mode);
    free(made->work.planned_charges);
    free(made);
}

static coulomb_status measure_reach(const setup *made, step_geometry *geometry, fault *why) {
    double width[3];
    cell_widths(geometry->cell, width);
    for (int axis = 0; axis < 3; axis++) {
        if (!(width[axis] >= least_extent && width[axis] <= most_extent))
            return FAIL(why, COULOMB_E_LIMIT,
                        "alpha times the cell's width is %g, outside the limits of %g to %g",
                        width[axis], least_extent, most_extent);
        geometry->reach[axis] = made->work.cutoff / width[axis] * (1 + 1e-9) + 1e-9;
        if ((made->work.terms & COULOMB_TERM_PAIRS) && geometry->reach[axis] > MAX_CELLS_IN_CUTOFF)
            return FAIL(why, COULOMB_E_LIMIT,
                        "the cutoff %g spans %.3g widths of the cell; the limit on images is %d",
                        made->values.cutoff, geometry->reach[axis], MAX_CELLS_IN_CUTOFF);
    }
    return COULOMB_OK;
}

coulomb_status setup_geometry(const setup *made, const double cell[9], step_input *step,
                              fault *why) {
    step_geometry *geometry = &step->geometry;
    double binned[9], mesh[9], width[3];
    cell_multiply(made->basis.entry, cell, binned);
    cell_inverse(binned, step->to_fractional);
    for (int i = 0; i < 9; i++) {
        geometry->cell[i] = made->values.alpha * binned[i];
        mesh[i] = made->values.alpha * (made->values.grid_is_callers ? cell[i] : binned[i]);
    }
    TRY(measure_reach(made, geometry, why));
    reciprocal_of(mesh, geometry->reciprocal);
    geometry->inverse_volume = 1 / cell_volume(geometry->cell);

    cell_reduce(geometry->cell, geometry->compact_cell);
    cell_inverse(geometry->compact_cell, geometry->compact_inverse);
    cell_widths(geometry->compact_cell, width);
    /* The allowance covers a distance that was rounded to a float. */
    const double radius = 0.499 * fmin(width[0], fmin(width[1], width[2]));
    geometry->nearest_r2 = radius * radius;
    return COULOMB_OK;
}

coulomb_status setup_run(setup *made, const double cell[9], uint32_t flags, uint32_t ticket,
                         fault *why) {
    step_input step = {.flags = flags, .ticket = ticket};
    step_problem problem = NO_PROBLEM;
    TRY(setup_geometry(made, cell, &step, why));
    TRY(active_backend()->run(made->running, &step, &problem, why));
    return problem_explain(problem, why);
}
