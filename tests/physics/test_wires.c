/* Systems that are periodic along one vector, against the direct sum over their images. */
#include "tests/support/compare.h"
#include "tests/support/direct_wire.h"

#include <math.h>
#include <string.h>

static const int32_t wires[] = {COULOMB_BOUNDARY_WIRE_A, COULOMB_BOUNDARY_WIRE_B,
                                COULOMB_BOUNDARY_WIRE_C};
static const int32_t methods[] = {COULOMB_METHOD_ESP,    COULOMB_METHOD_PME,
                                  COULOMB_METHOD_P3M,    COULOMB_METHOD_EWALD,
                                  COULOMB_METHOD_CUTOFF, COULOMB_METHOD_REACTION_FIELD};

enum { WIRE = COULOMB_BOUNDARY_WIRE_C, LONG_RANGED = 4, METHODS = 6 };

static sample ions, changed;
static outputs got, exact;

static void make_ions(unsigned seed, int atoms, int32_t boundary) {
    seed_random(seed);
    sample_ions(&ions, atoms);
    ions.boundary = boundary;
}

static coulomb_options options_for(int m, double tolerance) {
    name_case("%s, boundary %d, %d atoms, tolerance %g", coulomb_value_name("method", methods[m]),
              ions.boundary, ions.atoms, tolerance);
    return *OPTIONS(.tolerance = tolerance, .method = methods[m],
                    .cutoff = m < LONG_RANGED ? 0 : 3.3);
}

static void find_exact(const sample *system, const coulomb_options *options, outputs *out) {
    static outputs vdw;
    if (options->method == COULOMB_METHOD_CUTOFF ||
        options->method == COULOMB_METHOD_REACTION_FIELD) {
        direct_answer(system, options, out);
        return;
    }
    coulomb_options vdw_alone = *options;
    vdw_alone.terms = COULOMB_TERM_VDW;
    direct_answer(system, &vdw_alone, &vdw);
    direct_wire_sum(system, out);
    add_outputs(system, &vdw, out);
}

static void assert_got_right(const coulomb_options *options) {
    find_exact(&ions, options, &exact);
    assert_agree(&ions, &got, &exact, options->tolerance);
}

static void assert_wire_right(const coulomb_options *options) {
    evaluate(&ions, options, &got);
    assert_got_right(options);
}

static void assert_each_sum_right(double tolerance) {
    for (int m = 0; m < LONG_RANGED; m++) {
        const coulomb_options options = options_for(m, tolerance);
        assert_wire_right(&options);
    }
}

static void make_chain(int pairs, double spacing) {
    sample_cube(&ions, 2 * pairs * spacing);
    ions.cell[0] = ions.cell[4] = spacing;
    ions.boundary = WIRE;
    for (int i = 0; i < 2 * pairs; i++)
        sample_add(&ions, 0.3, -7, i * spacing, i % 2 ? -1 : 1);
}

TEST(an_alternating_chain_has_its_madelung_energy) {
    const double spacing = 2.8, k = COULOMB_CONSTANT_EV_ANGSTROM;
    for (int pairs = 1; pairs <= 9; pairs *= 3) {
        const double energy = -2 * M_LN2 * k / spacing * pairs;
        name_case("%d pairs", pairs);
        make_chain(pairs, spacing);
        ions.coulomb_constant = k;
        direct_wire_sum(&ions, &exact);
        assert_at_most(fabs(exact.totals.energy / energy - 1), 1e-12);
        evaluate(&ions, OPTIONS(.tolerance = 1e-9), &got);
        assert_at_most(fabs(got.totals.energy / energy - 1), 3e-9);
        assert_at_most(fabs(got.totals.virial[8] / energy - 1), 3e-8);
        assert_agree(&ions, &got, &exact, 1e-9);
    }
}

/* The images of each at the other add up to 2 (2 ln 2 - 1) / L, beside the nearest one's 2 / L. */
TEST(a_net_charge_follows_the_convention) {
    make_chain(1, 1.5);
    ions.charges[1] = 1;
    evaluate(&ions, OPTIONS(.tolerance = 1e-8), &got);
    assert_at_most(fabs(got.totals.energy / (4 * M_LN2 / 3) - 1), 3e-8);
    assert_each_sum_right(1e-5);
}

TEST(each_method_is_right_with_listed_pairs_and_lennard_jones) {
    for (int c = 0; c < 2 * METHODS; c++) {
        make_ions((unsigned)c, 25, wires[c % 3]);
        sample_skew(&ions);
        for (int i = 0; i < 12; i += 2)
            sample_list(&ions, i, i + 1, i % 4 ? 0 : 0.5);
        sample_shift(&ions, 0, c % 3, 3);
        coulomb_options options = options_for(c / 2, c % 2 ? 1e-6 : 1e-4);
        if (c % 2 == 0) {
            sample_give_vdw(&ions);
            options.vdw = COULOMB_VDW_POTENTIAL_SHIFT;
            options.vdw_cutoff = uniform(1, 8);
        }
        assert_wire_right(&options);
    }
    name_case("ik");
    assert_wire_right(OPTIONS(.tolerance = 1e-4, .differentiation = COULOMB_DIFFERENTIATION_IK));
}

TEST(random_wires_keep_random_tolerances) {
    for (unsigned seed = 0; seed < 18; seed++) {
        seed_random(seed);
        make_ions(seed, 2 * (int)exp(uniform(0, 3.4)), wires[seed % 3]);
        if (seed % 2)
            sample_bind_dipoles(&ions, 0.5);
        if (seed % 4 < 2)
            ions.charges[0] += uniform(-3, 3);
        double tilt[9];
        for (int k = 0; k < 9; k++)
            tilt[k] = k % 4 ? uniform(-0.3, 0.3) : copysign(uniform(0.8, 1.6), uniform(-1, 1));
        sample_deform(&ions, tilt);
        sample_scale(&ions, exp(uniform(-3, 3)));
        name_case("seed %u", seed);
        assert_wire_right(OPTIONS(.tolerance = pow(10, uniform(-9, -2.5))));
    }
}

TEST(a_wire_may_be_polar_or_wholly_charged) {
    make_ions(1, 20, WIRE);
    for (int i = 0; i < ions.atoms; i++)
        ions.positions[3 * i] += 2 * ions.charges[i];
    assert_each_sum_right(1e-4);
    for (int i = 0; i < ions.atoms; i++)
        ions.charges[i] = 1;
    assert_each_sum_right(1e-4);
    assert_wire_right(OPTIONS(.tolerance = 1e-9));
}

TEST(a_wire_may_be_a_line_a_ribbon_or_wider_than_its_period) {
    const double scales[][3] = {{1e-30, 1e-30, 30}, {3, 1e-30, 3}, {4, 4, 0.4}, {0.5, 0.5, 100}};
    for (int shape = 0; shape < 4; shape++) {
        const double *by = scales[shape];
        make_ions(2, 15, WIRE);
        sample_deform(&ions, (double[9]){[0] = by[0], [4] = by[1], [8] = by[2]});
        ions.cell[0] = fmax(ions.cell[0], 5); /* for the floors */
        ions.cell[4] = fmax(ions.cell[4], 5);
        name_case("shape %d", shape);
        assert_wire_right(OPTIONS(.tolerance = 1e-4));
        assert_wire_right(OPTIONS(.tolerance = 1e-7, .method = COULOMB_METHOD_ESP));
    }
}

TEST(a_very_long_wire_is_a_short_one_repeated) {
    enum { PAIRS = 3, COPIES = MOST_ATOMS / (2 * PAIRS) };
    seed_random(10);
    make_chain(PAIRS, 1);
    sample_shake(&ions, 0.2);
    direct_wire_sum(&ions, &exact);
    for (int i = 0; i < 2 * PAIRS * (COPIES - 1); i++) {
        const double *at = ions.positions + 3 * i;
        sample_add(&ions, at[0], at[1], at[2] + ions.cell[8], ions.charges[i]);
        memcpy(exact.forces + 3 * (i + 2 * PAIRS), exact.forces + 3 * i, 3 * sizeof(double));
        exact.potentials[i + 2 * PAIRS] = exact.potentials[i];
    }
    ions.cell[8] *= COPIES;
    exact.totals.energy *= COPIES;
    for (int k = 0; k < 9; k++)
        exact.totals.virial[k] *= COPIES;
    evaluate(&ions, OPTIONS(.tolerance = 1e-8), &got);
    assert_agree(&ions, &got, &exact, 1e-8);
}

TEST(one_atom_has_no_energy_and_no_atoms_give_zeros) {
    sample_cube(&ions, 3);
    sample_add(&ions, 1, 2, -40, 1.5);
    ions.boundary = WIRE;
    assert_each_sum_right(1e-4);
    assert_wire_right(OPTIONS(.tolerance = 1e-9));
    assert_true(exact.totals.energy == 0);
    ions.atoms = 0;
    evaluate(&ions, NULL, &got);
    assert_true(got.totals.energy == 0 && got.totals.virial[8] == 0);
}

TEST(nothing_depends_on_the_ignored_vectors) {
    const double vectors[][6] = {{0}, {0, 0, 1, 0, 0, 1}, {-7, 1e30, -3, 0.01, 0, 0}};
    make_ions(3, 7, WIRE);
    evaluate(&ions, NULL, &exact);
    coulomb_system *resident = create(&ions, NULL);
    changed = ions;
    for (int v = 0; v < 3; v++) {
        name_case("vectors %d", v);
        memcpy(changed.cell, vectors[v], sizeof vectors[v]);
        evaluate(&changed, NULL, &got);
        assert_agree(&ions, &got, &exact, 0);
        assert_ok(step_all(resident, &changed, &got));
        assert_int_equal(got.totals.notes, 0);
        assert_agree(&ions, &got, &exact, 0);
    }
    coulomb_destroy(resident);
}

TEST(a_wire_follows_its_cell_as_that_stretches_and_tilts) {
    const double strains[] = {1e-4, -0.004, 0.2};
    for (int m = 0; m < METHODS; m++) {
        make_ions(4, 15, wires[m % 3]);
        const coulomb_options options = options_for(m, 1e-5);
        coulomb_system *resident = create(&ions, &options);
        for (int s = 0; s < 3; s++) {
            const double e = strains[s];
            sample_deform(&ions, (double[]){1 + e, 0, e, e / 2, 1 + e, 0, -e, e / 3, 1 - e / 2});
            assert_ok(step_all(resident, &ions, &got));
            assert_true(s > 0 || !(got.totals.notes & COULOMB_NOTE_RECHOSEN));
            assert_got_right(&options);
        }
        coulomb_destroy(resident);
    }
}

TEST(a_wire_may_turn_all_the_way_round) {
    const double c = cos(M_PI / 4), s = sin(M_PI / 4);
    const coulomb_options *options = OPTIONS(.tolerance = 1e-5, .method = COULOMB_METHOD_ESP);
    make_ions(5, 13, WIRE);
    coulomb_system *resident = create(&ions, options);
    for (int turn = 0; turn < 8; turn++) {
        name_case("turn %d", turn);
        sample_deform(&ions, (double[]){c, 0, s, 0, 1, 0, -s, 0, c});
        assert_ok(step_all(resident, &ions, &got));
        assert_got_right(options);
    }
    coulomb_destroy(resident);
}

TEST(the_virial_is_the_energys_derivative_by_every_strain) {
    const double h = 1e-4;
    make_ions(5, 11, COULOMB_BOUNDARY_WIRE_B);
    sample_skew(&ions);
    coulomb_system *resident = create(&ions, OPTIONS(.tolerance = 1e-9));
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
        name_case("component %d", k);
        assert_at_most(fabs(slope + exact.totals.virial[k]), 1e-5);
    }
    coulomb_destroy(resident);
}

TEST(atoms_may_leave_the_room_and_the_wire_may_jump) {
    for (int m = 0; m < METHODS; m += 2) {
        make_ions(6, 16, WIRE);
        const coulomb_options options = options_for(m, 1e-4);
        coulomb_system *resident = create(&ions, &options);
        uint32_t notes = 0;
        for (int step = 0; step < 7; step++) {
            ions.positions[0] += 0.3 * step * step;
            ions.positions[3] -= 0.5;
            ions.positions[4] -= 0.5;
            assert_ok(step_all(resident, &ions, &got));
            notes |= got.totals.notes;
            assert_got_right(&options);
        }
        assert_true(notes & COULOMB_NOTE_RECHOSEN);
        changed = ions;
        for (int k = 0; k < 3 * ions.atoms; k++)
            changed.positions[k] += 1e5 * (k % 3 - 1.3);
        assert_ok(step_all(resident, &changed, &got));
        assert_agree(&ions, &got, &exact, options.tolerance);
        coulomb_destroy(resident);
    }
}

TEST(two_states_mix) {
    static outputs part;
    const coulomb_options *options = OPTIONS(.tolerance = 1e-5, .method = COULOMB_METHOD_ESP);
    const double lambda = 0.25;
    make_ions(7, 20, WIRE);
    ions.has_state_b = true;
    for (int i = 0; i < ions.atoms; i++)
        ions.charges_b[i] = uniform(-1, 1.5);
    coulomb_system *resident = create(&ions, options);
    got.totals = (coulomb_result)COULOMB_INIT(coulomb_result);
    assert_ok(coulomb_evaluate(resident,
                               STEP(.lambda = lambda, .forces = got.forces,
                                    .potentials = got.potentials, .flags = COULOMB_STEP_ENERGY),
                               &got.totals));
    coulomb_destroy(resident);
    changed = ions;
    changed.coulomb_constant = 1 - lambda;
    direct_wire_sum(&changed, &exact);
    changed.coulomb_constant = lambda;
    memcpy(changed.charges, ions.charges_b, sizeof changed.charges);
    direct_wire_sum(&changed, &part);
    add_outputs(&ions, &part, &exact);
    assert_agree(&ions, &got, &exact, options->tolerance);
}

TEST(probes_feel_what_faint_charges_do_near_and_far) {
    enum { PROBES = 6 };
    const double faint = 0x1p-100, tolerance = 1e-5;
    double points[3 * PROBES], fields[3 * PROBES], potentials[PROBES];
    make_ions(8, 15, COULOMB_BOUNDARY_WIRE_A);
    sample_skew(&ions);
    ions.max_probes = PROBES;
    coulomb_system *resident = create(&ions, OPTIONS(.tolerance = tolerance));
    for (int far = 2; far <= 20; far *= 10) {
        name_case("up to %d away", far);
        changed = ions;
        for (double *at = points; at < points + 3 * PROBES; at += 3) {
            for (int c = 0; c < 3; c++)
                at[c] = uniform(-far, far);
            sample_add(&changed, at[0], at[1], at[2], faint);
        }
        assert_ok(coulomb_evaluate(resident,
                                   STEP(.probe_count = PROBES, .probe_positions = points,
                                        .probe_fields = fields, .probe_potentials = potentials),
                                   NULL));
        direct_wire_sum(&changed, &exact);
        /* A typical field or potential among the atoms is about 1. */
        for (int k = 0; k < 3 * PROBES; k++) {
            assert_at_most(fabs(fields[k] - exact.forces[3 * ions.atoms + k] / faint),
                           10 * tolerance);
            assert_at_most(fabs(potentials[k / 3] - exact.potentials[ions.atoms + k / 3]),
                           10 * tolerance);
        }
    }
    coulomb_destroy(resident);
}

TEST(what_a_wire_cannot_do_is_refused_by_name_and_the_system_goes_on) {
    const coulomb_options *options = OPTIONS(.tolerance = 1e-4);
    make_ions(9, 10, WIRE);
    coulomb_system *resident = create(&ions, options);
    changed = ions;
    changed.cell[8] = 0;
    assert_fails(try_create(&changed, options), COULOMB_E_INVALID, "has no length");
    assert_fails(step_all(resident, &changed, &got), COULOMB_E_INVALID, "has no length");
    changed.cell[8] = NAN;
    assert_fails(step_all(resident, &changed, &got), COULOMB_E_INVALID, "not finite");
    changed = ions;
    changed.positions[0] = 1e12;
    assert_fails(step_all(resident, &changed, &got), COULOMB_E_LIMIT, "the wire's period");
    assert_ok(step_all(resident, &ions, &got));
    assert_got_right(options);
    coulomb_destroy(resident);

    assert_fails(try_create(&ions, OPTIONS(.method = COULOMB_METHOD_DIRECT)), COULOMB_E_UNSUPPORTED,
                 "open boundary");
    assert_fails(try_create(&ions, OPTIONS(.grid = {64, 64, 16})), COULOMB_E_UNSUPPORTED,
                 "takes no grid");
    sample_give_vdw(&ions);
    assert_fails(try_create(&ions, OPTIONS(.vdw = COULOMB_VDW_PME, .vdw_cutoff = 2)),
                 COULOMB_E_UNSUPPORTED, "vdw 'pme'");
    assert_fails(try_create(&ions, OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 2,
                                           .tail_correction = COULOMB_ON)),
                 COULOMB_E_UNSUPPORTED, "tail_correction");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_alternating_chain_has_its_madelung_energy),
        cmocka_unit_test(a_net_charge_follows_the_convention),
        cmocka_unit_test(each_method_is_right_with_listed_pairs_and_lennard_jones),
        cmocka_unit_test(random_wires_keep_random_tolerances),
        cmocka_unit_test(a_wire_may_be_polar_or_wholly_charged),
        cmocka_unit_test(a_wire_may_be_a_line_a_ribbon_or_wider_than_its_period),
        cmocka_unit_test(a_very_long_wire_is_a_short_one_repeated),
        cmocka_unit_test(one_atom_has_no_energy_and_no_atoms_give_zeros),
        cmocka_unit_test(nothing_depends_on_the_ignored_vectors),
        cmocka_unit_test(a_wire_follows_its_cell_as_that_stretches_and_tilts),
        cmocka_unit_test(a_wire_may_turn_all_the_way_round),
        cmocka_unit_test(the_virial_is_the_energys_derivative_by_every_strain),
        cmocka_unit_test(atoms_may_leave_the_room_and_the_wire_may_jump),
        cmocka_unit_test(two_states_mix),
        cmocka_unit_test(probes_feel_what_faint_charges_do_near_and_far),
        cmocka_unit_test(what_a_wire_cannot_do_is_refused_by_name_and_the_system_goes_on),
    };
    return RUN_SUITE(tests);
}
