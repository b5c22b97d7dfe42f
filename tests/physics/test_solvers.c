/* Charge equilibration, constant potential and induced dipoles, against dense linear algebra. */
#include "tests/support/compare_multipoles.h"
#include "tests/support/solver_sample.h"

#include <math.h>
#include <string.h>

static multipole_sample sites, kept;
static multipole_outputs got, again, exact;

/* Constraints hold to rounding, whatever the tolerance. */
static void assert_constraints_hold(const multipole_outputs *answer) {
    const double rounding =
        sites.array_type == COULOMB_FLOAT32 || world_backend() == COULOMB_BACKEND_CUDA ? 3e-7
                                                                                       : 1e-13;
    double totals[MOST_ATOMS] = {0}, net = 0, size = 1;
    for (int i = 0; i < sites.base.atoms; i++) {
        net += answer->charges[i];
        size += fabs(answer->charges[i]);
        if (sites.groups[i] == COULOMB_FIXED_CHARGE)
            assert_at_most(fabs(answer->charges[i] - sites.base.charges[i]), rounding);
        else
            totals[sites.groups[i]] += answer->charges[i];
    }
    if (sites.has & HAS_TOTAL_CHARGE && !isnan(sites.total_charge))
        assert_at_most(fabs(net - sites.total_charge), rounding * size);
    for (int g = 0; g < sites.group_count && sites.has & HAS_GROUP_CHARGES; g++)
        if (!isnan(sites.group_charges[g]))
            assert_at_most(fabs(totals[g] - sites.group_charges[g]), rounding * size);
}

static void assert_equilibrates(const coulomb_options *options) {
    assert_constraints_hold(assert_multipoles_right(&sites, options));
}

TEST(all_charges_equilibrate_at_a_total_or_none) {
    for (int k = 0; k < 3 * SOLVER_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k, 12 + k, k % 2 ? HAS_WIDTHS : 0, EQUILIBRATES);
        if (k % 3)
            give_total(&sites, k % 3 == 1 ? 0 : k < SOLVER_CASES ? NAN : -1.5);
        if (k % 4 == 0)
            memset(sites.base.charges, 0, sizeof sites.base.charges);
        sites.outputs = k % 5 < 2 ? sites.outputs : 0;
        sites.array_type = k % 4 == 3 && options.tolerance > 1e-7;
        assert_equilibrates(&options);
    }
}

TEST(groups_keep_totals_or_potentials_beside_fixed_sources) {
    for (int k = 0; k < 4 * SOLVER_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k, 18, (unsigned)k % 8, EQUILIBRATES);
        give_groups(&sites, 3, k % 3);
        if (k % 4)
            give_group_charges(&sites, k % 4 == 1 ? 1 : 2);
        if (k % 5 < 3)
            give_group_potentials(&sites);
        if (k / 2 % 2)
            give_total(&sites, 0.25);
        if (k % 3 == 1)
            give_field(&sites, 0.5);
        if (k % 2) {
            multipoles_list_pairs(&sites);
            for (int i = 0; i < sites.base.atoms; i++) /* exclusions soften the matrix */
                sites.hardnesses[i] += 15;
        }
        assert_equilibrates(&options);
    }
}

TEST(many_small_groups_keep_their_totals) {
    for (int k = 0; k < SOLVER_CASES; k++) {
        const int count = k < QUICK_CASES ? 24 : 10;
        const coulomb_options options =
            start_solver_case(&sites, k, 5 * count / 2, HAS_WIDTHS, EQUILIBRATES);
        give_groups(&sites, count, 0);
        give_group_charges(&sites, count - k % 2);
        sites.groups[count] = 1; /* which leaves group 0 with two atoms, and the last with one */
        sites.groups[2 * count - 1] = COULOMB_FIXED_CHARGE;
        if (k % 2)
            give_total(&sites, 1);
        assert_equilibrates(&options);
    }
}

TEST(there_may_be_nothing_left_to_choose) {
    for (int k = 0; k < QUICK_CASES; k++) {
        coulomb_options options = start_solver_case(&sites, k, 1, HAS_WIDTHS, EQUILIBRATES);
        give_total(&sites, 0.5);
        assert_equilibrates(&options);
        options = start_solver_case(&sites, k, 6, 0, EQUILIBRATES);
        give_groups(&sites, 6, 0);
        give_group_charges(&sites, 6);
        assert_equilibrates(&options);
        for (int i = 0; i < 6; i++) { /* nor do a fixed atom's parameters count */
            sites.groups[i] = COULOMB_FIXED_CHARGE;
            sites.hardnesses[i] = 0;
        }
        give_group_charges(&sites, 0);
        assert_equilibrates(&options);
        options = start_solver_case(&sites, k, 6, HAS_DIPOLES, POLARISES);
        memset(sites.polarizabilities, 0, sizeof sites.polarizabilities);
        assert_multipoles_right(&sites, &options);
    }
}

TEST(the_given_charges_of_free_atoms_are_not_used) {
    for (int k = 0; k < QUICK_CASES; k++) {
        const coulomb_options options = start_solver_case(&sites, k, 20, HAS_WIDTHS, EQUILIBRATES);
        give_groups(&sites, 1, 1);
        for (int i = 0; i < 20; i += 2)
            sites.base.charges[i] *= 1e9;
        assert_equilibrates(&options);
    }
}

/* Two electrodes of Gaussians with an ion pair between them. */
TEST(a_capacitor_charges_with_its_voltage) {
    static const int32_t methods[] = {COULOMB_METHOD_AUTO, COULOMB_METHOD_ESP, COULOMB_METHOD_PME};
    for (int k = 0; k < 3; k++) {
        start_solver_case(&sites, k, 34, 0, EQUILIBRATES);
        const coulomb_options *options = OPTIONS(.method = methods[k], .tolerance = 1e-5);
        sample_cube(&sites.base, 8);
        sites.base.coulomb_constant = COULOMB_CONSTANT_EV_ANGSTROM;
        sites.base.cell[8] = 16;
        sites.base.boundary = k == 1 ? COULOMB_BOUNDARY_PERIODIC : COULOMB_BOUNDARY_SLAB_C;
        sites.has |= HAS_WIDTHS | HAS_GROUPS | HAS_GROUP_POTENTIALS;
        sites.outputs = 0;
        sites.group_count = 2;
        for (int i = 0; i < 32; i++) {
            const int row = i / 4 % 4, side = i / 16;
            sample_add(&sites.base, 2 * (i % 4), 2 * row, 10 * side, 0);
            sites.widths[i] = 0.4;
            sites.hardnesses[i] = sites.base.coulomb_constant / (sqrt(M_PI) * 0.4);
            sites.electronegativities[i] = 0;
            sites.groups[i] = side;
        }
        sample_add(&sites.base, 1.3, 2.2, 2.5, 1);
        sample_add(&sites.base, 4.1, 5.2, 6.9, -1);
        sites.groups[32] = sites.groups[33] = COULOMB_FIXED_CHARGE;
        give_total(&sites, 0);
        coulomb_system *resident = create_multipoles(&sites, options);
        for (int step = 0; step < 3; step++) {
            sites.group_potentials[1] = 5 * step * step;
            assert_constraints_hold(
                assert_step_right(resident, &sites, options, ARRAY_BIT(ARRAY_GROUP_POTENTIALS)));
        }
        coulomb_destroy(resident);
    }
}

TEST(dipoles_are_induced_beside_any_sources) {
    for (int k = 0; k < 3 * SOLVER_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k, 10 + k % 4, (unsigned)k % 8, POLARISES);
        for (int i = k % 3; i < sites.base.atoms && k % 4; i += 3)
            sites.polarizabilities[i] = 0;
        if (k % 3 == 0)
            give_field(&sites, 1);
        if (k % 2)
            multipoles_list_pairs(&sites);
        sites.outputs = k % 5 < 3 ? sites.outputs : 0;
        sites.array_type = k % 4 == 3 && options.tolerance > 1e-7;
        assert_multipoles_right(&sites, &options);
    }
}

TEST(a_field_alone_polarises_either_way) {
    for (int k = 0; k < 2 * SOLVER_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k, 10, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
        memset(sites.base.charges, 0, sizeof sites.base.charges);
        memset(sites.electronegativities, 0, sizeof sites.electronegativities);
        give_field(&sites, k % 3 ? 1 : 1e-6);
        if (k % 2 == 0)
            give_total(&sites, 0);
        for (int a = 0; a < 3; a++) /* the field sees the positions as they are given */
            sample_shift(&sites.base, a, a, sites.base.boundary >> a & 1 ? 0 : a - 1);
        assert_multipoles_right(&sites, &options);
    }
}

static void assert_nothing_moves(coulomb_system *resident) {
    assert_ok(step_multipoles(resident, &sites, &got));
    for (int n = 0; n < 3 * sites.base.atoms; n++) {
        assert_at_most(fabs(sites.has & POLARISES ? got.dipoles[n] : got.charges[n / 3]), 1e-12);
        assert_at_most(fabs(got.base.forces[n]), 1e-20);
    }
    assert_at_most(fabs(got.base.totals.energy), 1e-11);
}

TEST(the_solution_may_be_zero_before_and_after_it_is_not) {
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 2, 14, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
        if (k % 2 == 0)
            give_total(&sites, 0);
        kept = sites;
        for (int i = 0; i < sites.base.atoms; i++) {
            sites.electronegativities[i] = 4.3;
            sites.base.charges[i] *= k % 2 == 0;
        }
        coulomb_system *resident = create_multipoles(&sites, &options);
        assert_nothing_moves(resident);
        assert_step_right(resident, &kept, &options, EVERY_ARRAY);
        assert_nothing_moves(resident);
        coulomb_destroy(resident);
    }
}

TEST(a_common_electronegativity_costs_no_accuracy) {
    for (int k = 0; k < QUICK_CASES; k++) {
        const coulomb_options options = start_solver_case(&sites, k, 20, HAS_WIDTHS, EQUILIBRATES);
        give_total(&sites, 0);
        for (int i = 0; i < sites.base.atoms; i++)
            sites.electronegativities[i] = 10 + sites.electronegativities[i] / 1000;
        assert_equilibrates(&options);
    }
}

TEST(any_units_will_do) {
    for (int k = 0; k < 4 * QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 4, 12, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
        const double length = ldexp(1, k / 2 % 2 ? -33 : 20),
                     charge = ldexp(1, k / 2 % 2 ? -62 : 40);
        const double constant = 0x1p29, potential = constant * charge / length;
        if (k % 2 == 0)
            give_total(&sites, k < 2 * QUICK_CASES ? charge : 0);
        give_field(&sites, potential / length);
        sample_scale(&sites.base, length);
        sites.base.coulomb_constant *= constant;
        for (int i = 0; i < sites.base.atoms; i++) {
            sites.base.charges[i] *= k < 2 * QUICK_CASES ? charge : 0;
            sites.widths[i] *= length;
            sites.electronegativities[i] *= potential;
            sites.hardnesses[i] *= potential / charge;
            sites.polarizabilities[i] *= pow(length, 3);
        }
        assert_multipoles_right(&sites, &options);
    }
}

TEST(the_solution_may_shrink_and_grow_by_any_factor) {
    static const double factors[] = {0.03, 1e-3, 1e-7, 1e-20, 1, 1e-13, 1e12, 0.1};
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 2, 10, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
        if (k % 2 == 0)
            give_total(&sites, 0);
        kept = sites;
        coulomb_system *resident = create_multipoles(&sites, &options);
        for (size_t n = 0; n < sizeof factors / sizeof *factors; n++) {
            name_case("case %d, factor %g", k, factors[n]);
            for (int i = 0; i < sites.base.atoms; i++) {
                sites.base.charges[i] = factors[n] * kept.base.charges[i];
                sites.electronegativities[i] = factors[n] * kept.electronegativities[i];
            }
            assert_step_right(resident, &sites, &options, EVERY_ARRAY);
        }
        coulomb_destroy(resident);
    }
}

TEST(a_step_may_be_checked_and_the_parameters_fixed) {
    for (int k = 0; k < 4; k++) {
        coulomb_options options =
            start_solver_case(&sites, 0, 14, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
        if (k >= 2)
            options = *OPTIONS(.tolerance = 1e-5, .alpha = 0.5, .cutoff = 9, .order = 8,
                               .grid = {24, 24, 24});
        coulomb_system *resident = create_multipoles(&sites, &options);
        for (int step = 0; step < 2; step++) {
            sample_shake(&sites.base, 0.1);
            assert_ok(step_some(resident, &sites, EVERY_ARRAY,
                                COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK, &got));
            assert_true(got.base.totals.notes & COULOMB_NOTE_CHECKED);
            direct_multipoles(&sites, &options, &exact);
            assert_multipoles_agree(&sites, &got, &exact, options.tolerance);
        }
        coulomb_destroy(resident);
    }
}

TEST(lennard_jones_acts_beside_a_solver) {
    for (int k = 0; k < 2 * SOLVER_CASES; k++) {
        coulomb_options options = start_solver_case(&sites, k, 12, k % 3 ? HAS_WIDTHS : 0,
                                                    k % 2 ? POLARISES : EQUILIBRATES);
        sample_list(&sites.base, 0, 7, 0.5);
        multipoles_give_vdw(&sites, k % 4 == 0);
        options.vdw = k == 0 || k == 5 ? COULOMB_VDW_PME : COULOMB_VDW_POTENTIAL_SHIFT;
        options.vdw_cutoff = 4.5;
        options.tail_correction = k % SOLVER_CASES == 2 ? COULOMB_ON : COULOMB_OFF;
        if (k % 4 == 0)
            memset(sites.base.charges, 0, sizeof sites.base.charges);
        assert_multipoles_right(&sites, &options);
    }
}

/* Too large for dense algebra, so the inputs are made to fit a solution that is chosen first. */
TEST(a_thousand_sites_are_solved_on_a_mesh) {
    const coulomb_options *options = OPTIONS(.method = COULOMB_METHOD_PME, .tolerance = 1e-4);
    for (int k = 0; k < 2; k++) {
        start_solver_case(&sites, 0, 1000, k ? HAS_WIDTHS | HAS_DIPOLES : HAS_WIDTHS,
                          k ? POLARISES : EQUILIBRATES);
        kept = sites;
        kept.has &= HAS_ALL_SOURCES;
        memset(kept.polarizabilities, 0, sizeof kept.polarizabilities);
        direct_multipoles(&kept, options, &exact);
        for (int n = 0; n < 3000 && k; n++)
            sites.dipoles[n] -=
                sites.polarizabilities[n / 3] * exact.atoms.fields[n] / sites.base.coulomb_constant;
        for (int i = 0; i < 1000 && !k; i++) {
            sites.electronegativities[i] =
                2 - exact.base.potentials[i] - sites.hardnesses[i] * sites.base.charges[i];
            give_total(&sites, sites.total_charge + sites.base.charges[i]);
            sites.base.charges[i] = 0;
        }
        sites.outputs = COULOMB_OUTPUT_FIELDS;
        coulomb_system *resident = create_multipoles(&sites, options);
        assert_true(plan_of(resident).grid[0] > 0);
        assert_ok(step_multipoles(resident, &sites, &got));
        assert_arrays_agree(&sites, EVERY_ARRAY, &got, &exact, options->tolerance);
        coulomb_destroy(resident);
    }
}

static void glide(int step) {
    for (int n = 0; n < 3 * sites.base.atoms; n++)
        sites.base.positions[n] = kept.base.positions[n] + 0.15 * sin(0.04 * step + n * n);
}

TEST(a_smooth_trajectory_needs_fewer_iterations_than_a_jump) {
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        const coulomb_options options = start_solver_case(
            &sites, k / 2, k % 2 ? 27 : 60, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
        if (k % 2 == 0)
            give_total(&sites, 0);
        kept = sites;
        glide(0);
        coulomb_system *resident = create_multipoles(&sites, &options);
        uint64_t smooth = 0;
        for (int step = 0; step < 16; step++) {
            glide(step);
            assert_ok(step_multipoles(resident, &sites, &got));
            smooth += step < 8 ? 0 : got.base.totals.iterations;
        }
        glide(16);
        assert_step_right(resident, &sites, &options, ARRAY_BIT(ARRAY_POSITIONS));
        glide(90);
        const uint64_t cold =
            assert_step_right(resident, &sites, &options, EVERY_ARRAY)->base.totals.iterations;
        assert_true(cold > 0);
        assert_at_most((double)smooth / 8, 0.75 * (double)cold);
        coulomb_destroy(resident);
    }
}

TEST(the_geometry_may_jump) {
    for (int k = 0; k < 2 * SOLVER_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k, 9, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
        coulomb_system *resident = create_multipoles(&sites, &options);
        for (int step = 0; step < 3; step++) {
            multipoles_start(&kept, 9, sites.base.boundary);
            sample_scale(&kept.base, step == 1 ? 1.5 : 1);
            memcpy(sites.base.cell, kept.base.cell, sizeof kept.base.cell);
            memcpy(sites.base.positions, kept.base.positions, sizeof kept.base.positions);
            assert_step_right(resident, &sites, &options,
                              ARRAY_BIT(ARRAY_CELL) | ARRAY_BIT(ARRAY_POSITIONS));
        }
        coulomb_destroy(resident);
    }
}

static void assert_follows(coulomb_system *resident, const coulomb_options *options,
                           array_name name) {
    name_case("method %d, new %s", options->method, array_kinds[name].name);
    const multipole_outputs *answer = assert_step_right(resident, &sites, options, ARRAY_BIT(name));
    if (sites.has & EQUILIBRATES)
        assert_constraints_hold(answer);
}

TEST(each_input_of_equilibration_may_change_alone) {
    for (int k = 0; k < QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k, 20, HAS_WIDTHS | HAS_DIPOLES, EQUILIBRATES);
        give_groups(&sites, 3, 1);
        give_group_charges(&sites, 1);
        give_group_potentials(&sites);
        give_total(&sites, 0);
        give_field(&sites, 0);
        coulomb_system *resident = create_multipoles(&sites, &options);
        assert_follows(resident, &options, ARRAY_CELL);
        sites.electronegativities[1] += 0.1;
        assert_follows(resident, &options, ARRAY_ELECTRONEGATIVITIES);
        sites.hardnesses[2] *= 1000;
        assert_follows(resident, &options, ARRAY_HARDNESSES);
        give_groups(&sites, 3, 2);
        assert_follows(resident, &options, ARRAY_GROUPS);
        sites.base.charges[3] += 0.5;
        assert_follows(resident, &options, ARRAY_CHARGES);
        give_group_charges(&sites, 2);
        assert_follows(resident, &options, ARRAY_GROUP_CHARGES);
        give_total(&sites, NAN);
        assert_follows(resident, &options, ARRAY_TOTAL_CHARGE);
        give_group_potentials(&sites);
        assert_follows(resident, &options, ARRAY_GROUP_POTENTIALS);
        give_group_charges(&sites, 0);
        assert_follows(resident, &options, ARRAY_GROUP_CHARGES);
        give_total(&sites, 3);
        assert_follows(resident, &options, ARRAY_TOTAL_CHARGE);
        give_field(&sites, 2);
        assert_follows(resident, &options, ARRAY_EXTERNAL_FIELD);
        multipoles_give_widths(&sites, 1.5);
        assert_follows(resident, &options, ARRAY_WIDTHS);
        multipoles_give(&sites, HAS_DIPOLES);
        assert_follows(resident, &options, ARRAY_DIPOLES);
        give_groups(&sites, 3, 0);
        assert_follows(resident, &options, ARRAY_GROUPS);
        coulomb_destroy(resident);
    }
}

TEST(each_input_of_polarisation_may_change_alone) {
    for (int k = 0; k < QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k, 12, HAS_ALL_SOURCES, POLARISES);
        memset(sites.polarizabilities, 0, sizeof sites.polarizabilities);
        give_field(&sites, 0);
        coulomb_system *resident = create_multipoles(&sites, &options);
        give_solver(&sites, POLARISES);
        assert_follows(resident, &options, ARRAY_POLARIZABILITIES);
        assert_follows(resident, &options, ARRAY_CELL); /* nothing induced has become permanent */
        sites.polarizabilities[4] = 0;
        sites.polarizabilities[5] = 1e-9;
        assert_follows(resident, &options, ARRAY_POLARIZABILITIES);
        give_field(&sites, 20);
        assert_follows(resident, &options, ARRAY_EXTERNAL_FIELD);
        multipoles_give(&sites, HAS_DIPOLES);
        assert_follows(resident, &options, ARRAY_DIPOLES);
        sites.base.charges[3] += 0.5;
        assert_follows(resident, &options, ARRAY_CHARGES);
        multipoles_give(&sites, HAS_QUADRUPOLES);
        assert_follows(resident, &options, ARRAY_QUADRUPOLES);
        coulomb_destroy(resident);
    }
}

TEST(a_step_that_asks_only_for_forces_solves_too) {
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        const coulomb_options options =
            start_solver_case(&sites, k / 2, 14, 0, k % 2 ? POLARISES : EQUILIBRATES);
        const array_set arrays = ARRAY_BIT(ARRAY_POSITIONS) | ARRAY_BIT(ARRAY_FORCES);
        coulomb_system *resident = create_multipoles(&sites, &options);
        for (int step = 0; step < 3; step++) {
            sample_shake(&sites.base, 0.03);
            assert_ok(step_some(resident, &sites, arrays, 0, &got));
        }
        direct_multipoles(&sites, &options, &exact);
        assert_arrays_agree(&sites, arrays, &got, &exact, options.tolerance);
        coulomb_destroy(resident);
    }
}

TEST(the_same_requests_give_the_same_bits) {
    again = got; /* past the sample's atoms they hold what earlier tests have left */
    for (int k = 0; k < 2 * QUICK_CASES; k++) {
        for (int run = 0; run < 2; run++) {
            const coulomb_options options =
                start_solver_case(&sites, k / 2, 100, HAS_WIDTHS, k % 2 ? POLARISES : EQUILIBRATES);
            if (k % 2 == 0) {
                give_groups(&sites, 4, 1);
                give_group_charges(&sites, 2);
            }
            coulomb_system *resident = create_multipoles(&sites, &options);
            for (int step = 0; step < 4; step++) {
                sample_shake(&sites.base, 0.02);
                assert_ok(step_multipoles(resident, &sites, run ? &again : &got));
            }
            coulomb_destroy(resident);
        }
        assert_true(got.base.totals.iterations > 0);
        assert_memory_equal(&got, &again, sizeof got);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_charges_equilibrate_at_a_total_or_none),
        cmocka_unit_test(groups_keep_totals_or_potentials_beside_fixed_sources),
        cmocka_unit_test(many_small_groups_keep_their_totals),
        cmocka_unit_test(there_may_be_nothing_left_to_choose),
        cmocka_unit_test(the_given_charges_of_free_atoms_are_not_used),
        cmocka_unit_test(a_capacitor_charges_with_its_voltage),
        cmocka_unit_test(dipoles_are_induced_beside_any_sources),
        cmocka_unit_test(a_field_alone_polarises_either_way),
        cmocka_unit_test(the_solution_may_be_zero_before_and_after_it_is_not),
        cmocka_unit_test(a_common_electronegativity_costs_no_accuracy),
        cmocka_unit_test(any_units_will_do),
        cmocka_unit_test(the_solution_may_shrink_and_grow_by_any_factor),
        cmocka_unit_test(a_step_may_be_checked_and_the_parameters_fixed),
        cmocka_unit_test(lennard_jones_acts_beside_a_solver),
        cmocka_unit_test(a_thousand_sites_are_solved_on_a_mesh),
        cmocka_unit_test(a_smooth_trajectory_needs_fewer_iterations_than_a_jump),
        cmocka_unit_test(the_geometry_may_jump),
        cmocka_unit_test(each_input_of_equilibration_may_change_alone),
        cmocka_unit_test(each_input_of_polarisation_may_change_alone),
        cmocka_unit_test(a_step_that_asks_only_for_forces_solves_too),
        cmocka_unit_test(the_same_requests_give_the_same_bits),
    };
    return RUN_SUITE(tests);
}
