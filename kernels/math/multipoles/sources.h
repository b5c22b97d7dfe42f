/* Reads and checks the sites' sources, and adds up what a step must know of them. The planner and
 * both back ends must agree on it. */
#ifndef KERNELS_MATH_MULTIPOLES_SOURCES_H
#define KERNELS_MATH_MULTIPOLES_SOURCES_H

#include "kernels/math/arrays.h"
#include "kernels/math/inputs.h"
#include "kernels/math/multipoles/pair.h"
#include "kernels/math/multipoles/quadrupole.h"
#include "kernels/math/totals.h"

/* An atom's row. An array that the system lacks reads as zeros, and so does a value that is
 * refused. The checks come last, so that a GPU has all the reads under way at once. */
HOST_DEVICE void read_row(const job_io *io, array_name name, int atom, int width, double least,
                          double *out, step_problem *problem) {
    const void *array = io->array[name];
    const size_t first = (size_t)atom * (size_t)width;
    if (array && io->array_type == COULOMB_FLOAT32)
        for (int c = 0; c < width; c++)
            out[c] = array_read(COULOMB_FLOAT32, array, first + (size_t)c);
    else
        for (int c = 0; c < width; c++)
            out[c] = array ? array_read(COULOMB_FLOAT64, array, first + (size_t)c) : 0;
    for (int c = 0; c < width; c++)
        if (!(out[c] >= least && out[c] <= MAX_MAGNITUDE)) {
            out[c] = 0;
            *problem = lesser_problem(*problem, name == ARRAY_CHARGES
                                                    ? PROBLEM(PROBLEM_CHARGE, atom, 0)
                                                    : PROBLEM(PROBLEM_VALUE, atom, name));
        }
}

HOST_DEVICE double read_value(const job_io *io, array_name name, int atom, double least,
                              step_problem *problem) {
    double value;
    read_row(io, name, atom, 1, least, &value, problem);
    return value;
}

HOST_DEVICE void read_quadrupole(const job_io *io, int atom, double noise, double out[6],
                                 step_problem *problem) {
    double given[9];
    read_row(io, ARRAY_QUADRUPOLES, atom, 9, -MAX_MAGNITUDE, given, problem);
    if (!fit_quadrupole(given, noise, out))
        *problem = lesser_problem(*problem, PROBLEM(PROBLEM_QUADRUPOLE, atom, 0));
}

/* In the caller's units, and without its strength. A quadrupole may be off by the noise too. */
HOST_DEVICE step_problem read_source(const job_io *io, int atom, double noise,
                                     double out[SOURCE_PARTS]) {
    step_problem problem = NO_PROBLEM;
    UNROLLED
    for (int part = 0; part < SOURCE_PARTS; part++)
        out[part] = 0;
    const double width = read_value(io, ARRAY_WIDTHS, atom, 0, &problem);
    out[SOURCE_CHARGE] = read_value(io, ARRAY_CHARGES, atom, -MAX_MAGNITUDE, &problem);
    out[SOURCE_VARIANCE] = width * width;
    read_row(io, ARRAY_DIPOLES, atom, 3, -MAX_MAGNITUDE, out + SOURCE_DIPOLE, &problem);
    if (io->array[ARRAY_QUADRUPOLES])
        read_quadrupole(io, atom, noise, out + SOURCE_QUADRUPOLE, &problem);
    return problem;
}

/* The squares of a source's charge, dipole and quadrupole. */
HOST_DEVICE void moment_squares(const double *source, double squares[3]) {
    squares[0] = source[SOURCE_CHARGE] * source[SOURCE_CHARGE];
    squares[1] = dot(source + SOURCE_DIPOLE, source + SOURCE_DIPOLE);
    squares[2] = contract(source + SOURCE_QUADRUPOLE, source + SOURCE_QUADRUPOLE);
}

HOST_DEVICE double strength_of(const double *source, double moment_length) {
    double squares[3];
    moment_squares(source, squares);
    const double per_area = 1 / (moment_length * moment_length);
    const double moments = (squares[1] + squares[2] * per_area) * per_area;
    return moments > 0 ? copysign(sqrt(squares[0] + moments), source[SOURCE_CHARGE])
                       : source[SOURCE_CHARGE];
}

/* The mean square of a source's structure factor at a wave number. Errors go with it. */
HOST_DEVICE double moment_load(const double squares[3], double wave_number) {
    const double k2 = wave_number * wave_number;
    return squares[0] + k2 * (squares[1] * (1.0 / 3) + k2 * squares[2] * (2.0 / 15));
}

/* Like read_source, in Coulomb's units. */
HOST_DEVICE step_problem load_source(const multipole_work *work, int atom,
                                     double out[SOURCE_PARTS]) {
    const step_problem problem = read_source(&work->io, atom, work->rules.quadrupole_noise, out);
    const double per_length = work->rules.per_length, per_charge = 1 / work->constants.charge_unit;
    out[SOURCE_CHARGE] *= per_charge;
    out[SOURCE_VARIANCE] *= per_length * per_length;
    UNROLLED
    for (int part = SOURCE_DIPOLE; part < SOURCE_STRENGTH; part++)
        out[part] *= per_charge * per_length * (part < SOURCE_QUADRUPOLE ? 1 : per_length);
    return out[SOURCE_VARIANCE] > work->rules.widest * work->rules.widest
               ? lesser_problem(problem, PROBLEM(PROBLEM_CHARGES_DRIFTED, 0, 0))
               : problem;
}

/* The last two are of 16th powers. Their roots bound the largest within a factor of 3, and need no
 * more than a sum. */
enum {
    TOTAL_NET,
    TOTAL_SMEAR,
    TOTAL_SQUARES,
    TOTAL_OVERLAP,
    TOTAL_LOAD,
    TOTAL_STRONGEST,
    TOTAL_SHARE, /* the most that a site puts on one point of the mesh */
};

HOST_DEVICE double sixteenth_power(double x) {
    x *= x, x *= x, x *= x;
    return x * x;
}

HOST_DEVICE double sixteenth_root(double x) {
    return sqrt(sqrt(sqrt(sqrt(x))));
}

/* The most that moments of these sizes put on one point of the mesh. The factors bound a B-spline's
 * slopes and curvatures, from order 4 on. */
HOST_DEVICE double moments_share(const multipole_rules *rules, double dipole, double quadrupole) {
    return rules->mesh_fineness * (0.3 * dipole + 0.9 * rules->mesh_fineness * quadrupole);
}

/* Makes it the source that the step's stages see, adds it to the sums, and sets its strength. */
FORMULA void place_source(const multipole_work *work, int atom, const double source[SOURCE_PARTS],
                          real *strength, double sums[SUMS]) {
    const multipole_rules *rules = &work->rules;
    const double size = strength_of(source, rules->moment_length);
    real *placed = (real *)work->source + (size_t)atom * SOURCE_PARTS;
    UNROLLED
    for (int part = 0; part < SOURCE_STRENGTH; part++)
        placed[part] = (real)source[part];
    placed[SOURCE_STRENGTH] = *strength = (real)size;
    double squares[3];
    moment_squares(source, squares);
    sums[TOTAL_NET] += source[SOURCE_CHARGE];
    sums[TOTAL_SMEAR] += source[SOURCE_CHARGE] * source[SOURCE_VARIANCE];
    sums[TOTAL_SQUARES] += size * size;
    sums[TOTAL_OVERLAP] += work->planned ? size * work->planned[atom] : 0;
    sums[TOTAL_LOAD] += moment_load(squares, rules->wave_number);
    sums[TOTAL_STRONGEST] += sixteenth_power(size);
    sums[TOTAL_SHARE] += sixteenth_power(
        fabs(source[SOURCE_CHARGE]) +
        (rules->rank ? moments_share(rules, sqrt(squares[1]), sqrt(squares[2])) : 0));
}

HOST_DEVICE void keep_totals(const multipole_work *work, const double sums[SUMS]) {
    source_totals *totals = &work->state->totals;
    totals->net = sums[TOTAL_NET];
    totals->smear = sums[TOTAL_SMEAR];
    totals->squares = sums[TOTAL_SQUARES];
}

/* For the step's own sources, and not a solver's direction: sets the sums that the monitor takes
 * for the charges', and says whether the plan still suits them. */
HOST_DEVICE step_problem settle_strengths(const multipole_work *work, const double sums[SUMS],
                                          charge_sums out[STATES]) {
    const double squares = sums[TOTAL_SQUARES];
    out->net = sums[TOTAL_NET];
    out->squares = squares;
    out->overlap = sums[TOTAL_OVERLAP];
    out->largest = fmax(sixteenth_root(sums[TOTAL_STRONGEST]), sqrt(squares / work->atoms));
    return charges_have_drifted(out, &work->constants) ||
                   sums[TOTAL_LOAD] > work->rules.most_load * squares
               ? PROBLEM(PROBLEM_CHARGES_DRIFTED, 0, 0)
               : NO_PROBLEM;
}

#endif
