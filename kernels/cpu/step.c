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
        double position[3], *s = self->fractional[i];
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
    return NO_PROBLEM;
}

static step_problem load_charges(instance *self) {
    const job *work = self->work;
    self->charges = (charge_sums){0};
    for (int i = 0; i < work->atoms; i++) {
        const double charge = job_io_read(&work->io, work->io.charges, (size_t)i);
        if (!is_valid_charge(charge))
            return PROBLEM(PROBLEM_CHARGE, i, 0);
        self->charge[i] = charge / work->constants.charge_unit;
        charge_sums_add(&self->charges, self->charge[i], work->planned_charges[i]);
    }
    return charges_have_drifted(&self->charges, &work->constants)
               ? PROBLEM(PROBLEM_CHARGES_DRIFTED, 0, 0)
               : NO_PROBLEM;
}

static step_problem store_outputs(const instance *self) {
    const job_io *io = &self->work->io;
    const job_constants *constants = &self->work->constants;
    const double background = background_potential(constants, &self->charges, &self->step.geometry);
    double force_squares = 0;
    for (int i = 0; i < self->work->atoms; i++) {
        const double charge = self->charge[i], *field = self->field[i];
        force_squares += charge * charge * dot(field, field);
        bool fits = true;
        for (int c = 0; c < 3; c++)
            fits &= store(io, io->forces, 3 * (size_t)i + c,
                          constants->force_unit * charge * field[c] + 0.0);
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
        write_result(constants, &self->charges, &self->step.geometry, self->mesh_sums,
                     self->pair_sums, io->result);
    return NO_PROBLEM;
}

void cpu_add_partials(const instance *self, int rows, double sums[SUMS]) {
    memset(sums, 0, SUMS * sizeof *sums);
    for (int row = 0; row < rows; row++)
        for (int s = 0; s < SUMS; s++)
            sums[s] += self->partial[row][s];
}

static step_problem compute(instance *self) {
    const job *work = self->work;
    step_problem problem = load_positions(self);
    if (problem == NO_PROBLEM && (self->step.flags & STEP_NEW_CHARGES))
        problem = load_charges(self);
    if (problem != NO_PROBLEM)
        return problem;

    memset(self->field, 0, (size_t)work->atoms * sizeof *self->field);
    cpu_sort(self);
    if (job_uses_real_space(work))
        problem = cpu_pairs(self);
    if (problem != NO_PROBLEM)
        return problem;
    if (job_uses_mesh(work))
        cpu_mesh(self);
    if (job_uses_waves(work))
        cpu_waves(self);
    return store_outputs(self);
}

void cpu_step(instance *self) {
    self->problem = compute(self);
    if (self->problem == NO_PROBLEM)
        __atomic_store_n(self->work->io.succeeded, self->step.ticket, __ATOMIC_RELEASE);
}
