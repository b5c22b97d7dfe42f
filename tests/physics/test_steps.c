/* A resident system from step to step. */
#include "tests/support/compare.h"

#include <math.h>
#include <string.h>

static sample ions, others[3];
static outputs got, exact, several[3];

TEST(positions_cell_and_charges_change_in_any_mix) {
    sample_ions(&ions, 80);
    sample_bind_dipoles(&ions, 0);
    for (int32_t method = COULOMB_METHOD_PME; method <= COULOMB_METHOD_EWALD; method++) {
        coulomb_system *resident = create(&ions, OPTIONS(.tolerance = 1e-5, .method = method));
        for (int mix = 0; mix < 8; mix++) {
            for (int k = 0; k < 3 * ions.atoms && (mix & 1); k++)
                ions.positions[k] += uniform(-0.003, 0.003);
            for (int k = 0; k < 9 && (mix & 2); k++)
                ions.cell[k] += uniform(-0.003, 0.003);
            for (int i = 0; i < ions.atoms && (mix & 4); i++)
                ions.charges[i] *= uniform(1.49, 1.51);
            got.totals.size = sizeof got.totals;
            assert_ok(coulomb_evaluate(resident,
                                       STEP(.positions = mix & 1 ? ions.positions : NULL,
                                            .cell = mix & 2 ? ions.cell : NULL,
                                            .charges = mix & 4 ? ions.charges : NULL,
                                            .forces = got.forces, .potentials = got.potentials,
                                            .flags = COULOMB_STEP_ENERGY),
                                       &got.totals));
            assert_false(got.totals.notes & COULOMB_NOTE_RECHOSEN);
            assert_right(&ions, &got, 1e-5);
        }
        coulomb_destroy(resident);
    }
}

TEST(a_strained_cell_gives_what_a_fresh_system_gives) {
    sample_ions(&ions, 100);
    const coulomb_options *options = OPTIONS(.tolerance = 1e-6, .method = COULOMB_METHOD_PME);
    coulomb_system *resident = create(&ions, options);
    sample_scale(&ions, 1 + 1e-4);
    assert_ok(step_all(resident, &ions, &got));
    assert_right(&ions, &got, 1e-6);
    sample_scale(&ions, plan_of(resident).max_stretch - 2e-4);
    assert_ok(step_all(resident, &ions, &got));
    assert_false(got.totals.notes & COULOMB_NOTE_RECHOSEN);
    assert_right(&ions, &got, 1e-6);

    sample_deform(&ions, (double[]){1.2, 0, 0, 0.2, 1, 0, 0, 0, 0.8});
    assert_ok(step_all(resident, &ions, &got));
    assert_true(got.totals.notes & COULOMB_NOTE_RECHOSEN);
    assert_true(evaluate(&ions, options, &exact).alpha == plan_of(resident).alpha);
    assert_agree(&ions, &got, &exact, 1e-13);
    assert_right(&ions, &got, 1e-6);
    coulomb_destroy(resident);
}

TEST(a_caller_with_its_own_pairs_keeps_its_split) {
    sample_ions(&ions, 100);
    coulomb_system *resident =
        create(&ions, OPTIONS(.method = COULOMB_METHOD_PME, .terms = COULOMB_TERM_MESH));
    const coulomb_plan before = plan_of(resident);
    sample_scale(&ions, 1.6);
    assert_ok(step_all(resident, &ions, &got));
    const coulomb_plan after = plan_of(resident);
    assert_true(got.totals.notes & COULOMB_NOTE_RECHOSEN);
    assert_true(after.alpha == before.alpha && after.cutoff == before.cutoff);
    assert_true(after.grid[0] > before.grid[0] || after.order > before.order);
    coulomb_destroy(resident);
}

TEST(charges_may_grow_from_nothing_and_vanish_again) {
    sample_ions(&ions, 50);
    memset(ions.charges, 0, sizeof ions.charges);
    coulomb_system *resident = create(&ions, OPTIONS(.method = COULOMB_METHOD_PME));
    const double sizes[] = {1e-3, 1e9, 1e9};
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < ions.atoms; i++)
            ions.charges[i] = sizes[round] * (round < 2 ? sin(i) : uniform(-1, 1));
        assert_ok(step_all(resident, &ions, &got));
        assert_true(got.totals.notes & (round < 2 ? COULOMB_NOTE_RECHOSEN : COULOMB_NOTE_CHECKED));
        assert_right(&ions, &got, 1e-4);
    }
    memset(ions.charges, 0, sizeof ions.charges);
    assert_ok(step_all(resident, &ions, &got));
    assert_true(got.totals.energy == 0 && got.forces[7] == 0);
    assert_false(got.totals.notes & COULOMB_NOTE_RECHOSEN);
    coulomb_destroy(resident);
}

TEST(a_checked_step_chooses_again_only_if_it_must) {
    sample_ions(&ions, 216);
    coulomb_system *resident = create(&ions, OPTIONS(.method = COULOMB_METHOD_PME));
    const coulomb_step *step =
        STEP(.positions = ions.positions, .forces = got.forces, .potentials = got.potentials,
             .flags = COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK);
    got.totals.size = sizeof got.totals;
    assert_ok(coulomb_evaluate(resident, step, &got.totals));
    assert_int_equal(got.totals.notes, COULOMB_NOTE_CHECKED);

    for (int i = 0; i < 216; i++) { /* nearly rock salt, whose forces are far smaller */
        const int y = i / 6 % 6, z = i / 36, site[3] = {(i + y + z) % 6, y, z};
        for (int c = 0; c < 3; c++)
            ions.positions[3 * i + c] = site[c] + uniform(-0.03, 0.03);
    }
    assert_ok(coulomb_evaluate(resident, step, &got.totals));
    assert_int_equal(got.totals.notes, COULOMB_NOTE_CHECKED | COULOMB_NOTE_RECHOSEN);
    assert_right(&ions, &got, 1e-4);
    coulomb_destroy(resident);
}

/* Small moves, then a shuffle that no tile holds, then all atoms in one corner. */
TEST(the_age_of_the_sort_does_not_change_the_mesh) {
    sample_ions(&ions, MOST_ATOMS);
    for (int32_t precision = COULOMB_PRECISION_MIXED; precision <= COULOMB_PRECISION_DOUBLE;
         precision++) {
        const coulomb_options *options =
            OPTIONS(.alpha = 1, .cutoff = 3, .grid = {48, 45, 50}, .order = 4,
                    .precision = precision, .terms = COULOMB_TERM_MESH);
        coulomb_system *resident = create(&ions, options);
        for (int round = 0; round < 7; round++) {
            for (int k = 0; k < 3 * ions.atoms; k++)
                ions.positions[k] = round < 6
                                        ? ions.positions[k] + uniform(-1, 1) * (round < 4 ? 0.2 : 9)
                                        : uniform(-3, 3);
            assert_ok(step_all(resident, &ions, &got));
            evaluate(&ions, options, &exact);
            if (round < 6)
                assert_at_most(force_error(&ions, &got, &exact), 0);
            else
                assert_agree(&ions, &got, &exact, 1e-4);
        }
        coulomb_destroy(resident);
        sample_ions(&ions, MOST_ATOMS);
    }
}

TEST(float_arrays_work_in_place_and_as_the_callers_own) {
    static float positions[3 * 259], charges[259], forces[3 * 259], potentials[259];
    sample_ions(&ions, 259);
    for (int k = 0; k < 3 * ions.atoms; k++) {
        ions.positions[k] = positions[k] = (float)ions.positions[k];
        charges[k / 3] = (float)ions.charges[k / 3];
    }
    coulomb_description description = sample_description(&ions);
    description.array_type = COULOMB_FLOAT32;
    description.positions = positions;
    description.charges = charges;
    for (int digits = 4; digits <= 6; digits += 2) {
        const double tolerance = pow(10, -digits);
        coulomb_system *resident = NULL;
        coulomb_buffers own = COULOMB_INIT(coulomb_buffers);
        assert_ok(coulomb_create(world.connection, &description,
                                 OPTIONS(.tolerance = tolerance, .method = COULOMB_METHOD_PME),
                                 &resident));
        assert_ok(coulomb_get_buffers(resident, &own));
        assert_memory_equal(own.positions, positions, sizeof positions);
        ions.positions[5] = ((float *)own.positions)[5] = positions[5] += 0.0625F;
        ions.charges[258] = ((float *)own.charges)[258] = charges[258] *= 0.5F;
        got.totals.size = sizeof got.totals;
        assert_ok(coulomb_evaluate(resident,
                                   STEP(.positions = own.positions, .charges = own.charges,
                                        .forces = own.forces, .potentials = own.potentials,
                                        .flags = COULOMB_STEP_ENERGY),
                                   &got.totals));
        for (int k = 0; k < 3 * ions.atoms; k++) {
            got.forces[k] = ((float *)own.forces)[k];
            got.potentials[k / 3] = ((float *)own.potentials)[k / 3];
        }
        assert_right(&ions, &got, tolerance);

        assert_ok(coulomb_evaluate(
            resident, STEP(.positions = positions, .forces = forces, .potentials = potentials),
            &got.totals));
        for (int k = 0; k < 3 * ions.atoms; k++)
            assert_at_most(fabs(forces[k] - got.forces[k]), 1e-5);
        assert_at_most(fabs(potentials[258] - got.potentials[258]), 1e-5);
        assert_true(got.totals.energy == 0);
        coulomb_destroy(resident);
    }
}

TEST(several_systems_are_in_flight_at_once) {
    coulomb_system *resident[3];
    for (int s = 0; s < 3; s++) {
        sample_ions(&others[s], 200 - 90 * s);
        resident[s] = create(&others[s], NULL);
    }
    for (int s = 0; s < 3; s++)
        assert_ok(coulomb_submit(resident[s], STEP(.forces = several[s].forces,
                                                   .potentials = several[s].potentials,
                                                   .flags = COULOMB_STEP_ENERGY)));
    assert_fails(coulomb_submit(resident[0], STEP(.flags = 0)), COULOMB_E_STATE, "in flight");
    assert_int_equal(reported("systems"), 3);
    for (int s = 2; s >= 0; s--) {
        several[s].totals.size = sizeof several[s].totals;
        assert_ok(coulomb_wait(resident[s], &several[s].totals));
        assert_right(&others[s], &several[s], 1e-4);
        assert_fails(coulomb_wait(resident[s], NULL), COULOMB_E_STATE, "no step");
        coulomb_destroy(resident[s]);
    }
}

TEST(structs_of_other_releases_are_understood) {
    sample_ions(&ions, 10);
    coulomb_options older = {
        .size = offsetof(coulomb_options, cutoff), .tolerance = 1e-3, .cutoff = -1};
    coulomb_system *resident = create(&ions, &older);
    coulomb_plan plan = {.size = offsetof(coulomb_plan, cutoff), .cutoff = -1};
    assert_ok(coulomb_get_plan(resident, &plan));
    assert_true(plan.tolerance == 1e-3 && plan.cutoff == -1);
    coulomb_destroy(resident);

    struct {
        coulomb_options known;
        double later;
    } newer = {{.size = sizeof newer}, 0};
    assert_ok(try_create(&ions, &newer.known));
    newer.later = 1;
    assert_fails(try_create(&ions, &newer.known), COULOMB_E_UNSUPPORTED, "newer than library");
    assert_fails(try_create(&ions, &(coulomb_options){0}), COULOMB_E_INVALID, "COULOMB_INIT");
}

TEST(a_contact_in_the_first_frame_does_not_loosen_the_plan) {
    for (int32_t method = COULOMB_METHOD_PME; method <= COULOMB_METHOD_EWALD; method++) {
        sample_ions(&ions, 150);
        others[0] = ions;
        memcpy(others[0].positions, ions.positions + 3, 3 * sizeof(double));
        others[0].positions[0] += 0.03; /* one close contact dwarfs all other forces */
        coulomb_system *resident = create(&others[0], OPTIONS(.method = method));
        for (int step = 0; step < 2; step++) {
            assert_ok(step_all(resident, &ions, &got));
            assert_int_equal(got.totals.notes != 0, step == 0);
            assert_right(&ions, &got, 1e-4);
        }
        coulomb_destroy(resident);
    }
}

TEST(a_checked_plain_sum_reports_the_error_that_it_has) {
    sample_ions(&ions, 4);
    coulomb_system *resident =
        create(&ions, OPTIONS(.tolerance = 1e-7, .method = COULOMB_METHOD_EWALD));
    sample_scale(&ions, plan_of(resident).max_stretch - 1e-4);
    assert_ok(coulomb_evaluate(resident,
                               STEP(.cell = ions.cell, .positions = ions.positions,
                                    .forces = got.forces, .flags = COULOMB_STEP_CHECK),
                               NULL));
    direct_sum(&ions, &exact);
    assert_at_most(fabs(force_error(&ions, &got, &exact) - plan_of(resident).measured_error), 3e-9);
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(positions_cell_and_charges_change_in_any_mix),
        cmocka_unit_test(a_strained_cell_gives_what_a_fresh_system_gives),
        cmocka_unit_test(a_caller_with_its_own_pairs_keeps_its_split),
        cmocka_unit_test(charges_may_grow_from_nothing_and_vanish_again),
        cmocka_unit_test(a_checked_step_chooses_again_only_if_it_must),
        cmocka_unit_test(the_age_of_the_sort_does_not_change_the_mesh),
        cmocka_unit_test(float_arrays_work_in_place_and_as_the_callers_own),
        cmocka_unit_test(several_systems_are_in_flight_at_once),
        cmocka_unit_test(structs_of_other_releases_are_understood),
        cmocka_unit_test(a_contact_in_the_first_frame_does_not_loosen_the_plan),
        cmocka_unit_test(a_checked_plain_sum_reports_the_error_that_it_has),
    };
    return RUN_SUITE(tests);
}
