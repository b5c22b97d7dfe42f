/* A step from end to end: reads the caller's arrays once, runs the stages, writes the outputs. */
#include "kernels/cpu/instance.h"
#include "kernels/math/inputs.h"

#include <float.h>
#include <string.h>

/* Returns whether the value fits. */
static bool store(const job_io *io, void *array, size_t index, double value) {
    const bool is_float = io->array_type == COULOMB_FLOAT32;
    if (!(fabs(value) <= (is_float ? FLT_MAX : DBL_MAX)))
        return false;
    if (is_float)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
    return true;
}

static step_problem load_positions(instance *self) {
    const job_io *io = &self->work->io;
    for (int i = 0; i < self->work->atoms; i++) {
        double position[3], *s = self->channel[CHANNEL_COULOMB].fractional[i];
        for (int c = 0; c < 3; c++)
            position[c] = job_io_read(io, io->positions, 3 * (size_t)i + c);
        transform(position, self->step.to_fractional, s);
        if (!is_valid_position(s))
            return PROBLEM(PROBLEM_POSITION, i, 0);
        for (int c = 0; c < 3; c++) {
            s[c] -= floor(s[c]);
            s[c] = s[c] < 1 ? s[c] : 0;
        }
    }
    const cpu_channel *vdw = &self->channel[CHANNEL_VDW];
    for (int site = 0; site < vdw->work->atoms; site++)
        memcpy(vdw->fractional[site],
               self->channel[CHANNEL_COULOMB].fractional[vdw->sites->atom[site]],
               sizeof *vdw->fractional);
    return NO_PROBLEM;
}

static step_problem load_charges(instance *self) {
    const job *work = self->work;
    double *scaled = self->channel[CHANNEL_COULOMB].charge;
    self->charges = (charge_sums){0};
    for (int i = 0; i < work->atoms; i++) {
        const double charge = job_io_read(&work->io, work->io.charges[STATE_A], (size_t)i);
        if (!is_valid_charge(charge))
            return PROBLEM(PROBLEM_CHARGE, i, 0);
        scaled[i] = charge / work->constants.charge_unit;
        charge_sums_add(&self->charges, scaled[i], work->planned_charges[i]);
    }
    return charges_have_drifted(&self->charges, &work->constants)
               ? PROBLEM(PROBLEM_CHARGES_DRIFTED, 0, 0)
               : NO_PROBLEM;
}

static double vdw_force(const cpu_channel *vdw, int atom, int axis) {
    const int site = vdw->work->atoms ? vdw->sites->member[atom] : -1;
    return site < 0 ? 0 : vdw->pair_field[site][axis] + vdw->charge[site] * vdw->field[site][axis];
}

static step_problem store_outputs(const instance *self) {
    const job_io *io = &self->work->io;
    const job_constants *constants = &self->work->constants;
    const double background = background_potential(constants, &self->charges, &self->step);
    const cpu_channel *coulomb = &self->channel[CHANNEL_COULOMB],
                      *vdw = &self->channel[CHANNEL_VDW];
    double force_squares = 0;
    for (int i = 0; i < self->work->atoms; i++) {
        const double charge = coulomb->charge[i], *field = coulomb->field[i];
        force_squares += charge * charge * dot(field, field);
        bool fits = true;
        for (int c = 0; c < 3; c++)
            fits &= store(io, io->forces, 3 * (size_t)i + c,
                          constants->force_unit * charge * field[c] +
                              constants->vdw_force_unit * vdw_force(vdw, i, c) + 0.0);
        if (self->step.flags & STEP_POTENTIALS)
            fits &= store(io, io->potentials, (size_t)i,
                          constants->potential_unit *
                              (field[3] - constants->self * charge + background));
        if (!fits)
            return PROBLEM(PROBLEM_OVERFLOW, i, 0);
    }
    if (force_squares < least_force_squares(&self->step, &self->charges, self->work->atoms))
        return PROBLEM(PROBLEM_FORCES_FELL, 0, 0);
    if (self->step.flags & STEP_ENERGY)
        write_result(constants, &self->charges, &self->step, self->sums, io->result);
    return NO_PROBLEM;
}

void cpu_add_partials(const cpu_channel *self, int rows, double sums[SUMS]) {
    for (int row = 0; row < rows; row++)
        for (int s = 0; s < SUMS; s++)
            sums[s] += self->partial[row][s];
}

static step_problem compute_channel(cpu_channel *self) {
    const job_channel *work = self->work;
    self->wants_energy = self->system->step.flags & STEP_ENERGY;
    *self->sums = (channel_sums){0};
    memset(self->field, 0, (size_t)work->atoms * sizeof *self->field);
    if (self->pair_field != self->field)
        memset(self->pair_field, 0, (size_t)work->atoms * sizeof *self->field);
    step_problem problem = NO_PROBLEM;
    if (uses_pair_list(work)) {
        problem = cpu_refresh_list(self);
        if (problem != NO_PROBLEM)
            return problem;
        problem = cpu_pairs(self);
    } else if (uses_mesh(work)) {
        cpu_sort(self);
    }
    if (uses_listed(work))
        problem = cpu_worse(problem, cpu_listed(self));
    if (uses_mesh(work))
        cpu_mesh(self);
    if (uses_waves(work))
        cpu_waves(self);
    return problem;
}

static step_problem compute(instance *self) {
    step_problem problem = load_positions(self);
    if (problem == NO_PROBLEM && (self->step.flags & STEP_NEW_CHARGES))
        problem = load_charges(self);
    for (int c = 0; c < CHANNELS && problem == NO_PROBLEM; c++)
        if (self->work->channel[c].atoms)
            problem = compute_channel(&self->channel[c]);
    return problem == NO_PROBLEM ? store_outputs(self) : problem;
}

void cpu_step(instance *self) {
    self->problem = compute(self);
    if (self->problem == NO_PROBLEM)
        __atomic_store_n(self->work->io.succeeded, self->step.ticket, __ATOMIC_RELEASE);
}
