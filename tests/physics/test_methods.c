/* P3M and esp, against the direct sum. */
#include "tests/support/compare.h"
#include "tests/support/images.h"

#include <math.h>
#include <string.h>

enum {
    P3M = COULOMB_METHOD_P3M,
    ESP = COULOMB_METHOD_ESP,
    ANALYTIC = COULOMB_DIFFERENTIATION_ANALYTIC,
    IK = COULOMB_DIFFERENTIATION_IK,
    MIXED = COULOMB_PRECISION_MIXED,
    DOUBLE = COULOMB_PRECISION_DOUBLE,
};

static sample ions, changed;
static outputs got, exact;

static void make_charged_skewed_ions(unsigned seed, int atoms) {
    seed_random(seed);
    sample_ions(&ions, atoms);
    sample_skew(&ions);
    ions.charges[1] = 0.5;
    sample_list(&ions, 2, 3, 0.5);
    direct_sum(&ions, &exact);
}

static coulomb_plan assert_matches_exact(const coulomb_options *options) {
    const coulomb_plan plan = evaluate(&ions, options, &got);
    assert_agree(&ions, &got, &exact, options->tolerance);
    return plan;
}

static void assert_prolate(coulomb_plan plan) {
    assert_int_equal(plan.method, ESP);
    assert_true(plan.bandwidth > 0 && plan.alpha == 0);
}

TEST(p3m_keeps_the_tolerance_at_every_order_either_way) {
    const double tolerances[] = {0, 1e-2, 3e-3, 1e-3, 1e-4, 1e-4, 2e-5, 2e-5};
    make_charged_skewed_ions(1, 60);
    for (int order = 1; order <= 7; order++)
        for (int32_t way = order == 1 ? IK : ANALYTIC; way <= IK; way++)
            for (int32_t precision = MIXED; precision <= DOUBLE; precision++) {
                name_case("order %d, differentiation %d, precision %d", order, way, precision);
                const coulomb_plan plan = assert_matches_exact(
                    OPTIONS(.tolerance = tolerances[order], .method = P3M, .order = order,
                            .differentiation = way, .precision = precision));
                assert_true(plan.method == P3M && plan.order == order &&
                            plan.differentiation == way);
            }
}

TEST(p3m_differentiates_the_spectrum_by_default_only_for_orders_1_and_2) {
    make_charged_skewed_ions(2, 20);
    for (int order = 1; order <= 7; order++) {
        const coulomb_plan plan =
            assert_matches_exact(OPTIONS(.tolerance = 1e-2, .method = P3M, .order = order));
        assert_int_equal(plan.differentiation, order <= 2 ? IK : ANALYTIC);
    }
    assert_int_equal(assert_matches_exact(OPTIONS(.tolerance = 1e-4, .differentiation = IK)).method,
                     P3M);
}

static double net_force_share(void) {
    double net[3] = {0}, sizes = 0;
    for (int k = 0; k < 3 * ions.atoms; k++) {
        net[k % 3] += got.forces[k];
        sizes += fabs(got.forces[k]);
    }
    return sqrt(inner(net, net)) / sizes;
}

TEST(ik_forces_add_up_to_zero_on_the_coarsest_even_or_odd_grid) {
    make_charged_skewed_ions(3, 40);
    for (int order = 1; order <= 7; order++)
        for (int edge = 7; edge <= 8; edge++)
            for (int32_t precision = MIXED; precision <= DOUBLE; precision++) {
                name_case("order %d, edge %d, precision %d", order, edge, precision);
                evaluate(&ions,
                         OPTIONS(.method = P3M, .differentiation = IK, .order = order, .alpha = 2.5,
                                 .cutoff = 1.5, .grid = {edge, edge + 2, edge},
                                 .precision = precision),
                         &got);
                assert_at_most(net_force_share(), precision == MIXED ? 2e-6 : 1e-12);
            }
}

TEST(a_callers_odd_grid_is_kept) {
    const coulomb_options ways[] = {*OPTIONS(.method = P3M, .differentiation = IK),
                                    *OPTIONS(.method = P3M), *OPTIONS(.method = ESP)};
    const int32_t grids[][3] = {{15, 21, 13}, {17, 16, 19}, {32, 11, 14}};
    make_charged_skewed_ions(4, 50);
    for (int c = 0; c < 18; c++) {
        coulomb_options options = ways[c % 3];
        options.tolerance = c < 9 ? 1e-4 : 1e-7;
        memcpy(options.grid, grids[c / 3 % 3], sizeof options.grid);
        name_case("way %d, grid %d, tolerance %g", c % 3, c / 3 % 3, options.tolerance);
        const coulomb_plan plan = assert_matches_exact(&options);
        assert_memory_equal(plan.grid, options.grid, sizeof plan.grid);
    }
}

/* The influence function is what makes it P3M. */
TEST(p3m_is_no_worse_than_pme_on_the_same_mesh) {
    make_charged_skewed_ions(5, 200);
    for (int order = 3; order <= 7; order++) {
        coulomb_options options = *OPTIONS(.method = COULOMB_METHOD_PME, .order = order,
                                           .alpha = 1.6, .cutoff = 2.8, .grid = {12, 14, 12});
        name_case("order %d", order);
        evaluate(&ions, &options, &got);
        const double of_pme = force_error(&ions, &got, &exact);
        options.method = P3M;
        for (options.differentiation = ANALYTIC; options.differentiation <= IK;
             options.differentiation++) {
            evaluate(&ions, &options, &got);
            assert_at_most(force_error(&ions, &got, &exact), of_pme);
        }
    }
}

TEST(the_influence_function_follows_the_cell) {
    const double strains[] = {1e-4, 0.05, 0.2, -0.2};
    for (int32_t way = ANALYTIC; way <= IK; way++)
        for (int32_t precision = MIXED; precision <= DOUBLE; precision++) {
            const coulomb_options *options =
                OPTIONS(.method = P3M, .differentiation = way, .order = 4, .alpha = 2,
                        .cutoff = 1.6, .grid = {10, 12, 9}, .precision = precision);
            make_charged_skewed_ions(6, 40);
            coulomb_system *resident = create(&ions, options);
            assert_ok(step_all(resident, &ions, &got));
            for (int s = 0; s < 4; s++) {
                const double e = strains[s];
                name_case("differentiation %d, precision %d, strain %g", way, precision, e);
                changed = ions;
                sample_deform(&changed, (double[]){1 + e, 0, 0, e / 2, 1, 0, 0, 0, 1 - e / 2});
                assert_ok(step_all(resident, &changed, &got));
                evaluate(&changed, options, &exact);
                assert_agree(&changed, &got, &exact, precision == MIXED ? 3e-6 : 1e-11);
            }
            coulomb_destroy(resident);
        }
}

TEST(esp_keeps_the_tolerance_at_every_order_in_both_precisions) {
    make_charged_skewed_ions(7, 80);
    for (int order = 3; order <= 12; order++)
        for (int32_t precision = MIXED; precision <= DOUBLE; precision++) {
            const double tolerance =
                fmax(pow(10, 0.5 - 0.85 * order), precision == MIXED ? 1e-5 : 0);
            name_case("order %d, precision %d", order, precision);
            const coulomb_plan plan =
                assert_matches_exact(OPTIONS(.tolerance = tolerance, .method = ESP, .order = order,
                                             .precision = precision));
            assert_prolate(plan);
            assert_int_equal(plan.order, order);
        }
}

TEST(esp_reaches_every_tolerance_with_either_pair_kernel) {
    make_charged_skewed_ions(8, 70);
    for (int digits = 2; digits <= 11; digits++)
        for (int32_t kernel = 0; kernel <= COULOMB_PAIR_KERNEL_TABULATED;
             kernel += COULOMB_PAIR_KERNEL_TABULATED) {
            const double tolerance = digits == 11 ? 1e-11 : pow(10, -digits);
            name_case("tolerance %g, pair kernel %d", tolerance, kernel);
            const coulomb_plan plan = assert_matches_exact(
                OPTIONS(.tolerance = tolerance, .method = ESP, .pair_kernel = kernel));
            assert_prolate(plan);
            assert_true(!kernel || plan.pair_kernel == kernel);
        }
}

TEST(esp_keeps_a_callers_cutoff_however_short_or_long) {
    const double cutoffs[] = {0.6, 1.5, 4, 9};
    make_charged_skewed_ions(9, 40);
    for (int c = 0; c < 8; c++) {
        name_case("case %d", c);
        const coulomb_plan plan = assert_matches_exact(
            OPTIONS(.tolerance = c % 2 ? 1e-7 : 1e-4, .method = ESP, .cutoff = cutoffs[c / 2]));
        assert_prolate(plan);
        assert_true(plan.cutoff == cutoffs[c / 2]);
    }
}

TEST(one_request_gives_the_same_bits_a_hundred_times_beside_another_client) {
    coulomb_connection *other = connect_to(world.endpoint);
    make_charged_skewed_ions(17, 100);
    coulomb_system *neighbour = create_on(other, &ions, NULL);
    for (int32_t way = ANALYTIC; way <= IK; way++) {
        coulomb_system *resident =
            create(&ions, OPTIONS(.method = way == IK ? P3M : ESP, .differentiation = way));
        assert_ok(step_all(resident, &ions, &exact));
        for (int run = 0; run < 100; run++) {
            assert_ok(coulomb_submit(neighbour, STEP(.positions = ions.positions)));
            assert_ok(step_all(resident, &ions, &got));
            assert_ok(coulomb_wait(neighbour, NULL));
            assert_agree(&ions, &got, &exact, 0);
        }
        coulomb_destroy(resident);
    }
    coulomb_disconnect(other);
}

TEST(a_lone_charge_has_the_wigner_energy_at_any_cutoff) {
    sample_cube(&ions, 5);
    sample_add(&ions, 1, 2, 3, 1);
    for (int c = 0; c < 4; c++) {
        name_case("case %d", c);
        evaluate(&ions,
                 OPTIONS(.tolerance = 1e-8, .method = c % 2 ? ESP : P3M, .cutoff = c < 2 ? 7 : 12),
                 &got);
        const double *virial = got.totals.virial;
        assert_at_most(fabs(got.totals.energy + 2.8372974795 / (2 * 5)), 1e-8);
        assert_at_most(fabs(virial[0] + virial[4] + virial[8] - got.totals.energy), 1e-7);
    }
}

TEST(esp_lists_pairs_at_any_distance) {
    seed_random(10);
    sample_ions(&ions, 64);
    for (int i = 4; i < 64; i += 2)
        sample_list(&ions, i, i + 1, i % 4 ? 0 : 0.5);
    memcpy(ions.positions + 3, ions.positions, 3 * sizeof(double));
    ions.charges[1] = -0.6;
    sample_list(&ions, 0, 1, 0);
    memcpy(ions.positions + 6, (double[]){0, 0, 0, 1.25, 0, 0}, 6 * sizeof(double));
    sample_list(&ions, 2, 3, 0); /* right at the cutoff */
    direct_sum(&ions, &exact);
    for (int c = 0; c < 4; c++) {
        name_case("case %d", c);
        assert_prolate(assert_matches_exact(
            OPTIONS(.tolerance = c % 2 ? 1e-8 : 1e-4, .method = ESP, .cutoff = 1.25,
                    .pair_kernel = c < 2 ? 0 : COULOMB_PAIR_KERNEL_TABULATED)));
    }
}

TEST(a_droplet_in_a_wide_cell) {
    seed_random(11);
    sample_ions(&ions, 120);
    sample_bind_dipoles(&ions, 0);
    ions.cell[0] = ions.cell[4] = ions.cell[8] = 25;
    direct_sum(&ions, &exact);
    assert_matches_exact(OPTIONS(.tolerance = 1e-4, .method = P3M));
    assert_matches_exact(OPTIONS(.tolerance = 1e-4, .method = ESP));
    assert_matches_exact(OPTIONS(.tolerance = 1e-7, .method = ESP));
}

TEST(a_plan_made_on_a_crystal_holds_cold_and_warm) {
    for (int c = 0; c < 4; c++) {
        const double tolerance = c < 2 ? 1e-4 : 1e-7;
        name_case("case %d", c);
        seed_random(12);
        sample_cube(&ions, 4);
        for (int x = 0; x < 4; x++)
            for (int y = 0; y < 4; y++)
                for (int z = 0; z < 4; z++)
                    sample_add(&ions, x, y, z, (x + y + z) % 2 ? -1 : 1);
        coulomb_system *resident =
            create(&ions, OPTIONS(.tolerance = tolerance, .method = c % 2 ? ESP : P3M));
        for (int warm = 0; warm < 2; warm++) {
            sample_shake(&ions, 0.05 * warm);
            assert_ok(step_all(resident, &ions, &got));
            assert_false(got.totals.notes & COULOMB_NOTE_RECHOSEN);
            assert_right(&ions, &got, tolerance);
        }
        coulomb_destroy(resident);
    }
}

TEST(the_tolerance_holds_at_both_ends_of_the_stretch_margin) {
    for (unsigned seed = 0; seed < 16; seed++) {
        make_charged_skewed_ions(seed, 100);
        const double tolerance = pow(10, uniform(-8, -3));
        coulomb_system *resident =
            create(&ions, OPTIONS(.tolerance = tolerance, .method = seed % 4 ? ESP : P3M));
        const coulomb_plan plan = plan_of(resident);
        assert_true(plan.min_stretch < 1 && plan.max_stretch > 1);
        for (int grows = 0; grows < 2; grows++) {
            name_case("seed %u, grows %d", seed, grows);
            changed = ions;
            sample_scale(&changed, grows ? plan.max_stretch - 1e-6 : plan.min_stretch + 1e-6);
            assert_ok(step_all(resident, &changed, &got));
            assert_right(&changed, &got, tolerance);
        }
        coulomb_destroy(resident);
    }
}

TEST(random_systems_keep_random_tolerances) {
    for (unsigned seed = 0; seed < 45; seed++) {
        seed_random(seed);
        sample_ions(&ions, (int)exp(uniform(0, 5)));
        for (int i = 0; i < ions.atoms; i++)
            ions.charges[i] *= uniform(0.2, 2);
        if (seed % 2)
            sample_bind_dipoles(&ions, seed % 4 == 1 ? 0 : 0.5);
        double matrix[9];
        for (int k = 0; k < 9; k++)
            matrix[k] = k % 4 ? uniform(-0.25, 0.25) : copysign(uniform(0.7, 2), uniform(-1, 1));
        sample_deform(&ions, matrix);
        sample_scale(&ions, exp(uniform(-3, 3)));
        name_case("seed %u", seed);
        assert_keeps_tolerance(&ions, OPTIONS(.tolerance = pow(10, uniform(-9, -2.5)),
                                              .method = seed % 3 ? P3M : ESP,
                                              .differentiation = seed % 3 == 1 ? IK : 0));
    }
}

static void add_erfc_pair(const image *at, void *context) {
    const double alpha = *(const double *)context, r = at->r, *q = ions.charges;
    if (at->listed >= 0 || r == 0)
        return;
    const double u = erfc(alpha * r) / r, product = q[at->i] * q[at->j];
    const double push = product * (u + alpha * M_2_SQRTPI * exp(-pow(alpha * r, 2))) / (r * r);
    got.potentials[at->i] += q[at->j] * u;
    got.totals.energy += product * u / 2;
    for (int a = 0; a < 3; a++) {
        got.forces[3 * at->i + a] += push * at->d[a];
        for (int b = 0; b < 3; b++)
            got.totals.virial[3 * a + b] += push * at->d[a] * at->d[b] / 2;
    }
}

TEST(esp_gives_the_gaussian_split_to_a_caller_that_fixes_alpha) {
    make_charged_skewed_ions(13, 60);
    for (int digits = 3; digits <= 9; digits += 2) {
        const coulomb_plan plan = assert_matches_exact(
            OPTIONS(.tolerance = pow(10, -digits), .method = ESP, .alpha = 1.7));
        assert_true(plan.method == ESP && plan.alpha == 1.7 && plan.bandwidth == 0);
    }
}

TEST(a_callers_own_erfc_pairs_complete_the_other_terms) {
    make_charged_skewed_ions(14, 60);
    for (int c = 0; c < 12; c++) {
        const double tolerance = c % 2 ? 1e-8 : 1e-4;
        name_case("case %d", c);
        coulomb_plan plan =
            evaluate(&ions,
                     OPTIONS(.tolerance = tolerance,
                             .method = c < 4   ? ESP
                                       : c < 8 ? P3M
                                               : 0,
                             .cutoff = c & 2 ? 2 : 0,
                             .terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_LISTED),
                     &got);
        assert_true(plan.alpha > 0 && plan.bandwidth == 0);
        visit_images(&ions, plan.cutoff, add_erfc_pair, &plan.alpha);
        assert_agree(&ions, &got, &exact, tolerance);
    }
}

TEST(alpha_grid_and_order_together_mean_pme) {
    make_charged_skewed_ions(15, 60);
    coulomb_options options = *OPTIONS(.alpha = 1.5, .grid = {12, 14, 10}, .order = 4);
    const coulomb_plan plan = evaluate(&ions, &options, &got);
    assert_true(plan.method == COULOMB_METHOD_PME && plan.tolerance == 0);
    options.method = COULOMB_METHOD_PME;
    evaluate(&ions, &options, &exact);
    assert_agree(&ions, &got, &exact, 0);
}

TEST(options_that_a_method_lacks_are_refused_by_name) {
    const struct {
        const coulomb_options *options;
        coulomb_status status;
        const char *words;
    } cases[] = {
        {OPTIONS(.method = P3M, .order = 8), COULOMB_E_INVALID, "from 1 to 7"},
        {OPTIONS(.differentiation = IK, .order = 8), COULOMB_E_INVALID, "from 1 to 7"},
        {OPTIONS(.method = ESP, .order = 2), COULOMB_E_INVALID, "from 3 to 12"},
        {OPTIONS(.method = ESP, .order = 13), COULOMB_E_INVALID, "order"},
        {OPTIONS(.method = COULOMB_METHOD_PME, .order = 2), COULOMB_E_INVALID, "from 3 to 12"},
        {OPTIONS(.method = P3M, .order = 1, .differentiation = ANALYTIC), COULOMB_E_UNSUPPORTED,
         "order 1"},
        {OPTIONS(.method = ESP, .differentiation = IK), COULOMB_E_UNSUPPORTED, "'p3m'"},
        {OPTIONS(.method = COULOMB_METHOD_PME, .differentiation = IK), COULOMB_E_UNSUPPORTED,
         "'p3m'"},
        {OPTIONS(.method = COULOMB_METHOD_EWALD, .differentiation = ANALYTIC),
         COULOMB_E_UNSUPPORTED, "differentiation"},
        {OPTIONS(.differentiation = IK + 1), COULOMB_E_UNSUPPORTED, "differentiation"},
        {OPTIONS(.method = COULOMB_METHOD_DIRECT), COULOMB_E_UNSUPPORTED, "open boundary"},
        {OPTIONS(.method = ESP, .order = 8, .grid = {6, 8, 8}), COULOMB_E_INVALID, "narrower"},
        {OPTIONS(.method = ESP, .tolerance = 1e-9, .cutoff = 1, .grid = {8, 8, 8}),
         COULOMB_E_TOLERANCE, "tolerance"},
        {OPTIONS(.method = P3M, .tolerance = 1e-9, .cutoff = 1, .order = 1), COULOMB_E_TOLERANCE,
         "tolerance"},
    };
    make_charged_skewed_ions(16, 20);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        name_case("case %zu", c);
        assert_fails(try_create(&ions, cases[c].options), cases[c].status, cases[c].words);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(p3m_keeps_the_tolerance_at_every_order_either_way),
        cmocka_unit_test(p3m_differentiates_the_spectrum_by_default_only_for_orders_1_and_2),
        cmocka_unit_test(ik_forces_add_up_to_zero_on_the_coarsest_even_or_odd_grid),
        cmocka_unit_test(a_callers_odd_grid_is_kept),
        cmocka_unit_test(p3m_is_no_worse_than_pme_on_the_same_mesh),
        cmocka_unit_test(the_influence_function_follows_the_cell),
        cmocka_unit_test(esp_keeps_the_tolerance_at_every_order_in_both_precisions),
        cmocka_unit_test(esp_reaches_every_tolerance_with_either_pair_kernel),
        cmocka_unit_test(esp_keeps_a_callers_cutoff_however_short_or_long),
        cmocka_unit_test(one_request_gives_the_same_bits_a_hundred_times_beside_another_client),
        cmocka_unit_test(a_lone_charge_has_the_wigner_energy_at_any_cutoff),
        cmocka_unit_test(esp_lists_pairs_at_any_distance),
        cmocka_unit_test(a_droplet_in_a_wide_cell),
        cmocka_unit_test(a_plan_made_on_a_crystal_holds_cold_and_warm),
        cmocka_unit_test(the_tolerance_holds_at_both_ends_of_the_stretch_margin),
        cmocka_unit_test(random_systems_keep_random_tolerances),
        cmocka_unit_test(esp_gives_the_gaussian_split_to_a_caller_that_fixes_alpha),
        cmocka_unit_test(a_callers_own_erfc_pairs_complete_the_other_terms),
        cmocka_unit_test(alpha_grid_and_order_together_mean_pme),
        cmocka_unit_test(options_that_a_method_lacks_are_refused_by_name),
    };
    return RUN_SUITE(tests);
}
