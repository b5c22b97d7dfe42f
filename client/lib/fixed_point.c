#include "client/lib/fixed_point.h"

/* The cutoff; or for a sum that has none, the atoms' extent. Neighbours are closer than either. */
static double long_distance(const coulomb_system *system) {
    const region *memory = &system->memory;
    const void *positions = memory->arrays.of[ARRAY_POSITIONS];
    double extent = 0;
    for (int64_t k = 0; system->plan.cutoff == 0 && k < 3 * (int64_t)system->step.shape.atoms; k++)
        extent = fmax(extent, fabs(element_at(memory->shape.array_type, positions, k) -
                                   element_at(memory->shape.array_type, positions, k % 3)));
    return fmax(extent, system->plan.cutoff);
}

/* Whether any of these is an input that the size of the sources follows from. */
static bool changes_sources(array_set arrays) {
    return arrays_flags(arrays, &(array_shape){0}) & BRINGS_CHARGES;
}

static bool brings_sources(const submitted_step *step) {
    return changes_sources(step->pointed | step->views.named);
}

/* Over the atoms, and 0 for an array that the system lacks. */
static double mean_square(const coulomb_system *system, array_name name) {
    const region *memory = &system->memory;
    const void *values = memory->arrays.of[name];
    const int64_t atoms = (int64_t)system->step.shape.atoms;
    double squares = 0;
    for (int64_t k = 0; values && k < atoms * array_kinds[name].width; k++)
        squares += pow(element_at(memory->shape.array_type, values, k), 2);
    return squares > 0 ? squares / (double)atoms : 0;
}

/* A moment counts as the charge that makes it over the long distance. */
static void measure_weak_forces(coulomb_system *system) {
    const array_shape *shape = &system->memory.shape;
    const double area = pow(long_distance(system), 2);
    const double charges = mean_square(
        system, shape_has(shape, ARRAY_SOLVED_CHARGES) ? ARRAY_SOLVED_CHARGES : ARRAY_CHARGES);
    const double dipoles = mean_square(
        system, shape_has(shape, ARRAY_SOLVED_DIPOLES) ? ARRAY_SOLVED_DIPOLES : ARRAY_DIPOLES);
    const double squares[2] = {charges +
                                   (dipoles + mean_square(system, ARRAY_QUADRUPOLES) / area) / area,
                               mean_square(system, ARRAY_CHARGES_B)};
    for (int state = 0; state < 2; state++)
        system->weak_forces[state] =
            squares[state] > 0 ? system->coulomb_constant / area * squares[state] : 0;
    system->knows_weak_forces = true;
}

static coulomb_status check_resolution(const coulomb_system *system, fault *why) {
    const double lambda = system->step.inputs.lambda;
    const double weak_force =
        fabs(1 - lambda) * system->weak_forces[0] + fabs(lambda) * system->weak_forces[1];
    const double tolerance =
        system->plan.tolerance > 0 ? system->plan.tolerance : DEFAULT_TOLERANCE;
    if (weak_force > 0 && tolerance * weak_force * FIXED_POINT_SCALE < 1)
        return FAIL(
            why, COULOMB_E_TOLERANCE,
            "fixed point is too coarse for tolerance %g in units where a weak force is %.2g",
            tolerance, weak_force);
    return COULOMB_OK;
}

void fixed_point_note_inputs(coulomb_system *system) {
    system->knows_weak_forces = system->knows_weak_forces && !brings_sources(&system->step);
}

bool fixed_point_is_known_to_suit(coulomb_system *system) {
    if (!system->knows_weak_forces) {
        const bool solves =
            system->memory.shape.optional & ARRAY_RANGE(ARRAY_SOLVED_CHARGES, ARRAY_SOLVED_DIPOLES);
        if (solves || brings_sources(&system->step) ||
            changes_sources(system->on_device.newer_on_device))
            return false;
        measure_weak_forces(system);
    }
    fault ignored;
    return check_resolution(system, &ignored) == COULOMB_OK;
}

coulomb_status fixed_point_check(coulomb_system *system, fault *why) {
    const region *memory = &system->memory;
    if (!system->knows_weak_forces)
        measure_weak_forces(system);
    TRY(check_resolution(system, why));
    for (int k = 0; k < 3 * (int)system->step.shape.atoms; k++)
        if (!(fabs(element_at(memory->shape.array_type, memory->arrays.of[ARRAY_FORCES], k)) <
              FIXED_POINT_LIMIT))
            return FAIL(why, COULOMB_E_LIMIT,
                        "the force of atom %d overflows the arrays' number type", k / 3);
    return COULOMB_OK;
}
