#include "tests/support/compare.h"

#include <math.h>

coulomb_status try_create(const sample *system, const coulomb_options *options) {
    const coulomb_description description = sample_description(system);
    coulomb_system *resident = NULL;
    const coulomb_status status =
        coulomb_create(world.connection, &description, options, &resident);
    assert_true((status == COULOMB_OK) == (resident != NULL));
    coulomb_destroy(resident);
    return status;
}

coulomb_system *create_on(coulomb_connection *connection, const sample *system,
                          const coulomb_options *options) {
    const coulomb_description description = sample_description(system);
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(connection, &description, options, &resident));
    return resident;
}

coulomb_system *create(const sample *system, const coulomb_options *options) {
    return create_on(world.connection, system, options);
}

coulomb_plan plan_of(const coulomb_system *resident) {
    coulomb_plan plan = COULOMB_INIT(coulomb_plan);
    assert_ok(coulomb_get_plan(resident, &plan));
    return plan;
}

coulomb_status step_all(coulomb_system *resident, const sample *system, outputs *out) {
    out->totals = (coulomb_result)COULOMB_INIT(coulomb_result);
    for (int k = 0; k < 3 * system->atoms; k++)
        out->forces[k] = out->potentials[k / 3] = NAN;
    return coulomb_evaluate(resident,
                            STEP(.cell = system->cell, .positions = system->positions,
                                 .charges = system->charges, .forces = out->forces,
                                 .potentials = out->potentials, .flags = COULOMB_STEP_ENERGY),
                            &out->totals);
}

coulomb_plan evaluate(const sample *system, const coulomb_options *options, outputs *out) {
    coulomb_system *resident = create(system, options);
    assert_ok(step_all(resident, system, out));
    const coulomb_plan plan = plan_of(resident);
    coulomb_destroy(resident);
    return plan;
}

double norm_of(const double *a, const double *b, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += pow(a[k] - (b ? b[k] : 0), 2);
    return sqrt(sum);
}

double relative_error(const double *got, const double *exact, int count, double floor) {
    const double error = norm_of(got, exact, count);
    return error == 0 ? 0 : error / fmax(norm_of(exact, NULL, count), floor);
}

/* A tenth of the potential at the mean spacing, as a norm over the atoms. */
static double potential_floor(const sample *system) {
    return 0.1 * system->coulomb_constant * norm_of(system->charges, NULL, system->atoms) *
           cbrt(system->atoms / sample_volume(system));
}

void add_outputs(const sample *system, const outputs *part, outputs *sum) {
    for (int k = 0; k < 3 * system->atoms; k++)
        sum->forces[k] += part->forces[k];
    for (int i = 0; i < system->atoms; i++)
        sum->potentials[i] += part->potentials[i];
    for (int k = 0; k < 9; k++)
        sum->totals.virial[k] += part->totals.virial[k];
    sum->totals.energy += part->totals.energy;
}

double force_error(const sample *system, const outputs *got, const outputs *exact) {
    const double charge = norm_of(system->charges, NULL, system->atoms) / sqrt(system->atoms);
    return relative_error(got->forces, exact->forces, 3 * system->atoms,
                          potential_floor(system) * charge *
                              cbrt(system->atoms / sample_volume(system)));
}

void assert_agree(const sample *system, const outputs *got, const outputs *exact,
                  double tolerance) {
    const coulomb_result *ours = &got->totals, *theirs = &exact->totals;
    const double energy_floor =
        fmax(fabs(theirs->energy),
             potential_floor(system) * norm_of(system->charges, NULL, system->atoms));
    assert_at_most(force_error(system, got, exact), tolerance);
    assert_at_most(
        relative_error(got->potentials, exact->potentials, system->atoms, potential_floor(system)),
        5 * tolerance);
    assert_at_most(relative_error(&ours->energy, &theirs->energy, 1, energy_floor), 3 * tolerance);
    assert_at_most(relative_error(ours->virial, theirs->virial, 9, energy_floor), 30 * tolerance);
}

void assert_right(const sample *system, const outputs *got, double tolerance) {
    static outputs exact;
    direct_sum(system, &exact);
    assert_agree(system, got, &exact, tolerance);
}

coulomb_plan assert_keeps_tolerance(const sample *system, const coulomb_options *options) {
    static outputs got;
    const coulomb_plan plan = evaluate(system, options, &got);
    assert_right(system, &got, options->tolerance);
    return plan;
}

int32_t assert_right_across(double distance, coulomb_system *resident, sample *system,
                            const coulomb_options *options) {
    static outputs got, exact;
    for (int side = -1; side <= 1; side += 2) {
        for (int c = 0; c < 3; c++)
            system->positions[3 + c] =
                system->positions[c] + distance * (1 + side * 1e-10) / sqrt(3);
        direct_answer(system, options, &exact);
        assert_ok(step_all(resident, system, &got));
        assert_at_most(force_error(system, &got, &exact), options->tolerance);
    }
    return plan_of(resident).precision;
}
