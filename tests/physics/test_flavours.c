/* Every flavour of pair, against its definition and against its own energy. */
#include "tests/support/compare.h"

#include <math.h>
#include <string.h>

static sample fluid, changed;
static outputs got, exact;

static const double skew[9] = {1, 0, 0, 0.2, 1.05, 0, -0.1, 0.15, 0.95};

static void make_fluid(int atoms) {
    sample_ions(&fluid, atoms);
    sample_give_vdw(&fluid);
    sample_deform(&fluid, skew);
    for (int i = 0; i + 3 < atoms;
         i += 4) { /* near and far, excluded, scaled, and with their own */
        const double scale = 0.5 * (i / 4 % 3);
        sample_list(&fluid, i, i + 1 + i / 4 % 3, scale / 1.2);
        fluid.vdw_scales[fluid.pair_count - 1] = scale;
        if (i % 5 == 0)
            memcpy(fluid.vdw_parameters[fluid.pair_count - 1], (double[]){0.4, 0.3},
                   2 * sizeof scale);
    }
}

static coulomb_options flavour(int32_t vdw, int32_t combination, double vdw_cutoff) {
    const bool switches = vdw >= COULOMB_VDW_FORCE_SWITCH && vdw <= COULOMB_VDW_CHARMM_SWITCH;
    return *OPTIONS(.method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 2, .vdw = vdw,
                    .combination = combination, .vdw_cutoff = vdw_cutoff,
                    .vdw_switch = switches ? 0.6 * vdw_cutoff : 0);
}

/* With nothing to tune, only rounding is left. */
static void assert_exact(coulomb_options options) {
    direct_answer(&fluid, &options, &exact);
    for (options.precision = COULOMB_PRECISION_MIXED; options.precision <= COULOMB_PRECISION_DOUBLE;
         options.precision++) {
        const coulomb_plan plan = evaluate(&fluid, &options, &got);
        assert_true(plan.tolerance == 0 && isnan(plan.measured_error));
        assert_agree(&fluid, &got, &exact,
                     plan.precision == COULOMB_PRECISION_MIXED ? 1e-5 : 1e-11);
    }
}

/* From a cell that is smaller than the cutoff to one that is far larger. */
static const int sizes[] = {5, 60, 1200};

TEST(cutoff_and_reaction_field_are_as_defined) {
    for (int s = 0; s < 3; s++) {
        sample_ions(&fluid, sizes[s] | 1);
        sample_bind_dipoles(&fluid, 0.5 * s);
        sample_list(&fluid, 0, 4, 0.3);
        sample_deform(&fluid, skew);
        assert_exact(*OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 2.6));
        assert_exact(*OPTIONS(.method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 2.6));
        assert_exact(
            *OPTIONS(.method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 1.1, .rf_epsilon = 15));
    }
}

TEST(every_form_and_rule_is_as_defined_with_either_cutoff_the_longer) {
    for (int s = 0; s < 3; s++) {
        make_fluid(sizes[s]);
        for (int32_t vdw = COULOMB_VDW_CUTOFF; vdw < COULOMB_VDW_PME; vdw++)
            for (int rule = 0; rule < 2; rule++)
                assert_exact(flavour(vdw, COULOMB_COMBINATION_LORENTZ_BERTHELOT + rule,
                                     (vdw + rule + s) % 2 ? 0.9 : 2.7));
    }
}

TEST(a_type_table_takes_the_place_of_a_rule) {
    make_fluid(200);
    sample_give_types(&fluid);
    for (int32_t vdw = COULOMB_VDW_CUTOFF; vdw < COULOMB_VDW_PME; vdw++)
        assert_exact(flavour(vdw, COULOMB_COMBINATION_AUTO, 1.2));
}

TEST(the_tail_correction_adds_to_energy_and_virial) {
    make_fluid(100);
    for (int32_t combination = COULOMB_COMBINATION_GEOMETRIC; combination >= 0; combination--) {
        if (combination == COULOMB_COMBINATION_AUTO)
            sample_give_types(&fluid);
        coulomb_options options = flavour(COULOMB_VDW_CUTOFF, combination, 0.8);
        evaluate(&fluid, &options, &got);
        const coulomb_result without = got.totals;
        options.tail_correction = COULOMB_ON;
        assert_exact(options);
        assert_true(without.energy_vdw_tail == 0 && got.totals.energy_vdw_tail < -0.01);
        assert_at_most(fabs(got.totals.energy - got.totals.energy_vdw_tail - without.energy), 1e-3);
    }
}

TEST(the_dispersion_mesh_keeps_the_tolerance) {
    for (int round = 0; round < 4; round++) {
        make_fluid(round == 3 ? 5 : 48);
        if (round == 2)
            sample_give_types(&fluid);
        coulomb_options options =
            *OPTIONS(.vdw = COULOMB_VDW_PME, .vdw_cutoff = 1.5 + 0.3 * round,
                     .combination = round == 1 ? COULOMB_COMBINATION_GEOMETRIC : 0,
                     .terms = round % 2 ? COULOMB_TERM_VDW : COULOMB_TERMS_ALL);
        if (round % 2)
            memset(fluid.charges, 0, sizeof fluid.charges);
        direct_answer(&fluid, &options, &exact);
        for (int digits = 3; digits <= 7; digits += 2) {
            options.tolerance = pow(10, -digits);
            const coulomb_plan plan = evaluate(&fluid, &options, &got);
            assert_true(plan.vdw_order > 0 && plan.vdw_measured_error < options.tolerance);
            assert_agree(&fluid, &got, &exact, options.tolerance);
        }
    }
}

static void make_argon(int atoms) {
    sample_ions(&fluid, atoms);
    sample_give_vdw(&fluid);
    memset(fluid.charges, 0, sizeof fluid.charges);
}

TEST(a_close_contact_at_first_does_not_loosen_the_dispersion_mesh) {
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_PME, .vdw_cutoff = 1.2);
    make_argon(60);
    changed = fluid;
    memcpy(changed.positions, fluid.positions + 3, 3 * sizeof(double));
    changed.positions[0] += 0.08;
    coulomb_system *resident = create(&changed, options);
    assert_ok(step_all(resident, &fluid, &got));
    direct_answer(&fluid, options, &exact);
    assert_agree(&fluid, &got, &exact, 1e-4);
    coulomb_destroy(resident);
}

TEST(the_dispersion_mesh_reaches_past_a_short_cutoff_in_a_gas) {
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_PME, .vdw_cutoff = 1);
    for (int atoms = 1; atoms < 50; atoms *= 7) {
        make_argon(atoms);
        sample_scale(&fluid, 12);
        if (atoms == 7)
            memcpy(fluid.positions, (double[]){1, 1, 1, 1, 1.4, 1}, 6 * sizeof(double));
        assert_true(evaluate(&fluid, options, &got).vdw_reach > 3);
        direct_answer(&fluid, options, &exact);
        assert_at_most(fabs(got.totals.energy / exact.totals.energy - 1), 3e-4);
        if (atoms > 1)
            assert_at_most(force_error(&fluid, &got, &exact), 1e-4);
    }
}

TEST(coulomb_waits_until_there_are_charges) {
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1.5);
    for (uint32_t check = 0; check <= COULOMB_STEP_CHECK; check += COULOMB_STEP_CHECK) {
        make_argon(60);
        coulomb_system *resident = create(&fluid, options);
        assert_true(plan_of(resident).cutoff == 0);
        fluid.charges[3] = 1;
        assert_ok(coulomb_evaluate(resident,
                                   STEP(.charges = fluid.charges, .forces = got.forces,
                                        .potentials = got.potentials,
                                        .flags = COULOMB_STEP_ENERGY | check),
                                   &got.totals));
        assert_true(got.totals.notes & COULOMB_NOTE_RECHOSEN);
        direct_answer(&fluid, options, &exact);
        assert_agree(&fluid, &got, &exact, 1e-4);
        coulomb_destroy(resident);
    }
}

TEST(a_droplet_across_the_faces_of_a_wide_cell_keeps_the_tolerance) {
    make_fluid(300);
    for (int k = 0; k < 3 * fluid.atoms; k++)
        fluid.positions[k] -= 3;
    for (int k = 0; k < 9; k++)
        fluid.cell[k] *= 300;
    const coulomb_options options = flavour(COULOMB_VDW_FORCE_SWITCH, 0, 2);
    evaluate(&fluid, &options, &got);
    direct_answer(&fluid, &options, &exact);
    assert_at_most(force_error(&fluid, &got, &exact), 1e-4);
}

TEST(an_argon_crystal_has_its_lattice_sums) {
    sample_cube(&fluid, 0);
    memcpy(fluid.cell,
           (double[]){0, M_SQRT1_2, M_SQRT1_2, M_SQRT1_2, 0, M_SQRT1_2, M_SQRT1_2, M_SQRT1_2, 0},
           sizeof fluid.cell);
    sample_add(&fluid, 0, 0, 0, 0);
    fluid.has_vdw = true;
    fluid.sigmas[0] = fluid.epsilons[0] = 1;
    evaluate(&fluid, OPTIONS(.tolerance = 1e-7, .vdw = COULOMB_VDW_PME, .vdw_cutoff = 6.05), &got);
    assert_at_most(fabs(got.totals.energy - 2 * (12.131880 - 14.453921)), 1e-5);
}

TEST(both_ways_to_ewalds_pairs_keep_the_tolerance) {
    make_fluid(150);
    coulomb_options options = *OPTIONS(.vdw = COULOMB_VDW_POTENTIAL_SHIFT, .vdw_cutoff = 1.8,
                                       .method = COULOMB_METHOD_PME);
    direct_answer(&fluid, &options, &exact);
    for (options.pair_kernel = COULOMB_PAIR_KERNEL_ANALYTICAL;
         options.pair_kernel <= COULOMB_PAIR_KERNEL_TABULATED; options.pair_kernel++)
        for (int digits = 2; digits <= 10; digits++) {
            options.tolerance = pow(10, -digits);
            options.cutoff = digits % 2 ? 1.5 : 3;
            assert_int_equal(evaluate(&fluid, &options, &got).pair_kernel, options.pair_kernel);
            assert_agree(&fluid, &got, &exact, fmax(options.tolerance, 1e-10));
        }
}

TEST(lennard_jones_is_a_term_of_its_own) {
    make_fluid(80);
    coulomb_options options = *OPTIONS(.tolerance = 1e-7, .method = COULOMB_METHOD_PME,
                                       .vdw = COULOMB_VDW_PME, .vdw_cutoff = 2);
    evaluate(&fluid, &options, &exact);
    const coulomb_result whole = exact.totals;
    const uint32_t parts[] = {COULOMB_TERM_MESH,
                              COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED,
                              COULOMB_TERM_VDW};
    static outputs sum;
    for (int part = 0; part < 3; part++) {
        options.terms = parts[part];
        evaluate(&fluid, &options, &got);
        add_outputs(&fluid, &got, &sum);
    }
    assert_agree(&fluid, &sum, &exact, 1e-7);
    assert_true(whole.energy_vdw_pairs != 0 && whole.energy_vdw_listed != 0 &&
                whole.energy_vdw_mesh != 0);
    assert_at_most(fabs(got.totals.energy - whole.energy_vdw_pairs - whole.energy_vdw_listed -
                        whole.energy_vdw_mesh),
                   1e-10);
}

/* Returns the precision that was chosen. */
static int32_t assert_right_at_the_cutoff(const coulomb_options *options) {
    const double cutoff = options->vdw ? options->vdw_cutoff : options->cutoff;
    coulomb_system *resident = create(&fluid, options);
    const int32_t precision = assert_right_across(cutoff, resident, &fluid, options);
    coulomb_destroy(resident);
    return precision;
}

TEST(a_force_that_jumps_at_its_cutoff_keeps_the_tolerance_there) {
    seed_random(1);
    sample_ions(&fluid, 200);
    coulomb_options options =
        *OPTIONS(.tolerance = 2e-5, .method = COULOMB_METHOD_CUTOFF, .cutoff = 2);
    assert_right_at_the_cutoff(&options);
    options.method = COULOMB_METHOD_REACTION_FIELD;
    assert_int_equal(assert_right_at_the_cutoff(&options), COULOMB_PRECISION_MIXED);
    options.rf_epsilon = 78;
    assert_right_at_the_cutoff(&options);
    options.tolerance = 1e-3;
    assert_int_equal(assert_right_at_the_cutoff(&options), COULOMB_PRECISION_MIXED);
}

TEST(lennard_jones_keeps_the_tolerance_at_its_cutoff) {
    sample_lattice(&fluid, 6);
    for (int n = 0; n < fluid.atoms; n++) {
        fluid.sigmas[n] = 0.6;
        fluid.epsilons[n] = 1;
    }
    fluid.has_vdw = true;
    seed_random(1);
    sample_shake(&fluid, 0.1);
    coulomb_options options = *OPTIONS(.tolerance = 2e-5, .terms = COULOMB_TERM_VDW,
                                       .vdw = COULOMB_VDW_POTENTIAL_SHIFT, .vdw_cutoff = 0.9);
    assert_right_at_the_cutoff(&options);
    options.vdw = COULOMB_VDW_FORCE_SWITCH;
    options.vdw_switch = 0.7;
    assert_int_equal(assert_right_at_the_cutoff(&options), COULOMB_PRECISION_MIXED);
}

TEST(pairs_in_a_thin_gas_keep_the_tolerance) {
    seed_random(1);
    sample_ions(&fluid, 200);
    sample_scale(&fluid, 1000);
    for (int i = 0; i < 3 * fluid.atoms; i += 6)
        for (int c = 0; c < 3; c++)
            fluid.positions[i + 3 + c] = fluid.positions[i + c] + uniform(1, 2);
    const coulomb_options *options =
        OPTIONS(.tolerance = 1e-5, .method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 10);
    direct_answer(&fluid, options, &exact);
    evaluate(&fluid, options, &got);
    assert_at_most(force_error(&fluid, &got, &exact), 1e-5);
}

static double energy_of(coulomb_system *resident, const sample *system) {
    assert_ok(step_all(resident, system, &got));
    assert_int_equal(got.totals.notes, 0);
    return got.totals.energy;
}

static void assert_derivatives(coulomb_options options) {
    const double h = 1e-6;
    options.precision = COULOMB_PRECISION_DOUBLE;
    coulomb_system *resident = create(&fluid, &options);
    assert_ok(step_all(resident, &fluid, &exact));
    for (int k = 0; k < 9; k++) {
        double by_move = 0, by_strain = 0;
        for (int sign = -1; sign <= 1; sign += 2) {
            double strain[9] = {[0] = 1, [4] = 1, [8] = 1};
            strain[k] += sign * h;
            changed = fluid;
            sample_deform(&changed, strain);
            by_strain -= sign * energy_of(resident, &changed) / (2 * h);
            changed = fluid;
            changed.positions[7 * k] += sign * h;
            by_move -= sign * energy_of(resident, &changed) / (2 * h);
        }
        assert_at_most(fabs(by_move - exact.forces[7 * k]), 1e-6 * (1 + fabs(by_move)));
        assert_at_most(fabs(by_strain - exact.totals.virial[k]), 1e-6 * (1 + fabs(by_strain)));
    }
    coulomb_destroy(resident);
}

TEST(forces_and_virial_are_derivatives_of_the_energy) {
    make_fluid(40);
    for (int32_t vdw = COULOMB_VDW_POTENTIAL_SHIFT; vdw <= COULOMB_VDW_PME; vdw++)
        for (int rule = 0; rule < 2; rule++) {
            coulomb_options options =
                flavour(vdw, COULOMB_COMBINATION_LORENTZ_BERTHELOT + rule, 1.3);
            options.rf_epsilon = rule ? 5 : INFINITY;
            assert_derivatives(options);
            options.method = rule ? COULOMB_METHOD_CUTOFF : COULOMB_METHOD_PME;
            options.rf_epsilon = 0;
            options.pair_kernel = rule ? 0 : 1 + vdw % 2;
            assert_derivatives(options);
        }
}

TEST(lennard_jones_needs_no_particular_units) {
    make_fluid(60);
    coulomb_options options =
        *OPTIONS(.tolerance = 1e-4, .vdw = COULOMB_VDW_PME, .vdw_cutoff = 1.5);
    direct_answer(&fluid, &options, &exact);
    const double length = 3e-10, energy = 1e-20;
    changed = fluid;
    sample_scale(&changed, length);
    changed.coulomb_constant = length * energy;
    options.vdw_cutoff *= length;
    for (int i = 0; i < fluid.atoms; i++) {
        changed.sigmas[i] *= length;
        changed.epsilons[i] *= energy;
        changed.vdw_parameters[i][0] *= length;
        changed.vdw_parameters[i][1] *= energy;
    }
    evaluate(&changed, &options, &got);
    for (int k = 0; k < 3 * fluid.atoms; k++)
        got.forces[k] *= length / energy;
    assert_at_most(force_error(&fluid, &got, &exact), 1e-4);
}

TEST(excluded_and_idle_sites_may_coincide) {
    make_fluid(40);
    memcpy(fluid.positions + 3, fluid.positions, 3 * sizeof(double)); /* excluded */
    fluid.charges[39] = fluid.epsilons[39] = 0;
    memcpy(fluid.positions + 3 * 39, fluid.positions + 3 * 38, 3 * sizeof(double));
    coulomb_options options = flavour(COULOMB_VDW_PME, 0, 1.5);
    options.tolerance = 1e-5;
    direct_answer(&fluid, &options, &exact);
    coulomb_system *resident = create(&fluid, &options);
    assert_ok(coulomb_evaluate(resident, STEP(.forces = got.forces), NULL));
    assert_at_most(force_error(&fluid, &got, &exact), 2e-5);
    assert_ok(step_all(resident, &fluid, &got));
    assert_agree(&fluid, &got, &exact, 2e-5);
    coulomb_destroy(resident);

    memset(fluid.epsilons, 0, sizeof fluid.epsilons);
    fluid.pair_count = 0;
    fluid.atoms = 1;
    evaluate(&fluid, &options, &got);
    assert_true(got.totals.energy_vdw_mesh == 0 && got.totals.energy_vdw_pairs == 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cutoff_and_reaction_field_are_as_defined),
        cmocka_unit_test(every_form_and_rule_is_as_defined_with_either_cutoff_the_longer),
        cmocka_unit_test(a_type_table_takes_the_place_of_a_rule),
        cmocka_unit_test(the_tail_correction_adds_to_energy_and_virial),
        cmocka_unit_test(the_dispersion_mesh_keeps_the_tolerance),
        cmocka_unit_test(a_close_contact_at_first_does_not_loosen_the_dispersion_mesh),
        cmocka_unit_test(the_dispersion_mesh_reaches_past_a_short_cutoff_in_a_gas),
        cmocka_unit_test(coulomb_waits_until_there_are_charges),
        cmocka_unit_test(a_droplet_across_the_faces_of_a_wide_cell_keeps_the_tolerance),
        cmocka_unit_test(an_argon_crystal_has_its_lattice_sums),
        cmocka_unit_test(both_ways_to_ewalds_pairs_keep_the_tolerance),
        cmocka_unit_test(lennard_jones_is_a_term_of_its_own),
        cmocka_unit_test(a_force_that_jumps_at_its_cutoff_keeps_the_tolerance_there),
        cmocka_unit_test(lennard_jones_keeps_the_tolerance_at_its_cutoff),
        cmocka_unit_test(pairs_in_a_thin_gas_keep_the_tolerance),
        cmocka_unit_test(forces_and_virial_are_derivatives_of_the_energy),
        cmocka_unit_test(lennard_jones_needs_no_particular_units),
        cmocka_unit_test(excluded_and_idle_sites_may_coincide),
    };
    return RUN_SUITE(tests);
}
