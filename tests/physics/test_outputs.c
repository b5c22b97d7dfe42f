/* Fields, their gradients, widths' derivatives, and each atom's energy and virial. */
#include "tests/support/compare_multipoles.h"
#include "tests/support/settings.h"

#include <math.h>
#include <string.h>

static multipole_sample sites;
static multipole_outputs got, again, exact;

enum {
    SHARES = COULOMB_OUTPUT_ATOM_ENERGIES | COULOMB_OUTPUT_ATOM_VIRIALS,
    PAIR_OUTPUTS = COULOMB_OUTPUT_FIELDS | SHARES, /* which every method gives */
};

static void start(int atoms, int32_t boundary, unsigned sources) {
    multipoles_start(&sites, atoms, boundary);
    multipoles_give(&sites, sources);
    multipoles_list_pairs(&sites);
}

static coulomb_options with_vdw(coulomb_options options, int32_t vdw, double cutoff) {
    options.vdw = vdw;
    options.vdw_cutoff = cutoff;
    if (vdw >= COULOMB_VDW_FORCE_SWITCH && vdw <= COULOMB_VDW_CHARMM_SWITCH)
        options.vdw_switch = 0.6 * cutoff;
    return options;
}

/* Differentiation by ik gives none of these outputs. */
static void start_setting(setting *chosen, int atoms) {
    start(atoms, chosen->boundary, 0);
    if (!is_long_ranged(chosen) || chosen->options.method == COULOMB_METHOD_ESP)
        sites.outputs = PAIR_OUTPUTS;
    chosen->options.cutoff *= SITE_SPACING;
    chosen->options.differentiation = COULOMB_DIFFERENTIATION_AUTO;
}

TEST(point_charges_have_them_with_every_method_and_boundary) {
    setting chosen;
    FOR_EACH_SETTING(chosen) {
        start_setting(&chosen, 25);
        sites.base.charges[3] = sites.base.charges[10] = 0; /* these have fields too */
        sites.array_type = chosen_index % 3 ? COULOMB_FLOAT64 : COULOMB_FLOAT32;
        assert_multipoles_right(&sites, &chosen.options);
    }
}

TEST(lennard_jones_goes_half_to_each_atom) {
    setting chosen;
    FOR_EACH_SETTING(chosen) {
        start_setting(&chosen, 20);
        multipoles_give_vdw(&sites, chosen_index % 3 == 0);
        const coulomb_options options = with_vdw(
            chosen.options, COULOMB_VDW_CUTOFF + chosen_index % 5, chosen_index % 4 < 2 ? 3.1 : 7);
        assert_multipoles_right(&sites, &options);
    }
}

static void add_values(double *sum, const double *part, int count) {
    for (int k = 0; k < count; k++)
        sum[k] += part[k];
}

/* Small cells bring a listed pair's farther images inside the cutoff. */
TEST(complementary_terms_add_up_to_the_whole) {
    static const uint32_t splits[][4] = {
        {COULOMB_TERM_MESH | COULOMB_TERM_SELF,
         COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED | COULOMB_TERM_VDW},
        {COULOMB_TERM_MESH | COULOMB_TERM_VDW, COULOMB_TERM_SELF, COULOMB_TERM_PAIRS,
         COULOMB_TERM_LISTED}};
    static const unsigned sources[] = {0, HAS_DIPOLES, HAS_ALL_SOURCES};
    for (int index = 0; index < 6; index++) {
        name_case("case %d", index);
        seed_random(500 + index);
        start(20, index == 4 ? COULOMB_BOUNDARY_SLAB_C : COULOMB_BOUNDARY_PERIODIC,
              sources[index % 3]);
        multipoles_give_vdw(&sites, false);
        coulomb_options options = with_vdw(*OPTIONS(.tolerance = 1e-5, .cutoff = 8, .alpha = 0.55),
                                           COULOMB_VDW_CUTOFF, 4);
        const int atoms = sites.base.atoms;
        static double forces_alone[3 * MOST_ATOMS];
        memset(forces_alone, 0, sizeof forces_alone);
        memset(&got, 0, sizeof got);
        for (int part = 0; part < 4 && (options.terms = splits[index % 2][part]); part++) {
            coulomb_system *resident = create_multipoles(&sites, &options);
            assert_ok(step_some(resident, &sites, ARRAY_BIT(ARRAY_FORCES), 0, &again));
            add_values(forces_alone, again.base.forces, 3 * atoms);
            assert_ok(step_multipoles(resident, &sites, &again));
            coulomb_destroy(resident);
            add_values(got.base.forces, again.base.forces, 3 * atoms);
            add_values(got.base.potentials, again.base.potentials, atoms);
            add_values(got.atoms.fields, again.atoms.fields, 3 * atoms);
            add_values(got.atoms.energies, again.atoms.energies, atoms);
            add_values(got.atoms.virials, again.atoms.virials, 9 * atoms);
            add_values(got.field_gradients, again.field_gradients, 9 * atoms);
            add_values(got.width_derivatives, again.width_derivatives, atoms);
            add_values(got.base.totals.virial, again.base.totals.virial, 9);
            got.base.totals.energy_mesh = got.base.totals.energy += again.base.totals.energy;
        }
        options.terms = COULOMB_TERMS_ALL;
        direct_multipoles(&sites, &options, &exact);
        assert_multipoles_agree(&sites, &got, &exact, options.tolerance);
        memcpy(got.base.forces, forces_alone, sizeof forces_alone);
        assert_arrays_agree(&sites, ARRAY_BIT(ARRAY_FORCES), &got, &exact, options.tolerance);
    }
}

TEST(a_split_that_the_planner_chooses_suits_the_moments) {
    seed_random(510);
    start(40, COULOMB_BOUNDARY_PERIODIC, HAS_DIPOLES);
    sites.outputs = COULOMB_OUTPUT_FIELDS;
    coulomb_options options =
        *OPTIONS(.tolerance = 1e-4, .cutoff = 6, .terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF);
    coulomb_system *far = create_multipoles(&sites, &options);
    options.alpha = plan_of(far).alpha;
    options.terms = COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED;
    coulomb_system *near = create_multipoles(&sites, &options);
    assert_ok(step_multipoles(far, &sites, &got));
    assert_ok(step_multipoles(near, &sites, &again));
    coulomb_destroy(far);
    coulomb_destroy(near);
    add_values(got.base.forces, again.base.forces, 3 * sites.base.atoms);
    add_values(got.atoms.fields, again.atoms.fields, 3 * sites.base.atoms);
    direct_multipoles(&sites, OPTIONS(.tolerance = 1e-4), &exact);
    assert_arrays_agree(&sites, ARRAY_BIT(ARRAY_FORCES) | ARRAY_BIT(ARRAY_FIELDS), &got, &exact,
                        options.tolerance);
}

/* The steps without them take other stages, which must leave all that the next step needs. */
TEST(steps_with_and_without_them_may_alternate) {
    setting chosen;
    FOR_EACH_SETTING(chosen) {
        start_setting(&chosen, 25);
        sites.outputs = PAIR_OUTPUTS;
        multipoles_give_vdw(&sites, false);
        const coulomb_options options = with_vdw(chosen.options, COULOMB_VDW_POTENTIAL_SHIFT, 4);
        coulomb_system *resident = create_multipoles(&sites, &options);
        for (int round = 0; round < 2; round++) {
            const array_set usual = ARRAY_RANGE(ARRAY_POSITIONS, ARRAY_POTENTIALS);
            sample_shake(&sites.base, round ? 0.001 : 0.3);
            for (int i = 0; i < sites.base.atoms; i++)
                sites.base.charges[i] *= uniform(0.98, 1.02);
            assert_ok(step_some(resident, &sites, usual, COULOMB_STEP_ENERGY, &got));
            const multipole_outputs *full = assert_step_right(resident, &sites, &options, 0);
            assert_arrays_agree(&sites, usual, &got, full, options.tolerance);
            const coulomb_result *plain = &got.base.totals, *totals = &full->base.totals;
            assert_at_most(relative_error(&plain->energy, &totals->energy, 1, 1),
                           3 * options.tolerance);
            assert_at_most(relative_error(plain->virial, totals->virial, 9, 1),
                           30 * options.tolerance);
        }
        coulomb_destroy(resident);
    }
}

TEST(wires_have_them_too) {
    static const int32_t methods[] = {COULOMB_METHOD_AUTO, COULOMB_METHOD_EWALD, COULOMB_METHOD_PME,
                                      COULOMB_METHOD_ESP};
    for (int k = 0; k < 8; k++) {
        name_case("case %d", k);
        start(16, COULOMB_BOUNDARY_OPEN - (1 << k % 3), 0);
        sites.outputs = k % 4 == 3 ? PAIR_OUTPUTS : sites.outputs;
        coulomb_options options = *OPTIONS(.method = methods[k % 4], .tolerance = 1e-4);
        if (k >= 4) {
            multipoles_give_vdw(&sites, false);
            options = with_vdw(options, COULOMB_VDW_POTENTIAL_SHIFT, 6);
        }
        assert_multipoles_right(&sites, &options);
    }
}

TEST(the_reaction_field_has_them_at_any_permittivity) {
    for (int k = 0; k < 4; k++) {
        name_case("case %d", k);
        start(k < 2 ? 5 : 300, COULOMB_BOUNDARY_PERIODIC, 0);
        sites.outputs = PAIR_OUTPUTS;
        assert_multipoles_right(&sites,
                                OPTIONS(.method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 5.5,
                                        .rf_epsilon = k % 2 ? 15 : 1, .tolerance = 1e-9));
    }
}

/* Each form under each rule and with a type table; all but LJ-PME also with the tail. */
static void every_flavour(void (*check)(coulomb_options *options)) {
    for (int32_t vdw = COULOMB_VDW_CUTOFF; vdw <= COULOMB_VDW_PME; vdw++)
        for (int32_t rule = 0; rule <= COULOMB_COMBINATION_GEOMETRIC; rule++) {
            name_case("%s, rule %d", coulomb_value_name("vdw", vdw), rule);
            seed_random((unsigned)(10 * vdw + rule));
            start(vdw == COULOMB_VDW_PME ? 18 : 30, COULOMB_BOUNDARY_PERIODIC, 0);
            multipoles_give_vdw(&sites, rule == COULOMB_COMBINATION_AUTO);
            coulomb_options options =
                with_vdw(*OPTIONS(.tolerance = (vdw + rule) % 2 ? 1e-4 : 1e-6, .combination = rule),
                         vdw, rule == 1 ? 7.5 : 3.4);
            if (vdw != COULOMB_VDW_PME && rule != vdw % 3)
                options.tail_correction = COULOMB_ON;
            check(&options);
        }
}

static void beside_charges(coulomb_options *options) {
    assert_multipoles_right(&sites, options);
}

TEST(every_flavour_of_lennard_jones_has_its_shares) {
    every_flavour(beside_charges);
}

static void beside_multipoles(coulomb_options *options) {
    multipoles_give(&sites, 1 + (unsigned)(options->vdw + 3 * options->combination) % 7);
    assert_multipoles_right(&sites, options);
}

TEST(every_flavour_of_lennard_jones_goes_with_multipoles) {
    every_flavour(beside_multipoles);
}

/* Without charges nothing has a floor, and nothing hides an error in the shares. */
static void without_charges(coulomb_options *options) {
    double charges[30];
    memcpy(charges, sites.base.charges, sizeof charges);
    memset(sites.base.charges, 0, sizeof charges);
    coulomb_system *resident = create_multipoles(&sites, options);
    assert_step_right(resident, &sites, options, EVERY_ARRAY);
    memcpy(sites.base.charges, charges, sizeof charges);
    assert_step_right(resident, &sites, options, ARRAY_BIT(ARRAY_CHARGES));
    coulomb_destroy(resident);
}

TEST(lennard_jones_has_its_shares_before_there_are_charges) {
    every_flavour(without_charges);
}

static void as_only_term(coulomb_options *options) {
    options->terms = COULOMB_TERM_VDW;
    sites.outputs = SHARES;
    assert_multipoles_right(&sites, options);
}

TEST(lennard_jones_has_its_shares_as_the_only_term) {
    every_flavour(as_only_term);
}

TEST(the_shares_follow_new_parameters) {
    const coulomb_options options = with_vdw(
        *OPTIONS(.tolerance = 1e-5, .tail_correction = COULOMB_ON), COULOMB_VDW_FORCE_SWITCH, 5);
    start(40, COULOMB_BOUNDARY_PERIODIC, 0);
    multipoles_give_vdw(&sites, false);
    coulomb_system *resident = create_multipoles(&sites, &options);
    assert_step_right(resident, &sites, &options, EVERY_ARRAY);
    sites.base.epsilons[0] = 0;
    sites.base.epsilons[2] = sites.base.vdw_scales[0] = sites.base.scales[0] = 0.7;
    assert_ok(coulomb_set_parameters(resident, PARAMETERS(.epsilons = sites.base.epsilons,
                                                          .vdw_scales = sites.base.vdw_scales,
                                                          .coulomb_scales = sites.base.scales)));
    assert_step_right(resident, &sites, &options, 0);
    coulomb_destroy(resident);
}

TEST(a_thousand_atoms_keep_them_while_they_move) {
    const coulomb_options options = with_vdw(
        *OPTIONS(.method = COULOMB_METHOD_ESP, .tolerance = 1e-4), COULOMB_VDW_POTENTIAL_SWITCH, 6);
    start(1000, COULOMB_BOUNDARY_PERIODIC, 0);
    multipoles_give_vdw(&sites, true);
    sites.outputs = PAIR_OUTPUTS;
    coulomb_system *resident = create_multipoles(&sites, &options);
    assert_true(plan_of(resident).grid[0] > 0);
    for (int step = 0; step < 5; step++) {
        sample_shake(&sites.base, 0.04);
        assert_ok(step_some(resident, &sites, ARRAY_BIT(ARRAY_POSITIONS), 0, &got));
    }
    assert_step_right(resident, &sites, &options, 0);
    coulomb_destroy(resident);
}

/* Its fields and their gradients vanish, and each ion has Madelung's energy. */
TEST(rock_salt_has_equal_shares) {
    multipoles_start(&sites, 1, COULOMB_BOUNDARY_PERIODIC);
    sample_cube(&sites.base, 4);
    for (int i = 0; i < 64; i++) {
        const int x = i / 16, y = i / 4 % 4, z = i % 4;
        sample_add(&sites.base, x, y, z, (x + y + z) % 2 ? -1 : 1);
    }
    multipoles_give(&sites, 0);
    for (int32_t method = COULOMB_METHOD_AUTO; method <= COULOMB_METHOD_EWALD; method++) {
        const multipole_outputs *answer =
            assert_multipoles_right(&sites, OPTIONS(.method = method, .tolerance = 1e-6));
        for (int i = 0; i < 64; i++)
            assert_at_most(fabs(answer->atoms.energies[i] + 1.747564594633182 / 2), 1e-5);
    }
}

/* What evaporates is parked beside the rest, which must not show in any output. */
TEST(strays_have_them_too) {
    static const int32_t boundaries[] = {COULOMB_BOUNDARY_OPEN, COULOMB_BOUNDARY_SLAB_C};
    for (int k = 0; k < 4; k++) {
        name_case("case %d", k);
        multipoles_start(&sites, 24, boundaries[k % 2]);
        multipoles_give(&sites, k < 2 ? 0 : HAS_ALL_SOURCES);
        sample_shift(&sites.base, 5, 2, 12);
        sample_shift(&sites.base, 6, 2, 12);
        assert_multipoles_right(&sites, OPTIONS(.method = COULOMB_METHOD_PME, .tolerance = 1e-4));
    }
}

TEST(a_system_may_have_any_one_output) {
    for (int k = 0; k < 20; k++) {
        name_case("case %d", k);
        const uint32_t output = 1U << k % 5;
        start(20, k < 15 ? COULOMB_BOUNDARY_PERIODIC : COULOMB_BOUNDARY_OPEN,
              (k / 5 == 2 ? HAS_QUADRUPOLES : 0) |
                  (output == COULOMB_OUTPUT_WIDTH_DERIVATIVES ? HAS_WIDTHS : 0));
        sites.outputs = output;
        assert_multipoles_right(&sites, OPTIONS(.method = k < 5 || k >= 15 ? 0 : COULOMB_METHOD_PME,
                                                .tolerance = 1e-4));
    }
}

TEST(what_a_step_asks_for_changes_no_result) {
    static const int32_t methods[] = {COULOMB_METHOD_PME, COULOMB_METHOD_EWALD,
                                      COULOMB_METHOD_DIRECT};
    for (int k = 0; k < 6; k++) {
        start(40, k % 3 == 2 ? COULOMB_BOUNDARY_OPEN : COULOMB_BOUNDARY_PERIODIC,
              k < 3 ? HAS_WIDTHS : HAS_ALL_SOURCES);
        multipoles_give_vdw(&sites, false);
        const coulomb_options options = with_vdw(
            *OPTIONS(.method = methods[k % 3], .tolerance = 1e-3), COULOMB_VDW_CUTOFF, 4.5);
        coulomb_system *resident = create_multipoles(&sites, &options);
        const double rounding =
            plan_of(resident).precision == COULOMB_PRECISION_MIXED ? 3e-6 : 1e-11;
        assert_ok(step_multipoles(resident, &sites, &again));
        for (array_name name = ARRAY_FORCES; name <= ARRAY_ATOM_VIRIALS; name++) {
            if (!array_kinds[name].is_output || array_kinds[name].row != PER_ATOM)
                continue;
            name_case("case %d, only %s", k, array_kinds[name].name);
            const array_set asked = ARRAY_BIT(ARRAY_FORCES) | ARRAY_BIT(name);
            const array_set brought = name % 2 ? ARRAY_BIT(ARRAY_POSITIONS) : 0;
            assert_ok(step_some(resident, &sites, asked | brought, 0, &got));
            assert_at_most(output_error(&sites, ARRAY_FORCES, &got, &again), rounding);
            assert_at_most(output_error(&sites, name, &got, &again), rounding);
            assert_true(got.base.totals.energy == 0);
        }
        assert_ok(step_some(resident, &sites, 0, COULOMB_STEP_ENERGY, &got));
        assert_at_most(fabs(got.base.totals.energy / again.base.totals.energy - 1), 10 * rounding);
        coulomb_destroy(resident);
    }
}

/* Turning all of an open system costs nothing. */
TEST(the_torques_balance_the_forces) {
    start(30, COULOMB_BOUNDARY_OPEN, HAS_ALL_SOURCES);
    const multipole_outputs *answer = assert_multipoles_right(&sites, OPTIONS(.tolerance = 1e-9));
    double turning[9] = {0}, scale = 0;
    for (int i = 0; i < sites.base.atoms; i++)
        for (int k = 0; k < 9; k++) {
            const int a = k / 3, b = k % 3;
            const double of_dipole = sites.dipoles[3 * i + a] * answer->atoms.fields[3 * i + b];
            turning[k] +=
                sites.base.positions[3 * i + a] * answer->base.forces[3 * i + b] + of_dipole;
            for (int c = 0; c < 3; c++)
                turning[k] += 2 * sites.quadrupoles[9 * i + 3 * a + c] *
                              answer->field_gradients[9 * i + 3 * c + b];
            scale += fabs(of_dipole);
        }
    for (int a = 0; a < 3; a++)
        assert_at_most(fabs(turning[3 * a + (a + 1) % 3] - turning[3 * ((a + 1) % 3) + a]),
                       1e-8 * scale);
}

TEST(a_checked_step_gives_them_too) {
    const coulomb_options *options = OPTIONS(.method = COULOMB_METHOD_PME, .tolerance = 1e-5);
    start(50, COULOMB_BOUNDARY_PERIODIC, HAS_ALL_SOURCES);
    coulomb_system *resident = create_multipoles(&sites, options);
    sample_shake(&sites.base, 0.1);
    assert_ok(
        step_some(resident, &sites, EVERY_ARRAY, COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK, &got));
    direct_multipoles(&sites, options, &exact);
    assert_multipoles_agree(&sites, &got, &exact, options->tolerance);
    assert_true(got.base.totals.notes & COULOMB_NOTE_CHECKED);
    const double error = output_error(&sites, ARRAY_FORCES, &got, &exact);
    assert_at_most(fabs(log(plan_of(resident).measured_error / error)), log(3));
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(point_charges_have_them_with_every_method_and_boundary),
        cmocka_unit_test(lennard_jones_goes_half_to_each_atom),
        cmocka_unit_test(complementary_terms_add_up_to_the_whole),
        cmocka_unit_test(a_split_that_the_planner_chooses_suits_the_moments),
        cmocka_unit_test(steps_with_and_without_them_may_alternate),
        cmocka_unit_test(wires_have_them_too),
        cmocka_unit_test(the_reaction_field_has_them_at_any_permittivity),
        cmocka_unit_test(every_flavour_of_lennard_jones_has_its_shares),
        cmocka_unit_test(every_flavour_of_lennard_jones_goes_with_multipoles),
        cmocka_unit_test(lennard_jones_has_its_shares_before_there_are_charges),
        cmocka_unit_test(lennard_jones_has_its_shares_as_the_only_term),
        cmocka_unit_test(the_shares_follow_new_parameters),
        cmocka_unit_test(a_thousand_atoms_keep_them_while_they_move),
        cmocka_unit_test(rock_salt_has_equal_shares),
        cmocka_unit_test(strays_have_them_too),
        cmocka_unit_test(a_system_may_have_any_one_output),
        cmocka_unit_test(what_a_step_asks_for_changes_no_result),
        cmocka_unit_test(the_torques_balance_the_forces),
        cmocka_unit_test(a_checked_step_gives_them_too),
    };
    return RUN_SUITE(tests);
}
