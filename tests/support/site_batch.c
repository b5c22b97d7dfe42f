#include "tests/support/site_batch.h"

#include "tests/support/space.h"

#include <string.h>

coulomb_batch site_batch(const multipole_sample *system, double tolerance, multipole_outputs *out) {
    const coulomb_description given = multipoles_description(system);
    const uint32_t asked = system->outputs;
    memset(out, 0, sizeof *out);
    return (coulomb_batch){
        .size = sizeof(coulomb_batch),
        .systems = 1,
        .atoms = given.atoms,
        .coulomb_constant = given.coulomb_constant,
        .tolerance = tolerance,
        .atom_counts = &system->base.atoms,
        .boundaries = &system->base.boundary,
        .cells = system->base.cell,
        .positions = given.positions,
        .charges = given.charges,
        .widths = given.widths,
        .dipoles = given.dipoles,
        .quadrupoles = given.quadrupoles,
        .pair_count = given.pair_count,
        .pairs = given.pairs,
        .coulomb_scales = given.coulomb_scales,
        .forces = out->base.forces,
        .potentials = out->base.potentials,
        .energies = &out->base.totals.energy,
        .virials = out->base.totals.virial,
        .fields = asked & COULOMB_OUTPUT_FIELDS ? out->atoms.fields : NULL,
        .field_gradients = asked & COULOMB_OUTPUT_FIELD_GRADIENTS ? out->field_gradients : NULL,
        .width_derivatives =
            asked & COULOMB_OUTPUT_WIDTH_DERIVATIVES ? out->width_derivatives : NULL,
    };
}

coulomb_status evaluate_in_space(const coulomb_batch *batch) {
    const array_shape shape = shape_of_batch(batch);
    coulomb_batch moved = *batch;
    moved.flags |= space_memory() == COULOMB_MEMORY_DEVICE ? COULOMB_BATCH_ON_DEVICE : 0;
    moved.stream = space_stream();
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        const void *array = array_in(IN_BATCH, batch, name);
        const size_t bytes = array_bytes(name, &shape);
        array_put_in(IN_BATCH, &moved, name, array && bytes ? space_array(array, bytes) : NULL);
    }
    const coulomb_status status = coulomb_evaluate_batch(world.connection, &moved);
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        void *copy = array_in(IN_BATCH, &moved, name);
        if (copy && array_kinds[name].is_output)
            space_copy(array_in(IN_BATCH, batch, name), copy, array_bytes(name, &shape));
        if (copy)
            space_free(copy);
    }
    return status;
}

void assert_batch_agrees(const multipole_sample *system, multipole_outputs *got,
                         const multipole_outputs *exact, double tolerance) {
    got->base.totals.energy_pairs = got->base.totals.energy; /* a batch has no terms */
    assert_multipoles_agree(system, got, exact, tolerance);
}
