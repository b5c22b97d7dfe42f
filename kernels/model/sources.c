#include "kernels/model/sources.h"

#include "kernels/engine/problem.h"
#include "kernels/math/multipoles/sources.h"

#include <stdlib.h>

/* A quadrupole may have been printed with as many decimals as the largest, or be what rounding has
 * left of charges that cancel. */
static const double printed_share = 1e-4, float_share = 1e-7;

static const struct {
    array_name given, solved;
} solutions[] = {{ARRAY_CHARGES, ARRAY_SOLVED_CHARGES}, {ARRAY_DIPOLES, ARRAY_SOLVED_DIPOLES}};
enum { SOLUTIONS = sizeof solutions / sizeof *solutions };

job_io io_of_sum(const job_io *io) {
    job_io summed = *io;
    for (int n = 0; n < SOLUTIONS; n++)
        if (io->array[solutions[n].solved])
            summed.array[solutions[n].given] = io->array[solutions[n].solved];
    for (array_name name = ARRAY_ELECTRONEGATIVITIES; name <= ARRAY_SOLVED_DIPOLES; name++)
        summed.array[name] = NULL;
    return summed;
}

array_set arrays_of_sum(array_set arrays) {
    return (arrays & (SOURCE_ARRAYS | FURTHER_OUTPUTS)) |
           (arrays & ARRAY_BIT(ARRAY_SOLVED_DIPOLES)
                ? ARRAY_BIT(ARRAY_DIPOLES) | ARRAY_BIT(ARRAY_FIELDS)
                : 0);
}

void start_solution(const job_io *io, int atoms) {
    const array_shape shape = {.atoms = (uint64_t)atoms, .array_type = io->array_type};
    for (int n = 0; n < SOLUTIONS; n++)
        array_copy(solutions[n].solved, &shape, io->array[solutions[n].solved],
                   io->array[solutions[n].given]);
}

static void store_source(const double source[SOURCE_PARTS], size_t atom, const job_io *out) {
    double *widths = out->array[ARRAY_WIDTHS], *dipoles = out->array[ARRAY_DIPOLES],
           *quadrupoles = out->array[ARRAY_QUADRUPOLES];
    if (widths)
        widths[atom] = sqrt(source[SOURCE_VARIANCE]);
    for (int c = 0; c < 3 && dipoles; c++)
        dipoles[3 * atom + c] = source[SOURCE_DIPOLE + c];
    for (int i = 0; i < 9 && quadrupoles; i++)
        quadrupoles[9 * atom + i] = source[SOURCE_QUADRUPOLE + tensor_slot(i / 3, i % 3)];
}

/* What a solver was given is checked by its own step, and its last solution is only a sample. */
static bool is_solution(const job_io *io, step_problem problem) {
    return PROBLEM_KIND(problem) == PROBLEM_CHARGE
               ? io->array[ARRAY_SOLVED_CHARGES] != NULL
               : PROBLEM_KIND(problem) == PROBLEM_VALUE &&
                     PROBLEM_OTHER(problem) == ARRAY_DIPOLES && io->array[ARRAY_SOLVED_DIPOLES];
}

coulomb_status sources_copy(const job_io *io, int atoms, job_io *out, fault *why) {
    const job_io summed = io_of_sum(io);
    *out = (job_io){.array_type = COULOMB_FLOAT64};
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (summed.array[name] && (name == ARRAY_CHARGES || (ARRAY_BIT(name) & SOURCE_ARRAYS)) &&
            !(out->array[name] =
                  calloc((size_t)atoms + 1, array_kinds[name].width * sizeof(double))))
            return FAIL_MEMORY(why);
    double *charges = out->array[ARRAY_CHARGES];
    for (int atom = 0; atom < atoms; atom++) {
        double source[SOURCE_PARTS];
        const step_problem problem = read_source(&summed, atom, INFINITY, source);
        if (problem != NO_PROBLEM && !is_solution(io, problem))
            return problem_explain(problem, why);
        charges[atom] = source[SOURCE_CHARGE];
        store_source(source, (size_t)atom, out);
    }
    return COULOMB_OK;
}

double quadrupole_noise_of(double size, double strength, double moment_length) {
    return printed_share * size + float_share * strength * moment_length * moment_length;
}

double sources_noise(const job_io *io, int atoms, double moment_length) {
    double noise = 0;
    for (int atom = 0; atom < atoms && io->array[ARRAY_QUADRUPOLES]; atom++) {
        double source[SOURCE_PARTS], squares[3];
        read_source(io, atom, INFINITY, source);
        moment_squares(source, squares);
        noise = fmax(noise,
                     quadrupole_noise_of(sqrt(squares[2]), fabs(strength_of(source, moment_length)),
                                         moment_length));
    }
    return noise;
}

coulomb_status sources_check_quadrupoles(const job_io *io, int atoms, double noise, fault *why) {
    step_problem problem = NO_PROBLEM;
    for (int atom = 0; atom < atoms && io->array[ARRAY_QUADRUPOLES]; atom++)
        read_quadrupole(io, atom, noise, (double[6]){0}, &problem);
    return problem_explain(problem, why);
}

void sources_free(job_io *copied) {
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        free(copied->array[name]);
}

void sources_put(const job_io *from, int atoms, const job_io *to) {
    const array_shape shape = {.atoms = (uint64_t)atoms, .array_type = COULOMB_FLOAT64};
    for (array_name name = ARRAY_WIDTHS; name <= ARRAY_QUADRUPOLES; name++)
        array_copy(name, &shape, to->array[name], from->array[name]);
}

double strength_in(const job_io *io, int atom, double moment_length) {
    if (!io->array[ARRAY_DIPOLES] && !io->array[ARRAY_QUADRUPOLES])
        return array_read(io->array_type, io->array[ARRAY_CHARGES], (size_t)atom);
    double source[SOURCE_PARTS];
    read_source(io, atom, INFINITY, source);
    return strength_of(source, moment_length);
}

double widest_in(const job_io *io, int atoms) {
    double widest = 0;
    for (int atom = 0; atom < atoms && io->array[ARRAY_WIDTHS]; atom++)
        widest = fmax(widest, array_read(io->array_type, io->array[ARRAY_WIDTHS], (size_t)atom));
    return widest;
}

void profile_moments(const job_io *io, int atoms, double moment_length, source_profile *out) {
    double sums[3] = {0}, all = 0;
    for (int atom = 0; atom < atoms && (io->array[ARRAY_DIPOLES] || io->array[ARRAY_QUADRUPOLES]);
         atom++) {
        double source[SOURCE_PARTS], squares[3];
        read_source(io, atom, INFINITY, source);
        moment_squares(source, squares);
        for (int rank = 0; rank < 3; rank++)
            sums[rank] += squares[rank];
        all += pow(strength_of(source, moment_length), 2);
    }
    out->uncharged = all > 0 ? 1 - sums[0] / all : 0;
    out->dipoles = all > 0 ? sums[1] / all : 0;
    out->quadrupoles = all > 0 ? sums[2] / all : 0;
}

double profile_load(const source_profile *profile, double wave_number) {
    const double squares[3] = {fmax(1 - profile->uncharged, 0), profile->dipoles,
                               profile->quadrupoles};
    return moment_load(squares, wave_number);
}
