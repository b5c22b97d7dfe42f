#include "tests/unit/stages/rig.h"

/* Takes the place of protocol/model/module.c, so that the engine and the adapter share one back
 * end. */
coulomb_status module_load(const char *folder, const char *name, const char *what,
                           const char *symbol, const void **calls, fault *why) {
    (void)folder, (void)name, (void)what, (void)symbol, (void)why;
    *calls = &coulombd_backend;
    return COULOMB_OK;
}

static coulomb_description describe(const liquid *system) {
    const size_t room = 2 * (size_t)system->atoms;
    int32_t(*pairs)[2] = new_array(room, sizeof *pairs);
    double *scales = new_array(room, sizeof *scales);
    size_t count = 0;
    for (int a = 0; a < system->atoms; a++)
        for (int b = 0; b < a; b++)
            if (liquid_lists(system, a, b)) {
                REQUIRE(count < room, "%zu listed pairs are too many", count);
                pairs[count][0] = a;
                pairs[count][1] = b;
                scales[count++] = liquid_scale(a, b);
            }
    return (coulomb_description){.atoms = (uint64_t)system->atoms,
                                 .coulomb_constant = 1,
                                 .pair_count = count,
                                 .pairs = *pairs,
                                 .coulomb_scales = scales,
                                 .vdw_scales = scales,
                                 .sigmas = system->sigma,
                                 .epsilons = system->epsilon};
}

static job_io pin_arrays(rig *self) {
    const array_shape shape = {.atoms = (uint64_t)self->system.atoms};
    step_arrays arrays;
    fault why;
    const size_t bytes = arrays_lay_out(&shape, NULL, &arrays);
    self->pinned_bytes = bytes + sizeof(coulomb_result);
    REQUIRE_OK(engine_take_pinned(self->owner, self->pinned_bytes, &self->pinned, &why));
    arrays_lay_out(&shape, self->pinned, &arrays);
    array_copy(ARRAY_POSITIONS, &shape, arrays.of[ARRAY_POSITIONS], self->system.position);
    array_copy(ARRAY_CHARGES, &shape, arrays.of[ARRAY_CHARGES], self->system.charge);
    return job_io_of(&shape, &arrays, (coulomb_result *)((char *)self->pinned + bytes));
}

static parameters coulomb_values(const rig *self) {
    const scenario *given = self->given;
    return (parameters){.method = COULOMB_METHOD_PME,
                        .precision = self->precision,
                        .alpha = given->alpha,
                        .cutoff = given->cutoff,
                        .grid = {given->grid[0], given->grid[1], given->grid[2]},
                        .order = given->order,
                        .grid_is_callers = true,
                        /* With alpha times the cutoff up to 3, these are exact to a double. */
                        .polynomial_terms = given->is_tabulated ? 0 : MOST_FLOAT_TERMS};
}

int rig_open(void **state) {
    rig *self = *state;
    const scenario *given = self->given;
    self->system = liquid_make(given->per_edge, given->is_sheared);
    const system_request request = {
        .description = describe(&self->system),
        .options = {.method = COULOMB_METHOD_PME,
                    .vdw = COULOMB_VDW_POTENTIAL_SHIFT,
                    .vdw_cutoff = given->vdw_cutoff,
                    .deterministic = given->is_nondeterministic ? COULOMB_OFF : COULOMB_ON},
        .io = pin_arrays(self)};
    const snapshot_request now = {.cell = self->system.cell, .io = &request.io};
    snapshot planned[CHANNELS] = {0};
    fault why;
    REQUIRE_OK(topology_init(&self->fixed, self->owner, &request, &why));
    REQUIRE_OK(snapshot_take(&self->fixed, &now, planned, &why));
    const setup_request chosen = {.fixed = &self->fixed,
                                  .planned = planned,
                                  .values = {coulomb_values(self), {.cutoff = given->vdw_cutoff}},
                                  .terms = self->fixed.options.terms,
                                  .charge_margin = INFINITY,
                                  .io = request.io};
    REQUIRE_OK(setup_create(&chosen, &self->made, &why));
    snapshot_free(planned);
    rig_step(self, STEP_ENERGY);
    return 0;
}

int rig_close(void **state) {
    rig *self = *state;
    setup_destroy(self->made);
    topology_free(&self->fixed);
    engine_give_pinned(self->owner, self->pinned, self->pinned_bytes);
    free_arrays();
    return 0;
}

void rig_step(rig *self, uint32_t flags) {
    fault why;
    REQUIRE_OK(setup_run(self->made, self->system.cell, (step_input){.flags = flags}, &why));
}

const int *rig_atoms(const rig *self, int channel, int *count) {
    int *atoms = new_array(self->system.atoms, sizeof *atoms);
    *count = 0;
    for (int atom = 0; atom < self->system.atoms; atom++)
        if (channel == CHANNEL_COULOMB || self->system.epsilon[atom] > 0)
            atoms[(*count)++] = atom;
    assert_int_equal(*count, self->made->work.channel[channel].atoms);
    return atoms;
}
