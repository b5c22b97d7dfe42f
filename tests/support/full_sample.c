#include "tests/support/full_sample.h"

void make_full_sample(multipole_sample *out, int atoms, unsigned solver) {
    multipoles_start(out, atoms, COULOMB_BOUNDARY_PERIODIC);
    multipoles_give(out, HAS_ALL_SOURCES);
    if (!solver)
        return;
    give_solver(out, solver);
    give_field(out, 0.5);
    if (solver == POLARISES)
        return;
    give_groups(out, 3, 1);
    give_group_charges(out, 1);
    give_group_potentials(out);
    give_total(out, 0.5);
}

static void vary_input(multipole_sample *system, array_name name, void *values) {
    const array_shape shape = full_shape(system);
    if (name == ARRAY_POSITIONS) {
        sample_shake(&system->base, 0.02);
    } else if (name == ARRAY_GROUPS) {
        const int32_t first = system->groups[0];
        system->groups[0] = system->groups[1];
        system->groups[1] = first;
    } else {
        const double factor = uniform(0, 1) < 0.5 ? 0.96 : 1.04;
        for (size_t k = 0; k < array_bytes(name, &shape) / sizeof(double); k++)
            ((double *)values)[k] *= factor;
    }
}

void vary_inputs(multipole_sample *system, array_set inputs) {
    const coulomb_description description = multipoles_description(system);
    for (array_name name = ARRAY_POSITIONS; name < STEP_ARRAYS; name++)
        if ((inputs & ARRAY_BIT(name)) && array_in(IN_DESCRIPTION, &description, name))
            vary_input(system, name, array_in(IN_DESCRIPTION, &description, name));
}

array_shape full_shape(const multipole_sample *system) {
    const coulomb_description description = multipoles_description(system);
    array_shape shape = shape_of_description(&description);
    shape.optional = arrays_of_outputs(system->outputs) |
                     (system->has & EQUILIBRATES ? ARRAY_BIT(ARRAY_SOLVED_CHARGES) : 0) |
                     (system->has & POLARISES ? ARRAY_BIT(ARRAY_SOLVED_DIPOLES) : 0);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        shape.optional |= array_in(IN_DESCRIPTION, &description, name) ? ARRAY_BIT(name) : 0;
    return shape;
}
