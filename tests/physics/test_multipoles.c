/* Gaussians, dipoles and quadrupoles, against the direct sum. */
#include "tests/support/compare_multipoles.h"

#include <math.h>
#include <string.h>

static multipole_sample sites, kept;
static multipole_outputs got, again;

enum { BOUNDARY_KINDS = 4 };

/* Periodic, slab, wire and open in turn, along each vector in turn. */
static int32_t boundary_of(int index) {
    const int32_t axis = 1 << index / BOUNDARY_KINDS % 3;
    const int32_t kinds[] = {COULOMB_BOUNDARY_PERIODIC, axis, COULOMB_BOUNDARY_OPEN - axis,
                             COULOMB_BOUNDARY_OPEN};
    return kinds[index % BOUNDARY_KINDS];
}

static coulomb_options start(int seed, int atoms, unsigned sources, int32_t boundary,
                             int32_t method, double tolerance) {
    name_case("seed %d, %d atoms, sources %u, boundary %d, %s, tolerance %g", seed, atoms, sources,
              boundary, coulomb_value_name("method", method), tolerance);
    seed_random((unsigned)seed);
    multipoles_start(&sites, atoms, boundary);
    multipoles_give(&sites, sources);
    return *OPTIONS(.method = method, .tolerance = tolerance);
}

/* Every kind of boundary with a plain sum, and then with a mesh. */
enum { SETTINGS = 2 * BOUNDARY_KINDS };

static coulomb_options start_setting(int index, int atoms, unsigned sources) {
    const int32_t boundary = boundary_of(index);
    const int32_t plain =
        boundary == COULOMB_BOUNDARY_OPEN ? COULOMB_METHOD_DIRECT : COULOMB_METHOD_EWALD;
    const int32_t mesh = index % 2 ? COULOMB_METHOD_P3M : COULOMB_METHOD_PME;
    const bool has_mesh = index % SETTINGS >= BOUNDARY_KINDS;
    return start(index, atoms, sources, boundary, has_mesh ? mesh : plain, has_mesh ? 1e-4 : 1e-6);
}

static void every_source_with(int32_t method) {
    static const double tolerances[] = {1e-3, 1e-4, 1e-5};
    for (int k = 0; k < BOUNDARY_KINDS * HAS_ALL_SOURCES; k++) {
        const int32_t boundary =
            method == COULOMB_METHOD_DIRECT ? COULOMB_BOUNDARY_OPEN : boundary_of(k);
        const coulomb_options options =
            start(100 * method + k, 12 + k % 13, 1 + (unsigned)k % HAS_ALL_SOURCES, boundary,
                  method, tolerances[(k + method) % 3]);
        if (k % 3)
            multipoles_list_pairs(&sites);
        for (int i = 1; i < sites.base.atoms; i += 5)
            sites.base.charges[i] = 0;
        sites.array_type = k % 5 < 2 ? COULOMB_FLOAT32 : COULOMB_FLOAT64;
        sites.outputs = k / 2 % 3 ? sites.outputs : 0;
        assert_multipoles_right(&sites, &options);
    }
}

TEST(every_source_and_boundary_by_direct) {
    every_source_with(COULOMB_METHOD_DIRECT);
}

TEST(every_source_and_boundary_by_ewald) {
    every_source_with(COULOMB_METHOD_EWALD);
}

TEST(every_source_and_boundary_by_pme) {
    every_source_with(COULOMB_METHOD_PME);
}

TEST(every_source_and_boundary_by_p3m) {
    every_source_with(COULOMB_METHOD_P3M);
}

TEST(every_source_and_boundary_by_auto) {
    every_source_with(COULOMB_METHOD_AUTO);
}

TEST(widths_alone_take_esp) {
    for (int k = 0; k < 2 * BOUNDARY_KINDS; k++) {
        const coulomb_options options = start(k, 30, HAS_WIDTHS, boundary_of(k), COULOMB_METHOD_ESP,
                                              k < BOUNDARY_KINDS ? 1e-3 : 1e-6);
        multipoles_list_pairs(&sites);
        sites.outputs &= k % 3 ? ~COULOMB_OUTPUT_FIELD_GRADIENTS : 0;
        assert_multipoles_right(&sites, &options);
    }
}

TEST(every_tolerance_is_kept_in_either_precision) {
    static const int32_t methods[] = {COULOMB_METHOD_AUTO, COULOMB_METHOD_PME, COULOMB_METHOD_EWALD,
                                      COULOMB_METHOD_P3M};
    for (int digits = 3; digits <= 9; digits++)
        for (int m = 0; m < (digits < 8 ? 4 : 3); m++) {
            coulomb_options options =
                start(10 * digits + m, 20, HAS_ALL_SOURCES, m ? 0 : boundary_of(digits), methods[m],
                      pow(10, -digits));
            options.precision = digits <= 5 && (digits + m) % 2 ? COULOMB_PRECISION_MIXED
                                                                : COULOMB_PRECISION_DOUBLE;
            multipoles_list_pairs(&sites);
            assert_multipoles_right(&sites, &options);
        }
}

TEST(pure_dipoles_and_pure_quadrupoles_need_no_charge) {
    for (int k = 0; k < 2 * SETTINGS; k++) {
        const coulomb_options options = start_setting(
            k, 14, (k < SETTINGS ? HAS_DIPOLES : HAS_QUADRUPOLES) | (k % 3 ? 0 : HAS_WIDTHS));
        memset(sites.base.charges, 0, sizeof sites.base.charges);
        assert_multipoles_right(&sites, &options);
    }
}

TEST(sources_that_are_all_zero_give_zeros) {
    for (int k = 0; k < SETTINGS; k++) {
        const coulomb_options options = start_setting(k, 9, HAS_WIDTHS);
        sites.has = HAS_ALL_SOURCES;
        memset(sites.base.charges, 0, sizeof sites.base.charges);
        assert_true(assert_multipoles_right(&sites, &options)->base.totals.energy == 0);
    }
}

TEST(widths_run_from_tiny_to_wider_than_the_spacing) {
    static const double widths[] = {1e-12, 1e-3, 0.1, 2};
    for (int k = 0; k < 4 * SETTINGS; k += 1 + (k < 3 * SETTINGS) * 2) {
        const coulomb_options options = start_setting(k, 12, k % 3 ? HAS_ALL_SOURCES : HAS_WIDTHS);
        multipoles_give_widths(&sites, widths[k / SETTINGS]);
        multipoles_list_pairs(&sites);
        assert_multipoles_right(&sites, &options);
    }
}

TEST(widths_as_wide_as_the_spacing_keep_a_tight_tolerance_in_a_small_cell) {
    static const int32_t methods[] = {COULOMB_METHOD_AUTO, COULOMB_METHOD_PME, COULOMB_METHOD_ESP};
    for (int k = 0; k < 3; k++) {
        const coulomb_options options = start(k, 22, k == 1 ? HAS_ALL_SOURCES : HAS_WIDTHS,
                                              COULOMB_BOUNDARY_PERIODIC, methods[k], 1e-8);
        sample_scale(&sites.base, 5 / cbrt(sample_volume(&sites.base))); /* as dense as diamond */
        for (int i = 0; i < sites.base.atoms; i++)
            sites.widths[i] = k ? uniform(1, 2) : 2;
        sites.outputs = k == 1 ? sites.outputs : 0;
        assert_multipoles_right(&sites, &options);
    }
}

TEST(widths_past_the_limits_are_refused_by_name) {
    const coulomb_options options = start_setting(0, 8, HAS_WIDTHS);
    coulomb_system *resident = create_multipoles(&sites, &options);
    sites.widths[3] = 50;
    assert_fails(try_create_multipoles(&sites, &options, NULL), COULOMB_E_LIMIT, "widths");
    assert_step_fails(resident, &sites, COULOMB_E_LIMIT, "widths");
    sites.widths[3] = 0.5;
    assert_step_right(resident, &sites, &options, EVERY_ARRAY);
    coulomb_destroy(resident);
    sites.widths[3] = 2;
    assert_fails(try_create_multipoles(&sites, OPTIONS(.cutoff = 4), NULL), COULOMB_E_TOLERANCE,
                 "widths");
}

TEST(p3m_differentiates_analytically_at_its_lowest_orders) {
    for (int32_t order = 0; order <= 3; order += 3) {
        coulomb_options options =
            start(order, 20, HAS_WIDTHS, COULOMB_BOUNDARY_PERIODIC, COULOMB_METHOD_P3M, 0.02);
        options.order = order;
        sites.outputs &= ~COULOMB_OUTPUT_FIELD_GRADIENTS;
        coulomb_system *resident = create_multipoles(&sites, &options);
        assert_int_equal(plan_of(resident).differentiation, COULOMB_DIFFERENTIATION_ANALYTIC);
        assert_step_right(resident, &sites, &options, EVERY_ARRAY);
        coulomb_destroy(resident);
    }
}

TEST(the_tabulated_kernel_is_used_or_refused_by_name) {
    coulomb_options options = start_setting(BOUNDARY_KINDS, 20, HAS_WIDTHS);
    options.pair_kernel = COULOMB_PAIR_KERNEL_TABULATED;
    assert_fails(try_create_multipoles(&sites, &options, NULL), COULOMB_E_UNSUPPORTED, "tabulated");
    sites.outputs &= ~COULOMB_OUTPUT_FIELD_GRADIENTS;
    coulomb_system *resident = create_multipoles(&sites, &options);
    assert_int_equal(plan_of(resident).pair_kernel, COULOMB_PAIR_KERNEL_TABULATED);
    assert_step_right(resident, &sites, &options, EVERY_ARRAY);
    coulomb_destroy(resident);
    options.alpha = 2;
    sites.widths[0] = 1;
    assert_fails(try_create_multipoles(&sites, &options, NULL), COULOMB_E_UNSUPPORTED, "tabulated");
    options.alpha = 0;
    multipoles_give_dipoles(&sites, 0.1);
    assert_fails(try_create_multipoles(&sites, &options, NULL), COULOMB_E_UNSUPPORTED, "tabulated");
}

static void put_beside(int i, int j, double apart) {
    for (int c = 0; c < 3; c++)
        sites.base.positions[3 * i + c] = sites.base.positions[3 * j + c] + apart;
}

TEST(sites_may_coincide_if_one_has_a_width_or_they_are_excluded) {
    for (int k = 0; k < SETTINGS; k++) {
        const coulomb_options options = start_setting(k, 14, HAS_ALL_SOURCES);
        memcpy(sites.widths, (double[]){0.6, 0.9, 0, 0.8, 0, 0, 0.7, 0.7, 0.9, 0, 0.8, 0.5},
               12 * sizeof(double));
        for (int i = 0; i < 12; i += 2)
            put_beside(i + 1, i, i == 8 ? 1e-7 : i == 10 ? 0.01 : 0);
        sample_list(&sites.base, 4, 5, 0);
        sample_list(&sites.base, 6, 7, 0.5);
        assert_multipoles_right(&sites, &options);
    }
}

TEST(a_single_site_feels_only_its_images) {
    for (int k = 0; k < 2 * SETTINGS; k++) {
        const coulomb_options options = start_setting(k, 1, HAS_ALL_SOURCES);
        sites.widths[0] = k < SETTINGS ? 0 : 0.7;
        memcpy(sites.dipoles, (double[]){0.3, -0.2, 0.1}, 3 * sizeof(double));
        assert_multipoles_right(&sites, &options);
    }
}

TEST(the_cutoff_may_be_longer_than_the_cell) {
    for (int k = 0; k < SETTINGS; k++) {
        coulomb_options options = start_setting(k, 4, HAS_ALL_SOURCES);
        options.cutoff = options.method == COULOMB_METHOD_DIRECT ? 0 : 9;
        multipoles_list_pairs(&sites);
        for (int a = 0; a < 3; a++) /* nor need the sites lie in it */
            sample_shift(&sites.base, a, a, sites.base.boundary >> a & 1 ? 0 : 3 * a - 2);
        assert_multipoles_right(&sites, &options);
    }
}

TEST(any_units_will_do) {
    for (int k = 0; k < SETTINGS; k++) {
        const coulomb_options options = start_setting(k, 12, HAS_ALL_SOURCES);
        const double length = ldexp(1, k % 3 ? -33 : 20), charge = ldexp(1, k % 3 ? -62 : 10);
        sample_scale(&sites.base, length);
        sites.base.coulomb_constant = 8.99e9;
        for (int i = 0; i < sites.base.atoms; i++) {
            sites.base.charges[i] *= charge;
            sites.widths[i] *= length;
        }
        for (int n = 0; n < 9 * sites.base.atoms; n++) {
            sites.dipoles[n] *= charge * length;
            sites.quadrupoles[n] *= charge * length * length;
        }
        assert_multipoles_right(&sites, &options);
    }
}

TEST(thousands_of_sites_go_on_a_mesh) {
    const coulomb_options options =
        start(1, 2000, HAS_ALL_SOURCES, COULOMB_BOUNDARY_PERIODIC, COULOMB_METHOD_PME, 1e-4);
    multipoles_list_pairs(&sites);
    coulomb_system *resident = create_multipoles(&sites, &options);
    assert_true(plan_of(resident).grid[0] > 0);
    sample_shake(&sites.base, 0.05);
    assert_step_right(resident, &sites, &options, EVERY_ARRAY);
    coulomb_destroy(resident);
}

/* Holds each step of a change to the tolerance, with every setting. */
static void follow(unsigned sources, int steps, array_set brought, void (*change)(int step)) {
    for (int k = 0; k < SETTINGS; k++) {
        const coulomb_options options = start_setting(k, k % BOUNDARY_KINDS ? 10 : 27, sources);
        kept = sites;
        change(0);
        coulomb_system *resident = create_multipoles(&sites, &options);
        for (int step = 1; step <= steps; step++) {
            name_case("setting %d, step %d", k, step);
            change(step);
            assert_step_right(resident, &sites, &options, brought);
        }
        coulomb_destroy(resident);
    }
}

static void swell(int step) {
    static const double factors[] = {0, 0.1, 0.8, 0.9, 1.1, 2.5, 0.2};
    for (int i = 0; i < sites.base.atoms; i++)
        sites.widths[i] = kept.widths[i] * factors[step];
}

TEST(widths_may_grow_far_past_the_planned_ones) {
    follow(HAS_WIDTHS, 6, ARRAY_BIT(ARRAY_WIDTHS), swell);
}

/* Charges, then dipoles beside them, in their place, then quadrupoles likewise, then charges. */
static void raise_rank(int step) {
    static const double shares[][3] = {{1, 0, 0}, {1, 0.05, 0}, {1, 2, 0}, {0, 2, 0},
                                       {0, 2, 2}, {0, 0, 2},    {1, 0, 0}};
    for (int n = 0; n < 9 * sites.base.atoms; n++) {
        sites.base.charges[n / 9] = shares[step][0] * kept.base.charges[n / 9];
        sites.dipoles[n / 3] = shares[step][1] * kept.dipoles[n / 3];
        sites.quadrupoles[n] = shares[step][2] * kept.quadrupoles[n];
    }
}

TEST(moments_may_appear_and_take_the_place_of_charges) {
    follow(HAS_DIPOLES | HAS_QUADRUPOLES, 6,
           ARRAY_BIT(ARRAY_CHARGES) | ARRAY_BIT(ARRAY_DIPOLES) | ARRAY_BIT(ARRAY_QUADRUPOLES),
           raise_rank);
}

static void align(int step) {
    for (int n = 0; n < 3 * sites.base.atoms; n++) {
        sites.base.charges[n / 3] = 0;
        sites.dipoles[n] = (1 - step / 3.0) * kept.dipoles[n] + (n % 3 == 2) * 0.1 * step;
    }
}

TEST(random_dipoles_may_align) {
    follow(HAS_DIPOLES, 3, ARRAY_BIT(ARRAY_DIPOLES), align);
}

static void appear(int step) {
    for (int n = 0; n < 3 * sites.base.atoms; n++) {
        sites.base.charges[n / 3] = 0;
        sites.dipoles[n] = (step == 0 ? 0 : step == 1 ? 1 : 1e-8) * kept.dipoles[n];
    }
}

TEST(a_system_may_start_with_no_source_at_all) {
    follow(HAS_WIDTHS | HAS_DIPOLES, 2, ARRAY_BIT(ARRAY_DIPOLES), appear);
}

static void wander(int step) {
    sample_shake(&sites.base, 0.1);
    sample_scale(&sites.base, step == 3 ? 1.2 : 0.997);
}

TEST(the_sources_stay_while_the_sites_and_the_cell_move) {
    follow(HAS_ALL_SOURCES, 3, ARRAY_BIT(ARRAY_CELL) | ARRAY_BIT(ARRAY_POSITIONS), wander);
}

/* Close pairs at first make forces so large that a coarse plan would do. */
static void part(int step) {
    for (int i = 0; i + 1 < sites.base.atoms; i += 2)
        for (int c = 3 * i; c < 3 * i + 3; c++)
            sites.base.positions[c + 3] =
                kept.base.positions[c] +
                (kept.base.positions[c + 3] - kept.base.positions[c]) * (step + 1) / 4;
}

TEST(forces_may_fall) {
    follow(HAS_DIPOLES | HAS_QUADRUPOLES, 3, ARRAY_BIT(ARRAY_POSITIONS), part);
}

TEST(a_step_may_bring_any_one_array) {
    for (int k = 0; k < SETTINGS; k += 2) {
        const coulomb_options options = start_setting(k, 10, HAS_ALL_SOURCES);
        sites.array_type = k % 4 ? COULOMB_FLOAT64 : COULOMB_FLOAT32;
        multipoles_list_pairs(&sites);
        coulomb_system *resident = create_multipoles(&sites, &options);
        assert_step_right(resident, &sites, &options, 0);
        multipoles_give(&sites, HAS_QUADRUPOLES);
        assert_step_right(resident, &sites, &options, ARRAY_BIT(ARRAY_QUADRUPOLES));
        sites.base.charges[3] += 0.01;
        assert_step_right(resident, &sites, &options, ARRAY_BIT(ARRAY_CHARGES));
        sites.widths[2] += 0.1;
        assert_step_right(resident, &sites, &options, ARRAY_BIT(ARRAY_WIDTHS));
        sites.dipoles[4] += 0.01;
        assert_step_right(resident, &sites, &options, ARRAY_BIT(ARRAY_DIPOLES));
        sites.base.scales[0] = 0.3;
        assert_ok(
            coulomb_set_parameters(resident, PARAMETERS(.coulomb_scales = sites.base.scales)));
        assert_step_right(resident, &sites, &options, 0);
        coulomb_destroy(resident);
    }
}

TEST(the_same_requests_give_the_same_bits) {
    again = got; /* past the sample's atoms they hold what earlier tests have left */
    for (int k = 0; k < SETTINGS; k++) {
        for (int run = 0; run < 2; run++) {
            const coulomb_options options = start_setting(k, 40, HAS_ALL_SOURCES);
            multipoles_list_pairs(&sites);
            coulomb_system *resident = create_multipoles(&sites, &options);
            for (int step = 0; step < 3; step++) {
                sample_shake(&sites.base, 0.05);
                multipoles_give(&sites, step == 1 ? HAS_DIPOLES : 0);
                assert_ok(step_multipoles(resident, &sites, run ? &again : &got));
            }
            coulomb_destroy(resident);
        }
        assert_true(isfinite(got.atoms.virials[0]));
        assert_memory_equal(&got, &again, sizeof got);
    }
}

static void assert_refused(coulomb_system *resident, const coulomb_options *options, double *value,
                           double bad, const char *words) {
    const double good = *value;
    *value = bad;
    assert_fails(try_create_multipoles(&sites, options, NULL), COULOMB_E_INVALID, words);
    assert_step_fails(resident, &sites, COULOMB_E_INVALID, words);
    *value = good;
    assert_step_right(resident, &sites, options, EVERY_ARRAY);
}

TEST(a_quadrupole_that_is_only_rounding_is_taken_as_none) {
    for (int k = 0; k < 2; k++) {
        const coulomb_options options = start_setting(3, 8, HAS_QUADRUPOLES);
        memset(sites.quadrupoles, 0, (k ? 8 : 1) * sizeof(double[9]));
        sites.quadrupoles[0] = k ? 1e-17 : 1e-6; /* by arithmetic, and by printing */
        assert_multipoles_right(&sites, &options);
    }
}

TEST(bad_sources_are_refused_by_name) {
    for (int k = 3; k <= 4; k++) {
        const coulomb_options options = start_setting(k, 8, HAS_ALL_SOURCES);
        double *moment = sites.quadrupoles + 9 * 7;
        memcpy(moment, (double[]){0.25, 0.125, 0, 0.125, -0.125, 0, 0, 0, -0.125},
               9 * sizeof(double));
        sites.array_type = k % 2 ? COULOMB_FLOAT64 : COULOMB_FLOAT32;
        coulomb_system *resident = create_multipoles(&sites, &options);
        assert_refused(resident, &options, sites.widths + 7, -0.1, "width");
        assert_refused(resident, &options, sites.widths, NAN, "width");
        assert_refused(resident, &options, sites.widths + 3, INFINITY, "width");
        assert_refused(resident, &options, sites.dipoles + 23, NAN, "dipole");
        assert_refused(resident, &options, sites.dipoles, -INFINITY, "dipole");
        assert_refused(resident, &options, moment + 5, NAN, "quadrupole");
        assert_refused(resident, &options, moment + 1, 0.126, "symmetric");
        assert_refused(resident, &options, moment + 6, 0.001, "symmetric");
        assert_refused(resident, &options, moment + 8, -0.124, "traceless");
        assert_refused(resident, &options, sites.base.charges + 2, NAN, "charge");
        assert_refused(resident, &options, sites.base.positions + 2, NAN, "position");
        moment[0] += 1e-7; /* as rounding leaves it */
        moment[1] += 1e-7;
        assert_ok(step_multipoles(resident, &sites, &got));
        coulomb_destroy(resident);
    }
}

TEST(points_that_coincide_are_refused) {
    for (int k = 3; k <= 4; k++) {
        const coulomb_options options = start_setting(k, 8, HAS_ALL_SOURCES);
        sites.widths[2] = sites.base.charges[2] = 0;
        sites.widths[5] = sites.dipoles[6] = 0.5;
        put_beside(2, 5, 0);
        coulomb_system *resident = create_multipoles(&sites, &options);
        assert_refused(resident, &options, sites.widths + 5, 0, "2 and 5");
        coulomb_destroy(resident);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_and_boundary_by_direct),
        cmocka_unit_test(every_source_and_boundary_by_ewald),
        cmocka_unit_test(every_source_and_boundary_by_pme),
        cmocka_unit_test(every_source_and_boundary_by_p3m),
        cmocka_unit_test(every_source_and_boundary_by_auto),
        cmocka_unit_test(widths_alone_take_esp),
        cmocka_unit_test(every_tolerance_is_kept_in_either_precision),
        cmocka_unit_test(pure_dipoles_and_pure_quadrupoles_need_no_charge),
        cmocka_unit_test(sources_that_are_all_zero_give_zeros),
        cmocka_unit_test(widths_run_from_tiny_to_wider_than_the_spacing),
        cmocka_unit_test(widths_as_wide_as_the_spacing_keep_a_tight_tolerance_in_a_small_cell),
        cmocka_unit_test(widths_past_the_limits_are_refused_by_name),
        cmocka_unit_test(p3m_differentiates_analytically_at_its_lowest_orders),
        cmocka_unit_test(the_tabulated_kernel_is_used_or_refused_by_name),
        cmocka_unit_test(sites_may_coincide_if_one_has_a_width_or_they_are_excluded),
        cmocka_unit_test(a_single_site_feels_only_its_images),
        cmocka_unit_test(the_cutoff_may_be_longer_than_the_cell),
        cmocka_unit_test(any_units_will_do),
        cmocka_unit_test(thousands_of_sites_go_on_a_mesh),
        cmocka_unit_test(widths_may_grow_far_past_the_planned_ones),
        cmocka_unit_test(moments_may_appear_and_take_the_place_of_charges),
        cmocka_unit_test(random_dipoles_may_align),
        cmocka_unit_test(a_system_may_start_with_no_source_at_all),
        cmocka_unit_test(the_sources_stay_while_the_sites_and_the_cell_move),
        cmocka_unit_test(forces_may_fall),
        cmocka_unit_test(a_step_may_bring_any_one_array),
        cmocka_unit_test(the_same_requests_give_the_same_bits),
        cmocka_unit_test(a_quadrupole_that_is_only_rounding_is_taken_as_none),
        cmocka_unit_test(bad_sources_are_refused_by_name),
        cmocka_unit_test(points_that_coincide_are_refused),
    };
    return RUN_SUITE(tests);
}
