#include "kernels/engine/multipole_rules.h"

/* The error may grow by a tenth before the moments count as new. */
static const double most_load_growth = 1.2;

/* For a cell that shrinks while the plan lasts. */
static const double fineness_margin = 1.3;

/* A solution's relative error, in tolerances. Errors of charges at random give about 3 n^(2/3) of
 * force for each, of which this lets in half of what is allowed. */
static const double least_solver_share = 0.01, usual_solver_share = 0.1, most_solver_share = 0.3,
                    solver_share_by_force = 0.15;

/* In the caller's units. */
static void measure_waves(const snapshot *planned, const parameters *values, double *wave_number,
                          double *fineness) {
    const double *cell = values->grid_is_callers ? planned->cell : planned->reduced_cell;
    double width[3];
    cell_widths(cell, width);
    *wave_number = values->wave_cutoff;
    *fineness = 0;
    for (int axis = 0; axis < 3 && values->order; axis++) {
        *wave_number = fmax(*wave_number, 2 * M_PI * values->grid[axis] / width[axis]);
        *fineness += values->grid[axis] / width[axis];
    }
}

static void describe_solver(const setup_request *request, multipole_rules *rules) {
    const topology *fixed = request->fixed;
    const double tolerance = fixed->options.tolerance;
    const double by_force = solver_share_by_force * request->allowed_error / solver_share(fixed) /
                            pow(request->planned->local_density, 2.0 / 3) / tolerance;
    rules->solver =
        request->io.array[ARRAY_SOLVED_CHARGES] ? SOLVER_EQUILIBRATES : SOLVER_POLARIZES;
    rules->groups = fixed->groups;
    rules->max_iterations =
        fixed->options.max_iterations ? fixed->options.max_iterations : DEFAULT_ITERATIONS;
    rules->solver_tolerance =
        tolerance * (by_force > 0 ? fmin(fmax(by_force, least_solver_share), most_solver_share)
                                  : usual_solver_share);
    rules->most_amplification = fixed->is_promised ? fixed->amplification : INFINITY;
}

static bool has_multipole_arrays(const job_io *io) {
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (io->array[name] && (ARRAY_BIT(name) & MULTIPOLE_ARRAYS))
            return true;
    return false;
}

void describe_multipoles(const setup_request *request, setup *made) {
    if (!has_multipole_arrays(&request->io))
        return;
    const topology *fixed = request->fixed;
    const snapshot *planned = request->planned;
    const parameters *values = &request->values[CHANNEL_COULOMB];
    const double per_length = made->per_length[CHANNEL_COULOMB];
    const bool is_bounded = has_split(values) && !request->is_trial;
    const bool has_closed_form = needs_closed_form(values, window_derivatives(fixed));
    job_constants *constants = &made->work.constants;
    double wave_number, fineness;
    measure_waves(planned, values, &wave_number, &fineness);
    made->work.multipoles = (multipole_rules){
        .is_used = true,
        .are_points =
            !(fixed->multipole_arrays & ~FURTHER_OUTPUTS) && !has_closed_form && !request->is_trial,
        .has_gaussian_split = has_closed_form,
        .has_background =
            has_split(values) && !planned->around.boundary && (request->terms & COULOMB_TERM_SELF),
        .has_external_field = request->io.array[ARRAY_EXTERNAL_FIELD] != NULL,
        .rank = multipole_rank(fixed),
        .self = constants->self,
        .background = constants->background,
        .per_length = per_length,
        .moment_length = planned->moment_length * per_length,
        .quadrupole_noise = planned->quadrupole_noise,
        .mesh_fineness = fineness_margin * fineness / per_length,
        .widest = is_bounded ? planned->profile.widest * per_length : INFINITY,
        .wave_number = wave_number / per_length,
        .most_load = is_bounded && fixed->is_promised
                         ? most_load_growth * profile_load(&planned->profile, wave_number)
                         : INFINITY,
    };
    constants->self = constants->background = 0;
    if (has_solver(fixed) && !request->is_trial)
        describe_solver(request, &made->work.multipoles);
}
