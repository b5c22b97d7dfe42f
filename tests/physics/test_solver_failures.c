/* Solvers near and past the edge of stability, and with bad input. */
#include "tests/support/compare_multipoles.h"
#include "tests/support/solver_sample.h"

#include <math.h>

static multipole_sample sites, kept;
static multipole_outputs got;

/* Makes every site as stiff as the others, and by that share stiffer than is just stable. */
static void set_margin(double share) {
    const double k = sites.base.coulomb_constant;
    double stiffness = 100;
    for (int pass = 0; pass < 2; pass++) {
        if (pass)
            stiffness = (stiffness - direct_stability(&sites)) * (1 + share);
        for (int i = 0; i < sites.base.atoms; i++)
            if (sites.has & POLARISES)
                sites.polarizabilities[i] = k / stiffness;
            else
                sites.hardnesses[i] = stiffness;
    }
    assert_true(stiffness > 0);
}

TEST(a_nearly_singular_system_keeps_the_tolerance) {
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 2, 16, 0, k % 2 ? POLARISES : EQUILIBRATES);
        if (k % 2 == 0)
            give_total(&sites, 0);
        coulomb_system *resident = create_multipoles(&sites, &options);
        set_margin(0.01);
        assert_step_right(resident, &sites, &options, EVERY_ARRAY);
        coulomb_destroy(resident);
        assert_multipoles_right(&sites, &options);
    }
}

/* P3M is made for forces, and errs more in the potentials and fields that a solver feeds back. */
TEST(a_soft_system_keeps_the_tolerance_on_any_mesh) {
    for (int k = 0; k < 60; k++) {
        coulomb_options options = start_solver_case(&sites, k / 2 * SOLVER_CASES, 3 + k % 7, 0,
                                                    k % 2 ? POLARISES : EQUILIBRATES);
        options.method = k / 2 % 3 ? COULOMB_METHOD_P3M : COULOMB_METHOD_PME;
        options.tolerance = 3e-4;
        sites.outputs = 0;
        set_margin(pow(0.4, 1 + k / 2 % 5));
        assert_multipoles_right(&sites, &options);
    }
}

/* The sample is the bad one, and kept is a good one with the same arrays. */
static void assert_fails_and_recovers(const coulomb_options *options, coulomb_status status,
                                      const char *words) {
    assert_fails(try_create_multipoles(&sites, options, NULL), status, words);
    coulomb_system *resident = create_multipoles(&kept, options);
    assert_ok(step_multipoles(resident, &kept, &got));
    assert_step_fails(resident, &sites, status, words);
    assert_step_fails(resident, &sites, status, words);
    assert_step_right(resident, &kept, options, EVERY_ARRAY);
    coulomb_destroy(resident);
    sites = kept;
}

static const char *instability(void) {
    return sites.has & POLARISES ? "polarisation catastrophe" : "indefinite";
}

TEST(a_system_without_a_minimum_fails_by_cause) {
    for (int k = 0; k < 2 * SOLVER_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 2, 10, 0, k % 2 ? POLARISES : EQUILIBRATES);
        if (k % 4 == 0)
            give_total(&sites, 0);
        kept = sites;
        set_margin(k % 3 ? -0.03 : -0.5);
        assert_fails_and_recovers(&options, COULOMB_E_SOLVER, instability());
    }
}

TEST(two_sites_that_come_too_close_have_no_minimum) {
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 2, 20, 0, k % 2 ? POLARISES : EQUILIBRATES);
        kept = sites;
        for (int c = 0; c < 3; c++)
            sites.base.positions[c] = sites.base.positions[3 + c] + 0.2;
        assert_true(direct_stability(&sites) < 0);
        assert_fails_and_recovers(&options, COULOMB_E_SOLVER, instability());
    }
}

/* What drives the solution is uniform, and the modes that are unstable alternate. */
TEST(an_instability_is_found_though_nothing_excites_it) {
    for (int k = 0; k < 4; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 2 * 2, 64, 0, k % 2 ? POLARISES : EQUILIBRATES);
        const int edge = k % 2 ? 2 : 4;
        sample_cube(&sites.base, edge * SITE_SPACING);
        sites.base.coulomb_constant = COULOMB_CONSTANT_EV_ANGSTROM;
        for (int i = 0; i < edge * edge * edge; i++) {
            const int x = i / edge / edge, y = i / edge % edge, z = i % edge;
            sample_add(&sites.base, x * SITE_SPACING, y * SITE_SPACING, z * SITE_SPACING, 0);
            sites.electronegativities[i] = 3;
        }
        if (k % 2)
            give_field(&sites, 0.1);
        else
            give_total(&sites, 1);
        set_margin(0.5);
        kept = sites;
        set_margin(-0.05);
        assert_fails_and_recovers(&options, COULOMB_E_SOLVER, instability());
    }
}

/* They share the charge equally at any distance, so no step has anything to solve. */
TEST(two_like_atoms_fail_once_they_are_too_close) {
    const coulomb_options options = start_solver_case(&sites, 0, 2, 0, EQUILIBRATES);
    const double hardness = 10, critical = COULOMB_CONSTANT_EV_ANGSTROM / hardness;
    sample_cube(&sites.base, 40);
    sites.base.coulomb_constant = COULOMB_CONSTANT_EV_ANGSTROM;
    for (int i = 0; i < 2; i++) {
        sample_add(&sites.base, i * 1.1 * critical, 0, 0, 0);
        sites.electronegativities[i] = 3;
        sites.hardnesses[i] = hardness;
    }
    give_total(&sites, 1);
    coulomb_system *resident = create_multipoles(&sites, &options);
    for (int step = 0; step < 3; step++) {
        sites.base.positions[3] -= 0.02 * critical;
        assert_step_right(resident, &sites, &options, EVERY_ARRAY);
    }
    sites.base.positions[3] = 0.98 * critical;
    assert_step_fails(resident, &sites, COULOMB_E_SOLVER, "indefinite");
    coulomb_destroy(resident);
}

TEST(too_few_iterations_fail_by_cause) {
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        coulomb_options options =
            start_solver_case(&sites, k / 2, 24, 0, k % 2 ? POLARISES : EQUILIBRATES);
        options.max_iterations = 3;
        kept = sites;
        for (int i = 0; i < sites.base.atoms; i++) { /* so stiff that the sites hardly couple */
            kept.hardnesses[i] *= 1e6;
            kept.polarizabilities[i] /= 1e6;
        }
        set_margin(0.1);
        assert_fails_and_recovers(&options, COULOMB_E_SOLVER, "iterations");
    }
}

static void assert_refused(const coulomb_options *options, double *value, double bad,
                           const char *words) {
    *value = bad;
    assert_fails_and_recovers(options, COULOMB_E_INVALID, words);
}

TEST(bad_inputs_of_equilibration_are_refused_by_name) {
    for (int k = 0; k < 2; k++) {
        const coulomb_options options = start_solver_case(&sites, k, 8, 0, EQUILIBRATES);
        give_groups(&sites, 3, 1);
        give_group_charges(&sites, 1);
        give_group_potentials(&sites);
        give_total(&sites, 0);
        give_field(&sites, 0.1);
        kept = sites;
        assert_refused(&options, sites.electronegativities + 6, NAN, "electronegativit");
        assert_refused(&options, sites.hardnesses + 1, INFINITY, "hardness");
        assert_refused(&options, sites.group_charges, INFINITY, "group");
        assert_refused(&options, sites.group_potentials + 2, NAN, "potential");
        assert_refused(&options, &sites.total_charge, -INFINITY, "total");
        assert_refused(&options, sites.external_field + 2, NAN, "field");
        for (int bad = 0; bad < 2; bad++) {
            sites.groups[5] = bad ? 3 : -2;
            assert_fails_and_recovers(&options, COULOMB_E_INVALID, "group");
            sites.hardnesses[4] = -bad;
            assert_fails_and_recovers(&options, COULOMB_E_SOLVER, "indefinite");
        }
    }
}

TEST(totals_that_contradict_are_refused) {
    const coulomb_options options = start_solver_case(&sites, 0, 8, 0, EQUILIBRATES);
    give_groups(&sites, 2, 1);
    give_group_charges(&sites, 2);
    give_total(&sites, sites.group_charges[0] + sites.group_charges[1] + sites.base.charges[2] +
                           sites.base.charges[5]);
    kept = sites;
    assert_refused(&options, &sites.total_charge, sites.total_charge + 0.01, "total");
    give_total(&sites, NAN);
    sites.groups[1] = sites.groups[4] = sites.groups[7] = 0;
    assert_fails_and_recovers(&options, COULOMB_E_INVALID, "group");
}

TEST(bad_inputs_of_polarisation_are_refused_by_name) {
    for (int k = 0; k < 2; k++) {
        const coulomb_options options = start_solver_case(&sites, k, 8, HAS_WIDTHS, POLARISES);
        give_field(&sites, 0.1);
        kept = sites;
        assert_refused(&options, sites.polarizabilities + 7, -0.1, "polarizabilit");
        assert_refused(&options, sites.polarizabilities, NAN, "polarizabilit");
        assert_refused(&options, sites.polarizabilities + 2, INFINITY, "polarizabilit");
        assert_refused(&options, sites.external_field, INFINITY, "field");
        assert_refused(&options, sites.widths + 1, -1, "width");
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nearly_singular_system_keeps_the_tolerance),
        cmocka_unit_test(a_soft_system_keeps_the_tolerance_on_any_mesh),
        cmocka_unit_test(a_system_without_a_minimum_fails_by_cause),
        cmocka_unit_test(two_sites_that_come_too_close_have_no_minimum),
        cmocka_unit_test(an_instability_is_found_though_nothing_excites_it),
        cmocka_unit_test(two_like_atoms_fail_once_they_are_too_close),
        cmocka_unit_test(too_few_iterations_fail_by_cause),
        cmocka_unit_test(bad_inputs_of_equilibration_are_refused_by_name),
        cmocka_unit_test(totals_that_contradict_are_refused),
        cmocka_unit_test(bad_inputs_of_polarisation_are_refused_by_name),
    };
    return RUN_SUITE(tests);
}
