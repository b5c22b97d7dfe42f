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

static const array_set charge_arrays = ARRAY_BIT(ARRAY_CHARGES) | ARRAY_BIT(ARRAY_CHARGES_B);

static bool brings_charges(const submitted_step *step) {
    return step->inputs.arrays.of[ARRAY_CHARGES] || step->inputs.arrays.of[ARRAY_CHARGES_B];
}

static void measure_weak_forces(coulomb_system *system) {
    const region *memory = &system->memory;
    const int64_t atoms = (int64_t)system->step.shape.atoms;
    const double unit = system->coulomb_constant / pow(long_distance(system), 2);
    for (int state = 0; state < 2; state++) {
        const void *charges = memory->arrays.of[state ? ARRAY_CHARGES_B : ARRAY_CHARGES];
        double squares = 0;
        for (int64_t i = 0; charges && i < atoms; i++)
            squares += pow(element_at(memory->shape.array_type, charges, i), 2);
        system->weak_forces[state] = squares > 0 ? unit * squares / (double)atoms : 0;
    }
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
    system->knows_weak_forces &= !brings_charges(&system->step);
}

bool fixed_point_is_known_to_suit(coulomb_system *system) {
    if (!system->knows_weak_forces) {
        if (brings_charges(&system->step) || (system->on_device.newer_on_device & charge_arrays))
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
