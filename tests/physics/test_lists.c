/* No pair is missed, whatever happens between steps; and the same requests give the same bits. */
#include "tests/support/compare.h"

#include <math.h>
#include <string.h>

static sample fluid, start;
static outputs got, fresh, first_run[40];

/* In double precision the forces jump at the cutoffs, so a pair shows however barely it is missed.
 * In floats rounding could move a pair across, so there they end smoothly; and Lennard-Jones, which
 * is too steep for floats to compare, is left out. */
static coulomb_options sensitive_options(int32_t precision) {
    if (precision == COULOMB_PRECISION_DOUBLE)
        return *OPTIONS(.precision = precision, .method = COULOMB_METHOD_CUTOFF, .cutoff = 2.2,
                        .vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 2.9);
    return *OPTIONS(.precision = precision, .method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 2.9,
                    .vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1,
                    .terms = COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED);
}

/* Lennard-Jones is soft and small, so that random moves seldom let it swamp all else. */
static void make_fluid(int atoms) {
    sample_ions(&fluid, atoms);
    sample_give_vdw(&fluid);
    for (int i = 0; i < atoms; i++) {
        fluid.sigmas[i] *= 0.3;
        fluid.epsilons[i] *= 100;
        if (i % 3 == 0 && i + 1 < atoms)
            sample_list(&fluid, i, i % 2 ? i + 1 : (int)uniform(i + 1, atoms), 0.5 * (i % 2));
    }
}

/* Atom by atom, so that one pair among thousands shows. */
static void assert_as_fresh(coulomb_system *resident, const coulomb_options *options,
                            bool wants_all) {
    assert_ok(wants_all ? step_all(resident, &fluid, &got)
                        : coulomb_evaluate(resident,
                                           STEP(.cell = fluid.cell, .positions = fluid.positions,
                                                .forces = got.forces),
                                           NULL));
    const bool is_mixed = evaluate(&fluid, options, &fresh).precision == COULOMB_PRECISION_MIXED;
    for (int i = 0; i < fluid.atoms; i++) {
        const double *wanted = fresh.forces + 3 * i,
                     size = hypot(wanted[0], hypot(wanted[1], wanted[2]));
        /* A close contact's force is steep in a rounded distance. */
        const double allowed =
            is_mixed ? 1e-4 + 1e-3 * size * fmin(size / 30, 1) : 1e-9 * (1 + size);
        for (int c = 0; c < 3; c++)
            assert_at_most(fabs(got.forces[3 * i + c] - wanted[c]), allowed);
    }
}

static void change_at_random(void) {
    static double velocity[3 * MOST_ATOMS];
    const double choice = uniform(0, 1), edge = cbrt(sample_volume(&fluid));
    const int atom = (int)uniform(0, fluid.atoms);
    for (int k = 0; k < 3 * fluid.atoms; k++)
        fluid.positions[k] += velocity[k] = 0.9 * velocity[k] + uniform(-0.006, 0.006);
    if (choice < 0.3) {
        const double size = choice < 0.02 ? 0.2 : 0.01;
        double strain[9];
        for (int k = 0; k < 9; k++)
            strain[k] = (k % 4 ? 0 : pow(cbrt(fluid.atoms) / edge, 0.2)) + uniform(-size, size);
        sample_deform(&fluid, strain);
    } else if (choice < 0.35) { /* the cell alone */
        fluid.cell[atom % 9] += uniform(-0.2, 0.2);
    } else if (choice < 0.45) { /* one atom jumps, or only just too far */
        fluid.positions[3 * atom + atom % 3] +=
            choice < 0.38 ? uniform(0, edge) : uniform(0.1, 0.7);
    } else if (choice < 0.55) {
        for (int i = 0; i < fluid.atoms; i++)
            sample_shift(&fluid, i, i % 3, rint(uniform(-2, 2)));
    } else if (choice < 0.58) { /* an unrelated frame */
        for (int k = 0; k < 3 * fluid.atoms; k++)
            sample_shift(&fluid, k / 3, k % 3, uniform(0, 1));
    }
}

TEST(random_moves_always_match_a_fresh_system) {
    const int sizes[] = {9, 150, MOST_ATOMS};
    for (int32_t precision = COULOMB_PRECISION_MIXED; precision <= COULOMB_PRECISION_DOUBLE;
         precision++)
        for (int s = 0; s < 3; s++) {
            make_fluid(sizes[s]);
            const coulomb_options options = sensitive_options(precision);
            coulomb_system *resident = create(&fluid, &options);
            for (int step = 0; step < (s < 2 ? 150 : 80); step++) {
                change_at_random();
                assert_as_fresh(resident, &options, step % 4 == 0);
            }
            coulomb_destroy(resident);
        }
}

/* Every atom moves as far as any, and half of them head straight for the others. */
TEST(the_worst_moves_and_a_shrinking_cell_miss_nothing) {
    const coulomb_options options = sensitive_options(COULOMB_PRECISION_DOUBLE);
    for (int round = 0; round < 3; round++) {
        make_fluid(MOST_ATOMS);
        coulomb_system *resident = create(&fluid, &options);
        for (int step = 0; step < 24; step++) {
            for (int i = 0; i < fluid.atoms && round != 1; i++)
                fluid.positions[3 * i + round] += (i % 2 ? 1 : -1) * (step % 8 < 6 ? 0.03 : 0.11);
            sample_scale(&fluid, round == 0 ? 1 : 0.992);
            assert_as_fresh(resident, &options, false);
        }
        coulomb_destroy(resident);
    }
}

TEST(a_list_grows_for_a_clump_and_serves_on) {
    make_fluid(MOST_ATOMS);
    start = fluid;
    const coulomb_options options = sensitive_options(COULOMB_PRECISION_DOUBLE);
    coulomb_system *resident = create(&fluid, &options);
    const double bytes = reported("memory.working_bytes");
    for (int k = 0; k < 3 * fluid.atoms; k++)
        fluid.positions[k] = 0.25 * fluid.positions[k] - 1;
    assert_ok(step_all(resident, &fluid, &got));
    assert_int_equal(got.totals.notes, 0);
    assert_true(reported("memory.working_bytes") > 2 * bytes);
    assert_as_fresh(resident, &options, false);
    fluid = start;
    assert_as_fresh(resident, &options, true);
    coulomb_destroy(resident);
    await_reported("memory.working_bytes", 0);
}

/* A search holds only so many runs, candidates and partners at a time. */
TEST(long_lists_mask_atoms_with_many_partners) {
    sample_ions(&fluid, 1500);
    sample_give_vdw(&fluid);
    for (int i = 0; i < 12; i++)
        for (int j = 12 + i; j < fluid.atoms; j += 7 + 4 * i)
            sample_list(&fluid, i, j, 0.5 * (j % 2));
    for (int round = 0; round < 3; round++) {
        const double cutoff = 2 * pow(2.3, round);
        name_case("cutoff %g", cutoff);
        const coulomb_options *options =
            OPTIONS(.precision = COULOMB_PRECISION_DOUBLE, .method = COULOMB_METHOD_CUTOFF,
                    .cutoff = cutoff, .vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 0.8 * cutoff);
        direct_answer(&fluid, options, &fresh);
        evaluate(&fluid, options, &got);
        assert_agree(&fluid, &got, &fresh, 1e-11);
    }
}

/* Clusters in the vapour are as long as the cell, and some skim the wall. */
TEST(a_wall_in_its_vapour_is_summed_whole) {
    make_fluid(1000);
    sample_scale(&fluid, 3);
    for (int i = 60; i < fluid.atoms; i++)
        for (int c = 0; c < 2; c++)
            fluid.positions[3 * i + c] /= c ? 3 : 9;
    const coulomb_options options = sensitive_options(COULOMB_PRECISION_DOUBLE);
    coulomb_system *resident = create(&fluid, &options);
    for (int step = 0; step < 12; step++) {
        for (int k = 0; k < 3 * fluid.atoms; k++)
            fluid.positions[k] += uniform(-0.04, 0.04) + 0.02;
        assert_as_fresh(resident, &options, true);
    }
    direct_answer(&fluid, &options, &fresh);
    assert_agree(&fluid, &got, &fresh, 1e-10);
    coulomb_destroy(resident);
}

TEST(a_cluster_as_long_as_a_needle_of_a_cell_meets_no_false_image) {
    sample_cube(&fluid, 4);
    fluid.cell[8] = 3000;
    sample_add(&fluid, 0.5, 2, 150, 1);
    sample_add(&fluid, 0.5, 2, 2850, -1);
    sample_add(&fluid, 1, 2, 2850, -1);
    const coulomb_options *options = OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 1,
                                             .precision = COULOMB_PRECISION_DOUBLE);
    evaluate(&fluid, options, &got);
    assert_at_most(fabs(got.totals.energy - 1), 1e-11);
}

TEST(a_gas_that_condenses_gets_new_bins) {
    enum { EDGE = 33, ATOMS = EDGE * EDGE * EDGE };
    static double positions[3 * ATOMS], charges[ATOMS];
    for (int k = 0; k < 3 * ATOMS; k++) {
        positions[k] = uniform(0, 1400);
        charges[k / 3] = 1;
    }
    const coulomb_description description = {.size = sizeof description,
                                             .atoms = ATOMS,
                                             .coulomb_constant = 1,
                                             .cell =
                                                 (double[9]){[0] = 1400, [4] = 1400, [8] = 1400},
                                             .positions = positions,
                                             .charges = charges};
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(world.connection, &description,
                             OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 1.25), &resident));
    for (int i = 0; i < ATOMS; i++)
        for (int c = 0, rest = i; c < 3; c++, rest /= EDGE)
            positions[3 * i + c] = 1 + rest % EDGE;
    coulomb_result result = COULOMB_INIT(coulomb_result);
    assert_ok(coulomb_evaluate(resident, STEP(.positions = positions, .flags = COULOMB_STEP_ENERGY),
                               &result));
    assert_true(result.notes & COULOMB_NOTE_RECHOSEN);
    assert_at_most(fabs(result.energy / (3 * EDGE * EDGE * (EDGE - 1) * 0.2) - 1), 1e-4);
    coulomb_destroy(resident);
}

/* Like charges crowd onto a few mesh points half way through. */
static void play(coulomb_system *neighbour, bool is_first) {
    const coulomb_options *options = OPTIONS(.alpha = 1, .cutoff = 2.5, .grid = {24, 24, 24},
                                             .order = 4, .vdw = COULOMB_VDW_PME, .vdw_cutoff = 2);
    coulomb_system *resident = create(&start, options);
    assert_int_equal(plan_of(resident).deterministic, COULOMB_ON);
    fluid = start;
    seed_random(7);
    for (size_t step = 0; step < sizeof first_run / sizeof *first_run; step++) {
        for (int k = 0; k < 3 * fluid.atoms; k++)
            fluid.positions[k] =
                step == 20 && k / 3 % 2 ? uniform(0, 3) : fluid.positions[k] + uniform(-0.05, 0.05);
        if (neighbour)
            assert_ok(coulomb_submit(neighbour, STEP(.flags = 0)));
        assert_ok(step_all(resident, &fluid, is_first ? &first_run[step] : &got));
        if (neighbour)
            assert_ok(coulomb_wait(neighbour, NULL));
        if (!is_first)
            assert_memory_equal(&got, &first_run[step], sizeof got);
    }
    coulomb_destroy(resident);
}

TEST(the_same_requests_give_the_same_bits_whoever_shares_the_device) {
    make_fluid(MOST_ATOMS);
    start = fluid;
    coulomb_connection *other = connect_to(world.endpoint);
    coulomb_system *neighbour =
        create_on(other, &start, OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 2));
    play(NULL, true);
    play(neighbour, false);
    coulomb_disconnect(other);
}

TEST(an_unrelated_frame_gives_the_bits_of_a_fresh_system) {
    make_fluid(MOST_ATOMS);
    const coulomb_options options = sensitive_options(COULOMB_PRECISION_MIXED);
    coulomb_system *resident = create(&fluid, &options);
    for (int frame = 0; frame < 3; frame++) {
        for (int k = 0; k < 3 * fluid.atoms; k++)
            fluid.positions[k] += uniform(-2, 2);
        assert_ok(step_all(resident, &fluid, &got));
        evaluate(&fluid, &options, &fresh);
        assert_memory_equal(got.forces, fresh.forces, sizeof got.forces);
    }
    coulomb_destroy(resident);
}

TEST(determinism_can_be_given_up) {
    sample_ions(&fluid, 300);
    sample_give_vdw(&fluid);
    coulomb_options options =
        *OPTIONS(.method = COULOMB_METHOD_PME, .vdw = COULOMB_VDW_PME, .vdw_cutoff = 2);
    evaluate(&fluid, &options, &fresh);
    options.deterministic = COULOMB_OFF;
    coulomb_system *resident = create(&fluid, &options);
    assert_int_equal(plan_of(resident).deterministic, COULOMB_OFF);
    for (int step = 0; step < 3; step++) {
        assert_ok(step_all(resident, &fluid, &got));
        assert_agree(&fluid, &got, &fresh, 1e-5);
    }
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_moves_always_match_a_fresh_system),
        cmocka_unit_test(the_worst_moves_and_a_shrinking_cell_miss_nothing),
        cmocka_unit_test(a_list_grows_for_a_clump_and_serves_on),
        cmocka_unit_test(long_lists_mask_atoms_with_many_partners),
        cmocka_unit_test(a_wall_in_its_vapour_is_summed_whole),
        cmocka_unit_test(a_cluster_as_long_as_a_needle_of_a_cell_meets_no_false_image),
        cmocka_unit_test(a_gas_that_condenses_gets_new_bins),
        cmocka_unit_test(the_same_requests_give_the_same_bits_whoever_shares_the_device),
        cmocka_unit_test(an_unrelated_frame_gives_the_bits_of_a_fresh_system),
        cmocka_unit_test(determinism_can_be_given_up),
    };
    return RUN_SUITE(tests);
}
