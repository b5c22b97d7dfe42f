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

coulomb_status fixed_point_check_resolution(coulomb_system *system, fault *why) {
    if (system->suits_fixed_point)
        return COULOMB_OK;
    const region *memory = &system->memory;
    const int64_t atoms = (int64_t)system->step.shape.atoms;
    double squares = 0;
    for (int64_t i = 0; i < atoms; i++)
        squares +=
            pow(element_at(memory->shape.array_type, memory->arrays.of[ARRAY_CHARGES], i), 2);
    const double weak_force =
        system->coulomb_constant * squares / (double)atoms / pow(long_distance(system), 2);
    const double tolerance =
        system->plan.tolerance > 0 ? system->plan.tolerance : DEFAULT_TOLERANCE;
    if (weak_force > 0 && tolerance * weak_force * FIXED_POINT_SCALE < 1)
        return FAIL(
            why, COULOMB_E_TOLERANCE,
            "fixed point is too coarse for tolerance %g in units where a weak force is %.2g",
            tolerance, weak_force);
    system->suits_fixed_point = true;
    return COULOMB_OK;
}

coulomb_status fixed_point_check_range(const coulomb_system *system, fault *why) {
    const region *memory = &system->memory;
    for (int k = 0; k < 3 * (int)system->step.shape.atoms; k++)
        if (!(fabs(element_at(memory->shape.array_type, memory->arrays.of[ARRAY_FORCES], k)) <
              FIXED_POINT_LIMIT))
            return FAIL(why, COULOMB_E_LIMIT,
                        "the force of atom %d overflows the arrays' number type", k / 3);
    return COULOMB_OK;
}
