/* The tolerance's promise, on seeded random systems and on those that error formulas misjudge. */
#include "tests/support/compare.h"

#include <math.h>
#include <string.h>

static sample ions;
static outputs got, exact;

static void make_random_system(void) {
    sample_ions(&ions, (int)exp(uniform(0, 5.3)));
    for (int i = 0; i < ions.atoms; i++)
        ions.charges[i] *= uniform(0.2, 2);
    if (uniform(0, 1) < 0.5)
        sample_bind_dipoles(&ions, uniform(0, 1) < 0.5 ? 0 : uniform(0, 1));
    double matrix[9];
    for (int k = 0; k < 9; k++)
        matrix[k] = k % 4 ? uniform(-0.25, 0.25) : copysign(uniform(0.7, 2), uniform(-1, 1));
    sample_deform(&ions, matrix);
    sample_scale(&ions, exp(uniform(-3, 3)));
}

TEST(random_systems_keep_random_tolerances) {
    for (unsigned seed = 0; seed < 30; seed++) {
        seed_random(seed);
        make_random_system();
        const double tolerance = pow(10, uniform(-10, -2.5));
        const coulomb_plan plan =
            evaluate(&ions, OPTIONS(.tolerance = tolerance, .method = (int32_t)(seed % 3)), &got);
        direct_sum(&ions, &exact);
        assert_agree(&ions, &got, &exact, tolerance);
        assert_at_most(fabs(plan.measured_error - force_error(&ions, &got, &exact)),
                       tolerance / 10);
    }
}

TEST(a_liquid_is_not_made_needlessly_exact) {
    sample_ions(&ions, 1200);
    direct_sum(&ions, &exact);
    for (int digits = 3; digits <= 7; digits += 2) {
        const double tolerance = pow(10, -digits);
        evaluate(&ions, OPTIONS(.tolerance = tolerance), &got);
        assert_agree(&ions, &got, &exact, tolerance);
        assert_at_most(tolerance / 5, force_error(&ions, &got, &exact));
    }
}

TEST(a_droplet_in_a_wide_cell) {
    sample_ions(&ions, 200);
    sample_bind_dipoles(&ions, 0);
    ions.cell[0] = ions.cell[4] = ions.cell[8] = 40;
    assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-5));
    assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-3, .cutoff = 3));
}

TEST(charged_walls) {
    sample_cube(&ions, 10);
    for (int row = 0; row < 10; row++)
        for (int column = 0; column < 10; column++) {
            sample_add(&ions, row, column, 0, 1);
            sample_add(&ions, row + uniform(0, 0.5), column, uniform(3, 4), -1);
        }
    assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-4, .method = COULOMB_METHOD_PME));
}

TEST(a_plan_made_on_a_crystal_holds_once_it_warms) {
    sample_cube(&ions, 6);
    for (int x = 0; x < 6; x++)
        for (int y = 0; y < 6; y++)
            for (int z = 0; z < 6; z++)
                sample_add(&ions, x, y, z, (x + y + z) % 2 ? -1 : 1);
    coulomb_system *resident = create(&ions, OPTIONS(.method = COULOMB_METHOD_PME));
    for (int k = 0; k < 3 * ions.atoms; k++)
        ions.positions[k] += uniform(-0.05, 0.05);
    assert_ok(step_all(resident, &ions, &got));
    assert_false(got.totals.notes & COULOMB_NOTE_RECHOSEN);
    assert_right(&ions, &got, 1e-4);
    coulomb_destroy(resident);
}

TEST(what_the_caller_fixes_is_kept) {
    sample_ions(&ions, 120);
    for (int fixed = 1; fixed < 16; fixed++) {
        const coulomb_options options = {
            .size = sizeof options,
            .tolerance = 1e-4,
            .alpha = fixed & 1 ? 1.5 : 0,
            .cutoff = fixed & 2 ? 2.4 : 0,
            .grid = {fixed & 4 ? 24 : 0, fixed & 4 ? 25 : 0, fixed & 4 ? 27 : 0},
            .order = fixed & 8 ? 7 : 0,
        };
        const coulomb_plan plan = assert_keeps_tolerance(&ions, &options);
        assert_true(!(fixed & 1) || plan.alpha == 1.5);
        assert_true(!(fixed & 2) || plan.cutoff == 2.4);
        assert_true(!(fixed & 4) || plan.grid[2] == 27);
        assert_true(!(fixed & 8) || plan.order == 7);
        assert_true(plan.tolerance == ((fixed & 13) == 13 ? 0 : 1e-4));
    }
}

TEST(a_callers_own_truncation_is_not_held_against_the_mesh) {
    sample_ions(&ions, 60);
    const coulomb_plan plan = evaluate(&ions,
                                       OPTIONS(.tolerance = 1e-7, .alpha = 1.5, .cutoff = 1.5,
                                               .terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF),
                                       &got);
    assert_true(plan.alpha == 1.5 && plan.cutoff == 1.5);
    evaluate(&ions, OPTIONS(.tolerance = 1e-10, .alpha = 1.5, .terms = COULOMB_TERM_PAIRS), &exact);
    for (int k = 0; k < 3 * ions.atoms; k++)
        got.forces[k] += exact.forces[k];
    direct_sum(&ions, &exact);
    assert_at_most(force_error(&ions, &got, &exact), 1e-7);
}

TEST(the_choice_depends_on_this_input_alone) {
    sample_ions(&ions, 150);
    const coulomb_options *options = OPTIONS(.method = COULOMB_METHOD_PME);
    const coulomb_plan first = evaluate(&ions, options, &exact);
    sample_scale(&ions, 16);
    evaluate(&ions, options, &got);
    sample_scale(&ions, 1.0 / 16);
    const coulomb_plan again = evaluate(&ions, options, &got);
    assert_memory_equal(&first, &again, sizeof first);
    assert_memory_equal(got.forces, exact.forces, 3 * ions.atoms * sizeof(double));
}

/* Its exclusions are unknown, and its pairs may be more than the daemon would take on. */
TEST(the_mesh_is_right_for_a_caller_that_lists_nothing) {
    static outputs tight;
    const double alphas[] = {0, 0.08, 0}, cutoffs[] = {2.5, 0, 40};
    for (int c = 0; c < 3; c++) {
        sample_ions(&ions, 200);
        sample_bind_dipoles(&ions, 0);
        direct_sum(&ions, &exact);
        ions.pair_count = 0;
        const coulomb_plan plan = evaluate(
            &ions, OPTIONS(.alpha = alphas[c], .cutoff = cutoffs[c], .terms = COULOMB_TERM_MESH),
            &got);
        evaluate(&ions, OPTIONS(.tolerance = 1e-9, .alpha = plan.alpha, .terms = COULOMB_TERM_MESH),
                 &tight);
        for (int k = 0; k < 3 * ions.atoms; k++)
            got.forces[k] += exact.forces[k] - tight.forces[k];
        assert_at_most(force_error(&ions, &got, &exact), 1e-4);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_systems_keep_random_tolerances),
        cmocka_unit_test(a_liquid_is_not_made_needlessly_exact),
        cmocka_unit_test(a_droplet_in_a_wide_cell),
        cmocka_unit_test(charged_walls),
        cmocka_unit_test(a_plan_made_on_a_crystal_holds_once_it_warms),
        cmocka_unit_test(what_the_caller_fixes_is_kept),
        cmocka_unit_test(a_callers_own_truncation_is_not_held_against_the_mesh),
        cmocka_unit_test(the_choice_depends_on_this_input_alone),
        cmocka_unit_test(the_mesh_is_right_for_a_caller_that_lists_nothing),
    };
    return RUN_SUITE(tests);
}
