#include "kernels/cpu/multipoles/stages.h"

static void *take_for_solver(void *self, size_t count, size_t size) {
    return instance_take(self, count, size);
}

static void allocate_effects(instance *self, int which) {
    cpu_channel *channel = &self->channel[which];
    const job_channel *work = channel->work;
    for (int stage = 0; stage < EFFECT_STAGES; stage++)
        if (has_effects(self->work, which, stage))
            self->multipoles.effect[which][stage] =
                instance_take(self, (size_t)work->atoms, EFFECT_PARTS * sizeof(double));
    if (uses_waves(work))
        channel->wave = instance_take(self, (size_t)work->modes, sizeof *channel->wave);
    if (has_virial_meshes(self->work, which))
        channel->virial_spectrum =
            instance_take(self, spectrum_points(work), sizeof *channel->virial_spectrum);
}

coulomb_status multipoles_allocate(instance *self, fault *why) {
    const job *work = self->work;
    multipole_work *out = &self->multipoles;
    *out = multipole_work_of(work);
    out->state = instance_take(self, 1, sizeof *out->state);
    out->planned = work->planned_charges[STATE_A];
    out->given = out->source =
        instance_take(self, (size_t)work->atoms, SOURCE_PARTS * sizeof(double));
    for (int c = 0; c < CHANNELS; c++)
        allocate_effects(self, c);
    if (has_vdw_effects(work)) {
        out->site_of_atom = work->sites->member;
        out->site_charge = work->sites->charge;
    }
    if (work->multipoles.solver)
        give_solver_arrays(out, sizeof(double), take_for_solver, self);
    return instance_shortage(self, why);
}
