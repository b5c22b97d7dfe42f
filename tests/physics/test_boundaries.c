/* Slabs and open systems, against their direct sums. */
#include "tests/support/compare.h"
#include "tests/support/images.h"
#include "tests/support/settings.h"

#include <math.h>
#include <string.h>

enum { SLAB = COULOMB_BOUNDARY_SLAB_C, OPEN = COULOMB_BOUNDARY_OPEN };

static sample ions, changed;
static outputs got, exact;
static setting way;

static void make_ions(unsigned seed, int atoms, int32_t boundary) {
    seed_random(seed);
    sample_ions(&ions, atoms);
    ions.boundary = boundary;
}

/* Gives the daemon the sample `sent`, which must be the same physical system as `ions`. */
static void assert_each_method_right(const sample *sent, double tolerance) {
    const int32_t methods[] = {COULOMB_METHOD_AUTO, COULOMB_METHOD_PME, COULOMB_METHOD_P3M,
                               COULOMB_METHOD_ESP};
    direct_sum(&ions, &exact);
    for (size_t m = 0; m < sizeof methods / sizeof *methods; m++) {
        name_case("%s, boundary %d, %d atoms, tolerance %g",
                  coulomb_value_name("method", methods[m]), ions.boundary, ions.atoms, tolerance);
        evaluate(sent, OPTIONS(.tolerance = tolerance, .method = methods[m]), &got);
        assert_agree(&ions, &got, &exact, tolerance);
    }
}

TEST(each_method_is_right_with_each_boundary) {
    FOR_EACH_SETTING(way) {
        sample_for_setting(&ions, 50, &way);
        for (int i = 0; i < 20; i += 2)
            sample_list(&ions, i, i + 1, i % 4 ? 0 : 0.5);
        assert_int_equal(evaluate(&ions, &way.options, &got).method, way.options.method);
        direct_answer(&ions, &way.options, &exact);
        assert_agree(&ions, &got, &exact, way.options.tolerance);
    }
}

TEST(lennard_jones_meets_no_image_across_an_open_side) {
    FOR_EACH_SETTING(way) {
        if (way.boundary == COULOMB_BOUNDARY_PERIODIC)
            continue;
        sample_for_setting(&ions, 30, &way);
        sample_give_vdw(&ions);
        way.options.vdw = COULOMB_VDW_POTENTIAL_SHIFT;
        way.options.vdw_cutoff = uniform(1, 8);
        evaluate(&ions, &way.options, &got);
        direct_answer(&ions, &way.options, &exact);
        assert_agree(&ions, &got, &exact, way.options.tolerance);
    }
}

TEST(random_slabs_keep_random_tolerances) {
    for (unsigned seed = 0; seed < 36; seed++) {
        seed_random(seed);
        make_ions(seed, 2 * (int)exp(uniform(0, 3.8)), COULOMB_BOUNDARY_SLAB_A << seed % 3);
        if (seed % 2)
            sample_bind_dipoles(&ions, 0.5);
        if (seed % 4 == 0)
            ions.charges[0] += uniform(-3, 3);
        double tilt[9];
        for (int k = 0; k < 9; k++)
            tilt[k] = k % 4 ? uniform(-0.3, 0.3) : copysign(uniform(0.8, 1.6), uniform(-1, 1));
        sample_deform(&ions, tilt);
        sample_scale(&ions, exp(uniform(-3, 3)));
        name_case("seed %u", seed);
        assert_keeps_tolerance(&ions, OPTIONS(.tolerance = pow(10, uniform(-10, -2.5))));
    }
}

TEST(random_open_systems_keep_random_tolerances_on_a_mesh) {
    for (unsigned seed = 0; seed < 20; seed++) {
        seed_random(seed);
        make_ions(seed, 2 + (int)exp(uniform(0, 5)), OPEN);
        if (seed % 2)
            sample_bind_dipoles(&ions, 0.5);
        for (int i = 0; i < ions.atoms && seed % 3 == 0; i++)
            ions.charges[i] = uniform(0, 1);
        sample_deform(
            &ions,
            (double[9]){
                [0] = uniform(0.5, 3), [3] = uniform(-1, 1), [4] = 1, [8] = uniform(0.5, 2)});
        sample_scale(&ions, exp(uniform(-3, 3)));
        name_case("seed %u", seed);
        assert_keeps_tolerance(
            &ions, OPTIONS(.tolerance = pow(10, uniform(-9, -2.5)), .method = COULOMB_METHOD_ESP));
    }
}

TEST(a_slab_may_be_charged_or_polar) {
    make_ions(1, 40, SLAB);
    for (int i = 0; i < ions.atoms; i++)
        ions.positions[3 * i + 2] += 4 * ions.charges[i];
    assert_each_method_right(&ions, 1e-4);
    for (int i = 0; i < ions.atoms; i++)
        ions.charges[i] = 1;
    assert_each_method_right(&ions, 1e-4);
    assert_each_method_right(&ions, 1e-7);
}

TEST(a_slab_may_be_much_taller_than_wide) {
    make_ions(2, 30, SLAB);
    sample_deform(&ions, (double[9]){[0] = 0.5, [4] = 0.5, [8] = 10});
    assert_each_method_right(&ions, 1e-5);
}

TEST(sheets_and_lines_have_no_thickness) {
    for (int c = 0; c < 4; c++) {
        sample_cube(&ions, 6);
        seed_random(3);
        ions.boundary = c % 2 ? OPEN : SLAB;
        for (int row = 0; row < (c < 2 ? 6 : 1); row++)
            for (int column = 0; column < 6; column++)
                sample_add(&ions, column + uniform(0, 0.5), row, 0.7, (row + column) % 2 ? -1 : 1);
        assert_each_method_right(&ions, 1e-4);
        assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-7, .method = COULOMB_METHOD_ESP));
    }
}

TEST(one_atom_feels_only_its_images) {
    sample_cube(&ions, 3);
    sample_add(&ions, 1, 2, -40, 1.5);
    ions.boundary = SLAB;
    assert_each_method_right(&ions, 1e-4);
    assert_each_method_right(&ions, 1e-8);
    ions.boundary = OPEN;
    assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-8));
    assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-4, .method = COULOMB_METHOD_ESP));
}

TEST(no_atoms_and_no_charges_give_zeros) {
    FOR_EACH_SETTING(way) {
        sample_for_setting(&ions, 2, &way);
        ions.charges[0] = ions.charges[1] = 0;
        for (ions.atoms = 0; ions.atoms <= 2; ions.atoms += 2) {
            evaluate(&ions, &way.options, &got);
            assert_true(got.totals.energy == 0 && got.totals.virial[0] == 0);
            for (int k = 0; k < 3 * ions.atoms; k++)
                assert_true(got.forces[k] == 0 && got.potentials[k / 3] == 0);
        }
    }
}

TEST(two_like_charges_in_a_slab_do_not_depend_on_the_ignored_vector) {
    static outputs first;
    const double vectors[][3] = {{0, 0, 4},   {0, 0, 0}, {0, 0, 0.01},
                                 {0, 0, 1e6}, {4, 0, 0}, {-7, 1e30, -3}};
    sample_cube(&ions, 4);
    sample_add(&ions, 0, 0, 0, 1);
    sample_add(&ions, 1, 0.5, 2.5, 1);
    ions.boundary = SLAB;
    evaluate(&ions, NULL, &first);
    assert_right(&ions, &first, 1e-4);
    coulomb_system *resident = create(&ions, NULL);
    changed = ions;
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++) {
        name_case("vector %zu", v);
        memcpy(changed.cell + 6, vectors[v], sizeof vectors[v]);
        evaluate(&changed, NULL, &got);
        assert_agree(&ions, &got, &first, 0);
        assert_ok(step_all(resident, &changed, &got));
        assert_int_equal(got.totals.notes, 0);
        assert_agree(&ions, &got, &first, 0);
    }
    coulomb_destroy(resident);
}

TEST(an_open_system_needs_no_cell) {
    make_ions(4, 30, OPEN);
    for (int32_t method = 0; method <= COULOMB_METHOD_PME; method++) {
        coulomb_description description = sample_description(&ions);
        coulomb_system *resident = NULL;
        description.cell = NULL;
        assert_ok(
            coulomb_create(world.connection, &description, OPTIONS(.method = method), &resident));
        changed = ions;
        for (int k = 0; k < 9; k++)
            changed.cell[k] = uniform(-1, 1);
        assert_ok(step_all(resident, &changed, &got));
        assert_int_equal(got.totals.notes, 0);
        assert_right(&ions, &got, 1e-4);
        coulomb_destroy(resident);
    }
}

TEST(a_slab_follows_its_cell_as_that_stretches_shears_and_tilts) {
    const double strains[] = {1e-4, 0.004, -0.03, 0.2};
    FOR_EACH_SETTING(way) {
        if (way.boundary == COULOMB_BOUNDARY_PERIODIC || way.boundary == OPEN)
            continue;
        sample_for_setting(&ions, 24, &way);
        coulomb_system *resident = create(&ions, &way.options);
        for (int s = 0; s < 4; s++) {
            const double e = strains[s];
            sample_deform(&ions, (double[]){1 + e, 0, e, e / 2, 1, 0, -e, e / 3, 1 - e / 2});
            assert_ok(step_all(resident, &ions, &got));
            direct_answer(&ions, &way.options, &exact);
            assert_agree(&ions, &got, &exact, way.options.tolerance);
        }
        coulomb_destroy(resident);
    }
}

TEST(the_virial_is_the_energys_derivative_by_every_strain) {
    const double h = 1e-4;
    for (int c = 0; c < 3; c++) {
        make_ions(5, 21, c % 2 ? OPEN : SLAB);
        sample_skew(&ions);
        coulomb_system *resident =
            create(&ions, OPTIONS(.tolerance = 1e-9,
                                  .method = c < 2 ? COULOMB_METHOD_ESP : COULOMB_METHOD_EWALD));
        assert_ok(step_all(resident, &ions, &exact));
        for (int k = 0; k < 9; k++) {
            double slope = 0;
            for (int sign = -1; sign <= 1; sign += 2) {
                double strain[9] = {[0] = 1, [4] = 1, [8] = 1};
                strain[k] += sign * h;
                changed = ions;
                sample_deform(&changed, strain);
                assert_ok(step_all(resident, &changed, &got));
                slope += sign * got.totals.energy / (2 * h);
            }
            name_case("case %d, component %d", c, k);
            assert_at_most(fabs(slope + exact.totals.virial[k]), 1e-5);
        }
        coulomb_destroy(resident);
    }
}

static void move_outwards(int atom, double distance) {
    for (int vector = 0; vector < 3; vector++)
        if (ions.boundary >> vector & 1) {
            const double *along = ions.cell + 3 * vector;
            sample_shift(&ions, atom, vector, distance / sqrt(inner(along, along)));
        }
}

TEST(atoms_may_leave_the_padded_region) {
    FOR_EACH_SETTING(way) {
        if (way.boundary == COULOMB_BOUNDARY_PERIODIC)
            continue;
        sample_for_setting(&ions, 20, &way);
        coulomb_system *resident = create(&ions, &way.options);
        uint32_t notes = 0;
        for (int step = 0; step < 10; step++) {
            move_outwards(0, 0.17 * step);
            move_outwards(1, -0.3);
            assert_ok(step_all(resident, &ions, &got));
            notes |= got.totals.notes;
            direct_answer(&ions, &way.options, &exact);
            assert_agree(&ions, &got, &exact, way.options.tolerance);
        }
        assert_true(notes & COULOMB_NOTE_RECHOSEN || way.options.method == COULOMB_METHOD_DIRECT);
        coulomb_destroy(resident);
    }
}

TEST(a_system_may_lie_or_jump_far_from_the_origin) {
    FOR_EACH_SETTING(way) {
        if (way.boundary == COULOMB_BOUNDARY_PERIODIC)
            continue;
        sample_for_setting(&ions, 20, &way);
        direct_answer(&ions, &way.options, &exact);
        coulomb_system *resident = create(&ions, &way.options);
        changed = ions;
        for (int k = 0; k < 3 * ions.atoms; k++)
            changed.positions[k] += 1e5 * (k % 3 - 1.3);
        assert_ok(step_all(resident, &changed, &got));
        assert_agree(&ions, &got, &exact, way.options.tolerance);
        coulomb_destroy(resident);
    }
}

TEST(two_clusters_may_be_far_apart) {
    for (int c = 0; c < 2; c++) {
        make_ions(6, 64, c ? OPEN : SLAB);
        for (int i = 0; i < 31; i++)
            ions.positions[3 * i + 2] += 60;
        sample_list(&ions, 0, 63, 0.5);
        assert_each_method_right(&ions, 1e-4);
    }
}

TEST(one_atom_may_be_very_far_from_an_open_system) {
    make_ions(7, 40, OPEN);
    for (int digits = 2; digits <= 6; digits += 2) {
        name_case("1e%d away", digits);
        ions.positions[0] = pow(10, digits);
        assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-5));
    }
}

TEST(a_stray_atom_costs_no_accuracy_unless_it_is_refused) {
    make_ions(7, 40, OPEN);
    coulomb_system *resident = create(&ions, OPTIONS(.tolerance = 1e-9));
    for (int digits = 4; digits <= 8; digits += 2) {
        name_case("1e%d away", digits);
        ions.positions[0] = pow(10, digits);
        const coulomb_status status = step_all(resident, &ions, &got);
        if (status == COULOMB_OK)
            assert_right(&ions, &got, 1e-9);
        else
            assert_true(status == COULOMB_E_LIMIT || status == COULOMB_E_TOLERANCE);
    }
    coulomb_destroy(resident);
}

TEST(a_stray_atom_is_not_blamed_on_others_and_the_system_goes_on) {
    for (int c = 0; c < 2; c++) {
        make_ions(11, 30, c ? OPEN : SLAB);
        name_case("boundary %d", ions.boundary);
        coulomb_system *resident = create(&ions, NULL);
        changed = ions;
        changed.positions[2] = 1e9;
        if (step_all(resident, &changed, &got) == COULOMB_OK)
            assert_right(&changed, &got, 1e-4);
        else
            assert_null(strstr(coulomb_last_error(), "coincide"));
        assert_ok(step_all(resident, &ions, &got));
        assert_right(&ions, &got, 1e-4);
        coulomb_destroy(resident);
    }
}

TEST(a_checked_step_keeps_the_tolerance_as_a_cloud_shrinks_and_grows) {
    const double factors[] = {1, 0.8, 0.4, 2.5, 1.6};
    for (int c = 0; c < 2; c++) {
        make_ions(12, 60, c ? OPEN : SLAB);
        coulomb_system *resident = create(&ions, OPTIONS(.method = COULOMB_METHOD_ESP));
        for (int f = 0; f < 5; f++) {
            name_case("boundary %d, step %d", ions.boundary, f);
            for (int k = 0; k < 3 * ions.atoms; k++)
                ions.positions[k] *= ions.boundary >> k % 3 & 1 ? factors[f] : 1;
            assert_ok(coulomb_evaluate(
                resident, STEP(.positions = ions.positions, .flags = COULOMB_STEP_CHECK), NULL));
            assert_ok(step_all(resident, &ions, &got));
            assert_right(&ions, &got, 1e-4);
        }
        coulomb_destroy(resident);
    }
}

TEST(a_checked_step_gives_up_padding_that_is_no_longer_needed) {
    make_ions(15, 40, SLAB);
    const coulomb_options *options = OPTIONS(.tolerance = 1e-4, .method = COULOMB_METHOD_ESP);
    const coulomb_plan compact = evaluate(&ions, options, &got);
    changed = ions;
    changed.positions[2] = 200;
    coulomb_system *resident = create(&changed, options);
    assert_true(plan_of(resident).grid[2] > compact.grid[2]);
    assert_ok(coulomb_evaluate(
        resident, STEP(.positions = ions.positions, .flags = COULOMB_STEP_CHECK), NULL));
    assert_int_equal(plan_of(resident).grid[2], compact.grid[2]);
    coulomb_destroy(resident);
}

TEST(a_callers_alpha_and_cutoff_are_kept) {
    for (int c = 0; c < 6; c++) {
        const int fixed = 1 + c / 2;
        make_ions(13, 20, c % 2 ? OPEN : SLAB);
        name_case("boundary %d, fixed %d", ions.boundary, fixed);
        const coulomb_plan plan = assert_keeps_tolerance(
            &ions, OPTIONS(.tolerance = 1e-4, .method = COULOMB_METHOD_PME,
                           .alpha = fixed & 1 ? 0.8 : 0, .cutoff = fixed & 2 ? 4.5 : 0));
        assert_true(!(fixed & 1) || plan.alpha == 0.8);
        assert_true(!(fixed & 2) || plan.cutoff == 4.5);
    }
}

TEST(the_long_and_the_short_range_add_up_to_the_whole) {
    static outputs near;
    for (int c = 0; c < 2; c++) {
        make_ions(14, 31, c ? OPEN : SLAB);
        const coulomb_plan plan = evaluate(
            &ions, OPTIONS(.tolerance = 1e-5, .terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF),
            &got);
        evaluate(&ions,
                 OPTIONS(.tolerance = 1e-9, .alpha = plan.alpha, .terms = COULOMB_TERM_PAIRS),
                 &near);
        direct_sum(&ions, &exact);
        for (int k = 0; k < 3 * ions.atoms; k++)
            got.forces[k] += near.forces[k];
        assert_at_most(force_error(&ions, &got, &exact), 1e-5);
        assert_at_most(fabs((got.totals.energy + near.totals.energy) / exact.totals.energy - 1),
                       1e-4);
    }
}

TEST(a_listed_pair_is_periodic_in_a_slabs_plane_only) {
    make_ions(8, 20, SLAB);
    sample_bind_dipoles(&ions, 0);
    memcpy(ions.positions + 15, ions.positions + 12, 3 * sizeof(double));
    sample_shift(&ions, 0, 0, 3);
    sample_shift(&ions, 2, 2, 1);
    assert_each_method_right(&ions, 1e-5);
    ions.boundary = OPEN;
    assert_each_method_right(&ions, 1e-5);
}

TEST(bad_positions_are_named_and_the_system_goes_on) {
    const double bad_values[] = {NAN, -INFINITY, 1e30};
    FOR_EACH_SETTING(way) {
        if (way.boundary == COULOMB_BOUNDARY_PERIODIC)
            continue;
        sample_for_setting(&ions, 12, &way);
        coulomb_system *resident = create(&ions, &way.options);
        for (int c = 0; c < 9; c++) {
            changed = ions;
            changed.positions[3 * 7 + c % 3] = bad_values[c / 3];
            assert_fails(step_all(resident, &changed, &got), COULOMB_E_INVALID, "atom 7");
        }
        changed = ions;
        memcpy(changed.positions + 3 * 9, ions.positions + 3 * 4, 3 * sizeof(double));
        assert_fails(try_create(&changed, &way.options), COULOMB_E_INVALID, "atoms 4 and 9");
        assert_fails(step_all(resident, &changed, &got), COULOMB_E_INVALID, "atoms 4 and 9");
        assert_ok(step_all(resident, &ions, &got));
        direct_answer(&ions, &way.options, &exact);
        assert_agree(&ions, &got, &exact, way.options.tolerance);
        coulomb_destroy(resident);
    }
}

TEST(past_the_direct_sums_limit_only_a_mesh_will_do) {
    const coulomb_options *direct = OPTIONS(.method = COULOMB_METHOD_DIRECT);
    make_ions(9, 1024, OPEN);
    ions.max_probes = (1 << 20) - 1024;
    assert_ok(try_create(&ions, direct));
    ions.max_probes++;
    const double lookups = reported("caches.tables.hits") + reported("caches.tables.misses");
    assert_fails(try_create(&ions, direct), COULOMB_E_LIMIT, "'direct' is past its limit");
    assert_fails(try_create(&ions, OPTIONS(.method = COULOMB_METHOD_EWALD, .tolerance = 1e-9)),
                 COULOMB_E_LIMIT, "'ewald' cannot reach");
    /* Neither has waited for a reference sum. */
    assert_true(reported("caches.tables.hits") + reported("caches.tables.misses") == lookups);
    assert_true(assert_keeps_tolerance(&ions, OPTIONS(.tolerance = 1e-4)).order > 0);
}

TEST(what_a_boundary_lacks_is_refused_by_name) {
    make_ions(10, 10, COULOMB_BOUNDARY_OPEN + 1);
    assert_fails(try_create(&ions, NULL), COULOMB_E_UNSUPPORTED, "boundary 8");
    ions.boundary = OPEN;
    assert_fails(try_create(&ions, OPTIONS(.method = COULOMB_METHOD_DIRECT, .cutoff = 2)),
                 COULOMB_E_UNSUPPORTED, "cutoff");
    ions.boundary = SLAB;
    assert_fails(try_create(&ions, OPTIONS(.method = COULOMB_METHOD_DIRECT)), COULOMB_E_UNSUPPORTED,
                 "open boundary");
    assert_fails(try_create(&ions, OPTIONS(.grid = {16, 16, 64})), COULOMB_E_UNSUPPORTED,
                 "takes no grid");
    changed = ions;
    memcpy(changed.cell + 3, changed.cell, 3 * sizeof(double));
    assert_fails(try_create(&changed, NULL), COULOMB_E_INVALID, "singular");
    sample_give_vdw(&ions);
    assert_fails(try_create(&ions, OPTIONS(.vdw = COULOMB_VDW_PME, .vdw_cutoff = 2)),
                 COULOMB_E_UNSUPPORTED, "vdw 'pme'");
    assert_fails(try_create(&ions, OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 2,
                                           .tail_correction = COULOMB_ON)),
                 COULOMB_E_UNSUPPORTED, "tail_correction");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_method_is_right_with_each_boundary),
        cmocka_unit_test(lennard_jones_meets_no_image_across_an_open_side),
        cmocka_unit_test(random_slabs_keep_random_tolerances),
        cmocka_unit_test(random_open_systems_keep_random_tolerances_on_a_mesh),
        cmocka_unit_test(a_slab_may_be_charged_or_polar),
        cmocka_unit_test(a_slab_may_be_much_taller_than_wide),
        cmocka_unit_test(sheets_and_lines_have_no_thickness),
        cmocka_unit_test(one_atom_feels_only_its_images),
        cmocka_unit_test(no_atoms_and_no_charges_give_zeros),
        cmocka_unit_test(two_like_charges_in_a_slab_do_not_depend_on_the_ignored_vector),
        cmocka_unit_test(an_open_system_needs_no_cell),
        cmocka_unit_test(a_slab_follows_its_cell_as_that_stretches_shears_and_tilts),
        cmocka_unit_test(the_virial_is_the_energys_derivative_by_every_strain),
        cmocka_unit_test(atoms_may_leave_the_padded_region),
        cmocka_unit_test(a_system_may_lie_or_jump_far_from_the_origin),
        cmocka_unit_test(two_clusters_may_be_far_apart),
        cmocka_unit_test(one_atom_may_be_very_far_from_an_open_system),
        cmocka_unit_test(a_stray_atom_costs_no_accuracy_unless_it_is_refused),
        cmocka_unit_test(a_stray_atom_is_not_blamed_on_others_and_the_system_goes_on),
        cmocka_unit_test(a_checked_step_keeps_the_tolerance_as_a_cloud_shrinks_and_grows),
        cmocka_unit_test(a_checked_step_gives_up_padding_that_is_no_longer_needed),
        cmocka_unit_test(a_callers_alpha_and_cutoff_are_kept),
        cmocka_unit_test(the_long_and_the_short_range_add_up_to_the_whole),
        cmocka_unit_test(a_listed_pair_is_periodic_in_a_slabs_plane_only),
        cmocka_unit_test(bad_positions_are_named_and_the_system_goes_on),
        cmocka_unit_test(past_the_direct_sums_limit_only_a_mesh_will_do),
        cmocka_unit_test(what_a_boundary_lacks_is_refused_by_name),
    };
    return RUN_SUITE(tests);
}
