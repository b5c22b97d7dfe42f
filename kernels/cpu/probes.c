/* The field and potential at points that are not atoms. CUDA twin: cuda/probes.cu. */
#include "kernels/cpu/instance.h"

/* The bins are those of the last search. Atoms have since moved less than the buffer. */
static void add_pairs_at(const cpu_channel *self, const double point[3], double field[4]) {
    const job_channel *work = self->work;
    const curve smooth = cpu_smooth(work);
    const pair_flavour flavour = {work->law.form, work->law.terms, &smooth};
    const bin_box box = bin_box_around(work->bins, point, point, self->geometry);

    for (int number = 0; number < box.runs; number++) {
        const bin_run run = bin_box_run(&box, work->bins, self->bin_start, number);
        const double s[3] = {point[0] - run.image[0], point[1] - run.image[1],
                             point[2] - run.image[2]};
        double at[3];
        transform(s, self->geometry->cell, at);
        for (int slot = run.first; slot < run.end; slot++) {
            double d[3], value, slope;
            for (int c = 0; c < 3; c++)
                d[c] = at[c] - self->sorted_position[c][slot];
            const double r2 = dot(d, d), inverse = inverse_distance(r2);
            if (r2 >= work->law.value[LAW_CUTOFF2])
                continue;
            smooth_coulomb(flavour, work->law.value, r2, &value, &slope);
            for (int c = 0; c < 3; c++)
                field[c] +=
                    self->sorted_charge[slot] * (inverse * inverse * inverse + slope) * d[c];
            field[3] += self->sorted_charge[slot] * (inverse - value);
        }
    }
}

static void add_state_at(const instance *self, int state, const double point[3], double total[4]) {
    const cpu_channel *pass = &self->channel[pass_of_state(state)];
    double field[4] = {
        [3] = background_potential(&self->work->constants, &self->charges[state], &self->step)};
    if (uses_pair_list(pass->work))
        add_pairs_at(pass, point, field);
    if (uses_direct_sum(pass->work))
        cpu_direct_at(pass, point, field);
    if (uses_mesh(pass->work))
        cpu_mesh_at(pass, point, field);
    if (uses_waves(pass->work))
        cpu_waves_at(pass, point, field);
    for (int c = 0; c < 4; c++)
        total[c] += share_of_state(&self->step, state) * field[c];
}

static step_problem probe(const instance *self, int index) {
    const job_io *io = &self->work->io;
    const job_constants *constants = &self->work->constants;
    double point[3], total[4] = {0};
    const step_problem problem =
        cpu_load_point(self, io->probe_positions, PROBLEM_PROBE, index, point);
    if (problem != NO_PROBLEM)
        return problem;
    for (int state = 0; state < constants->states; state++)
        add_state_at(self, state, point, total);
    bool fits =
        cpu_store(io, io->probe_potentials, (size_t)index, constants->potential_unit * total[3]);
    for (int c = 0; c < 3; c++)
        fits &= cpu_store(io, io->probe_fields, 3 * (size_t)index + c,
                          constants->field_unit * total[c]);
    return fits ? NO_PROBLEM : PROBLEM(PROBLEM_PROBE_OVERFLOW, index, 0);
}

step_problem cpu_probes(instance *self) {
    step_problem problem = NO_PROBLEM;
#pragma omp parallel for schedule(dynamic, CLUSTER)                                                \
    reduction(min                                                                                  \
              : problem) if (self->step.probe_count > CPU_CHUNK)
    for (int index = 0; index < self->step.probe_count; index++)
        problem = cpu_worse(problem, probe(self, index));
    return problem;
}
