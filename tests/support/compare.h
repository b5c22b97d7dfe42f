/* Evaluates samples through the daemon, and holds the answers against the direct sum. */
#ifndef TESTS_COMPARE_H
#define TESTS_COMPARE_H

#include "tests/support/direct_sum.h"
#include "tests/support/harness.h"

#define OPTIONS(...) (&(coulomb_options){.size = sizeof(coulomb_options), __VA_ARGS__})
#define PARAMETERS(...) (&(coulomb_parameters){.size = sizeof(coulomb_parameters), __VA_ARGS__})
#define STEP(...) (&(coulomb_step){.size = sizeof(coulomb_step), __VA_ARGS__})

/* Destroys the system again; for when only the status matters. */
coulomb_status try_create(const sample *system, const coulomb_options *options);

coulomb_system *create_on(coulomb_connection *connection, const sample *system,
                          const coulomb_options *options);
coulomb_system *create(const sample *system, const coulomb_options *options);
coulomb_plan plan_of(const coulomb_system *resident);

/* Sends the sample's cell, positions and charges, and asks for everything. */
coulomb_status step_all(coulomb_system *resident, const sample *system, outputs *out);

/* Creates, steps and destroys. */
coulomb_plan evaluate(const sample *system, const coulomb_options *options, outputs *out);

/* Adds the forces, potentials, energy and virial. */
void add_outputs(const sample *system, const outputs *part, outputs *sum);

/* The norm of a - b, or of a alone. */
double norm_of(const double *a, const double *b, int count);
double relative_error(const double *got, const double *exact, int count, double floor);

double force_error(const sample *system, const outputs *got, const outputs *exact);

/* Forces within the tolerance; energy, potentials and virial within 3, 5 and 30 times it. */
void assert_agree(const sample *system, const outputs *got, const outputs *exact, double tolerance);
void assert_right(const sample *system, const outputs *got, double tolerance);

/* Evaluates with these options, and expects their tolerance to be kept. */
coulomb_plan assert_keeps_tolerance(const sample *system, const coulomb_options *options);

/* Steps with the first two atoms a float's rounding from that distance apart, on either side, and
 * expects the forces to keep the tolerance. Returns the precision that was chosen. */
int32_t assert_right_across(double distance, coulomb_system *resident, sample *system,
                            const coulomb_options *options);

#endif
