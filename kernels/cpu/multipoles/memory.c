#include "kernels/cpu/multipoles/stages.h"
#include "kernels/math/multipoles/solver.h"

static void allocate_solver(instance *self, multipole_work *out) {
    const size_t atoms = (size_t)out->atoms, entries = atoms * (size_t)solver_width(&out->rules);
    out->given = instance_take(self, atoms, SOURCE_PARTS * sizeof(double));
    out->unknowns = instance_take(self, atoms, sizeof *out->unknowns);
    out->constraints = instance_take(self, (size_t)out->rules.groups + 1, sizeof *out->constraints);
    out->solution = instance_take(self, entries, sizeof(double));
    out->residual = instance_take(self, entries, sizeof(double));
    out->direction = instance_take(self, entries, sizeof(double));
    out->product = instance_take(self, entries, sizeof(double));
    for (int order = 0; order < SOLVER_HISTORY; order++)
        out->difference[order] = instance_take(self, entries, sizeof(double));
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
        allocate_solver(self, out);
    return instance_shortage(self, why);
}
