/* Molecules that have left a slab or a droplet: right answers, at a cost that distance leaves
 * alone. */
#include "tests/support/compare.h"
#include "tests/support/settings.h"

#include <math.h>

enum { SLAB = COULOMB_BOUNDARY_SLAB_C, OPEN = COULOMB_BOUNDARY_OPEN };

static sample ions;
static outputs got, exact, sum;
static setting way;

static void make_dipoles(unsigned seed, int atoms, int32_t boundary) {
    seed_random(seed);
    sample_ions(&ions, atoms);
    sample_bind_dipoles(&ions, 0);
    ions.boundary = boundary;
}

static void lift(int first, int count, double height) {
    for (int i = first; i < first + count; i++)
        ions.positions[3 * i + 2] += height;
}

/* The floors are those of the sample's own cell, which holds no stray. */
static void assert_step_right(coulomb_system *resident, const coulomb_options *options) {
    assert_ok(step_all(resident, &ions, &got));
    direct_answer(&ions, options, &exact);
    assert_agree(&ions, &got, &exact, options->tolerance);
}

static double grid_points(const coulomb_system *resident) {
    const coulomb_plan plan = plan_of(resident);
    return (double)plan.grid[0] * plan.grid[1] * plan.grid[2];
}

TEST(ions_and_molecules_may_stray_to_either_side_with_any_method) {
    FOR_EACH_SETTING(way) {
        if (way.boundary == COULOMB_BOUNDARY_PERIODIC)
            continue;
        sample_for_setting(&ions, 40, &way);
        sample_give_vdw(&ions);
        way.options.vdw = COULOMB_VDW_POTENTIAL_SHIFT;
        way.options.vdw_cutoff = 2;
        const int axis = way.boundary == OPEN ? 1 : way.boundary / 2;
        const double cells[] = {60, 60, -25, 140};
        for (int i = 0; i < 4; i++)
            sample_shift(&ions, i, axis, cells[i]);
        sample_list(&ions, 0, 1, 0.5);
        coulomb_system *resident = create(&ions, &way.options);
        assert_step_right(resident, &way.options);
        coulomb_destroy(resident);
    }
}

TEST(a_strays_distance_costs_nothing) {
    const coulomb_options *options = OPTIONS(.tolerance = 1e-4, .method = COULOMB_METHOD_ESP);
    for (int is_open = 0; is_open < 2; is_open++) {
        make_dipoles(1, 200, is_open ? OPEN : SLAB);
        coulomb_system *resident = create(&ions, options);
        const double points = grid_points(resident);
        for (int digits = 2; digits <= 5; digits++) {
            name_case("open %d, 1e%d", is_open, digits);
            lift(0, 2, pow(10, digits));
            assert_step_right(resident, options);
            assert_int_equal(got.totals.notes & COULOMB_NOTE_RECHOSEN, digits == 2);
            assert_at_most(grid_points(resident), 4 * points);
        }
        coulomb_destroy(resident);
    }
}

TEST(strays_may_pass_each_other_split_up_and_come_back) {
    const coulomb_options *options = OPTIONS(.tolerance = 1e-5, .method = COULOMB_METHOD_PME);
    for (int is_open = 0; is_open < 2; is_open++) {
        make_dipoles(2, 60, is_open ? OPEN : SLAB);
        ions.charges[0] += 1;
        lift(0, 4, 300);
        lift(4, 2, 200);
        coulomb_system *resident = create(&ions, options);
        for (int step = 0; step < 20; step++) {
            name_case("open %d, step %d", is_open, step);
            lift(0, 2, -15);
            lift(2, 2, step < 5 ? -15 : -30);
            assert_step_right(resident, options);
        }
        coulomb_destroy(resident);
    }
}

TEST(many_molecules_may_evaporate_from_a_slab) {
    for (int molecules = 8; molecules <= 56; molecules += 12) {
        name_case("%d molecules", molecules);
        make_dipoles(8, 300, SLAB);
        for (int m = 0; m < molecules; m++)
            lift(2 * m, 2, 200 * (m + 1));
        assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-4));
    }
}

TEST(a_listed_pair_may_span_the_gap) {
    const coulomb_options *options = OPTIONS(.tolerance = 1e-5, .method = COULOMB_METHOD_PME);
    make_dipoles(3, 60, SLAB);
    lift(0, 1, 100);
    assert_keeps_tolerance(&ions, options);
}

TEST(the_parts_of_a_sum_add_up_with_strays) {
    const uint32_t terms[] = {COULOMB_TERM_MESH | COULOMB_TERM_SELF,
                              COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED};
    for (int is_open = 0; is_open < 2; is_open++) {
        make_dipoles(4, 60, is_open ? OPEN : SLAB);
        ions.charges[0] += 1;
        lift(0, 2, 500);
        sum = (outputs){0};
        for (int part = 0; part < 2; part++) {
            evaluate(&ions, OPTIONS(.tolerance = 1e-5, .terms = terms[part]), &got);
            add_outputs(&ions, &got, &sum);
        }
        assert_right(&ions, &sum, 1e-5);
    }
}

TEST(a_second_state_feels_the_strays_too) {
    make_dipoles(5, 60, SLAB);
    lift(0, 2, 500);
    ions.has_state_b = true;
    for (int i = 0; i < ions.atoms; i++)
        ions.charges_b[i] = ions.charges[i] + (i == 0) - (i == 9);
    coulomb_system *resident = create(&ions, OPTIONS(.tolerance = 1e-5));
    got.totals.size = sizeof got.totals;
    assert_ok(coulomb_evaluate(resident,
                               STEP(.lambda = 1, .forces = got.forces, .potentials = got.potentials,
                                    .flags = COULOMB_STEP_ENERGY),
                               &got.totals));
    for (int i = 0; i < ions.atoms; i++)
        ions.charges[i] = ions.charges_b[i];
    assert_right(&ions, &got, 1e-5);
    coulomb_destroy(resident);
}

TEST(a_bad_position_among_the_strays_is_named) {
    make_dipoles(6, 60, SLAB);
    lift(0, 2, 500);
    coulomb_system *resident = create(&ions, NULL);
    const double height = ions.positions[5];
    ions.positions[5] = NAN;
    assert_fails(step_all(resident, &ions, &got), COULOMB_E_INVALID, "atom 1 ");
    ions.positions[5] = height;
    assert_step_right(resident, OPTIONS(.tolerance = 1e-4));
    coulomb_destroy(resident);
}

/* With probes nothing is parked, and the slab's images must be counted among the neighbours. */
TEST(a_tall_slab_is_not_taken_for_a_clump) {
    make_dipoles(7, 1500, SLAB);
    ions.max_probes = 1;
    lift(0, 2, 1500);
    assert_ok(try_create(&ions, NULL));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ions_and_molecules_may_stray_to_either_side_with_any_method),
        cmocka_unit_test(a_strays_distance_costs_nothing),
        cmocka_unit_test(strays_may_pass_each_other_split_up_and_come_back),
        cmocka_unit_test(many_molecules_may_evaporate_from_a_slab),
        cmocka_unit_test(a_listed_pair_may_span_the_gap),
        cmocka_unit_test(the_parts_of_a_sum_add_up_with_strays),
        cmocka_unit_test(a_second_state_feels_the_strays_too),
        cmocka_unit_test(a_bad_position_among_the_strays_is_named),
        cmocka_unit_test(a_tall_slab_is_not_taken_for_a_clump),
    };
    return RUN_SUITE(tests);
}
