/* The sources of a system of multipoles, as the planner sees them. */
#ifndef KERNELS_MODEL_SOURCES_H
#define KERNELS_MODEL_SOURCES_H

#include "kernels/engine/step.h"
#include "protocol/model/fault.h"

/* Those that a sum reads beside the charges. */
#define SOURCE_ARRAYS ARRAY_RANGE(ARRAY_WIDTHS, ARRAY_QUADRUPOLES)

/* What the error of a sum depends on, beside the sites' strengths. All 0 for point charges. */
typedef struct source_profile {
    /* Sums of squares over that of the strengths. The first is what the charges lack of 1. */
    double uncharged, dipoles, quadrupoles;
    double widest; /* with room to grow */
} source_profile;

/* The arrays of the sum that a system's answer is: a solver's solution takes the place of what it
 * was given, and its other arrays are gone. */
job_io io_of_sum(const job_io *io);

/* The same for measuring it, which takes the fields too if they induce dipoles. */
array_set arrays_of_sum(array_set arrays);

/* Gives a solver a first solution, which is what it was given. */
void start_solution(const job_io *io, int atoms);

/* Checks the sources of io_of_sum, and copies them as doubles. Call sources_free whatever the
 * outcome. */
coulomb_status sources_copy(const job_io *io, int atoms, job_io *out, fault *why);
void sources_free(job_io *copied);

/* How far from symmetric and traceless rounding may leave any quadrupole of such a system, even one
 * that should be zero. The copy does not check that. */
double quadrupole_noise_of(double size, double strength, double moment_length);
double sources_noise(const job_io *io, int atoms, double moment_length);
coulomb_status sources_check_quadrupoles(const job_io *io, int atoms, double noise, fault *why);

/* Copies those beside the charges between arrays of doubles. */
void sources_put(const job_io *from, int atoms, const job_io *to);

/* See math/multipoles/work.h. A value that would be refused counts as 0. */
double strength_in(const job_io *io, int atom, double moment_length);

double widest_in(const job_io *io, int atoms);

/* Sets all but the width. */
void profile_moments(const job_io *io, int atoms, double moment_length, source_profile *out);

/* The mean square of the sites' structure factors at a wave number, for unit strength. */
double profile_load(const source_profile *profile, double wave_number);

#endif
