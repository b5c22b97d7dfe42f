/* Bad input through the library gets its cause named, and spoils nothing. */
#include "tests/support/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static sample good, bad;
static outputs got;

static void start_over(void) {
    seed_random(2);
    sample_ions(&good, 300);
    bad = good;
}

/* Both at creation and in a step, after which the system goes on. */
static void assert_refused(coulomb_status status, const char *words) {
    assert_fails(try_create(&bad, NULL), status, words);
    coulomb_system *resident = create(&good, OPTIONS(.method = COULOMB_METHOD_PME));
    assert_fails(step_all(resident, &bad, &got), status, words);
    assert_true(isnan(got.forces[0]) && isnan(got.potentials[0]));
    assert_ok(step_all(resident, &good, &got));
    assert_right(&good, &got, 1e-4);
    coulomb_destroy(resident);
    bad = good;
}

TEST(numbers_that_are_not_finite) {
    start_over();
    const double values[] = {NAN, -INFINITY, 1e300};
    for (int v = 0; v < 3; v++) {
        bad.positions[3 * 271 + v] = values[v];
        assert_refused(COULOMB_E_INVALID, "position of atom 271 is not finite");
        bad.charges[17] = values[v];
        assert_refused(COULOMB_E_INVALID, "charge of atom 17 is not finite");
    }
    bad.cell[4] = NAN;
    assert_refused(COULOMB_E_INVALID, "cell is not finite");
}

TEST(singular_cells) {
    start_over();
    memcpy(bad.cell + 6, bad.cell, 3 * sizeof(double));
    assert_refused(COULOMB_E_INVALID, "singular");
    memset(bad.cell, 0, sizeof bad.cell);
    assert_refused(COULOMB_E_INVALID, "singular");
    bad.cell[0] = 1e200;
    assert_refused(COULOMB_E_LIMIT, "cell vectors");
}

TEST(charged_atoms_that_coincide) {
    start_over();
    memcpy(bad.positions + 3 * 40, bad.positions + 3 * 7, 3 * sizeof(double));
    assert_refused(COULOMB_E_INVALID, "atoms 7 and 40");
    memcpy(bad.positions + 3 * 40, bad.positions + 3 * 7, 3 * sizeof(double));
    assert_ok(try_create(&bad, OPTIONS(.terms = COULOMB_TERM_MESH)));
    sample_list(&bad, 7, 40, 0.5);
    assert_fails(try_create(&bad, NULL), COULOMB_E_INVALID, "atoms 7 and 40");
}

TEST(charges_sent_with_a_failed_step_still_count) {
    start_over();
    coulomb_system *resident = create(&good, NULL);
    for (int i = 0; i < good.atoms; i++)
        good.charges[i] = bad.charges[i] *= 2;
    bad.cell[0] = 0;
    assert_fails(step_all(resident, &bad, &got), COULOMB_E_INVALID, "singular");
    assert_ok(coulomb_evaluate(resident,
                               STEP(.cell = good.cell, .forces = got.forces,
                                    .potentials = got.potentials, .flags = COULOMB_STEP_ENERGY),
                               &got.totals));
    assert_right(&good, &got, 1e-4);
    coulomb_destroy(resident);
}

TEST(listed_pairs) {
    const struct {
        int i, j;
        double scale;
        const char *words;
    } cases[] = {{0, 300, 0, "out of range"},
                 {-1, 2, 0, "out of range"},
                 {5, 5, 0, "itself"},
                 {3, 4, NAN, "scale"},
                 {2, 1, 0.5, "twice"}};
    start_over();
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        bad.pair_count = 0;
        sample_list(&bad, 1, 2, 0);
        sample_list(&bad, cases[c].i, cases[c].j, cases[c].scale);
        assert_fails(try_create(&bad, NULL), COULOMB_E_INVALID, cases[c].words);
    }
}

TEST(unreachable_tolerances) {
    start_over();
    const coulomb_options *cases[] = {
        OPTIONS(.tolerance = 1e-15),
        OPTIONS(.tolerance = 1e-9, .precision = COULOMB_PRECISION_MIXED),
        OPTIONS(.tolerance = 1e-8, .cutoff = 1, .grid = {8, 8, 8}),
        OPTIONS(.tolerance = 1e-6, .cutoff = 1, .alpha = 1),
        OPTIONS(.tolerance = 1e-11, .cutoff = 1, .order = 3),
        NULL,
    };
    for (size_t c = 0; cases[c]; c++)
        assert_fails(try_create(&good, cases[c]), COULOMB_E_TOLERANCE, "unreachable");
}

TEST(options) {
    start_over();
    assert_fails(try_create(&good, OPTIONS(.tolerance = NAN)), COULOMB_E_INVALID, "tolerance");
    assert_fails(try_create(&good, OPTIONS(.cutoff = -1)), COULOMB_E_INVALID, "cutoff");
    assert_fails(try_create(&good, OPTIONS(.order = 13)), COULOMB_E_INVALID, "order");
    assert_fails(try_create(&good, OPTIONS(.grid = {8, 0, 8})), COULOMB_E_INVALID, "grid");
    assert_fails(try_create(&good, OPTIONS(.grid = {8, 4, 8}, .order = 5)), COULOMB_E_INVALID,
                 "narrower");
    assert_fails(try_create(&good, OPTIONS(.method = 99)), COULOMB_E_UNSUPPORTED, "method");
    assert_fails(try_create(&good, OPTIONS(.terms = 64)), COULOMB_E_UNSUPPORTED, "terms");
    assert_fails(try_create(&good, OPTIONS(.method = COULOMB_METHOD_EWALD, .order = 4)),
                 COULOMB_E_UNSUPPORTED, "order");
    bad.coulomb_constant = 0;
    assert_fails(try_create(&bad, NULL), COULOMB_E_INVALID, "coulomb_constant");
}

TEST(options_that_do_not_go_together) {
    enum {
        RF = COULOMB_METHOD_REACTION_FIELD,
        SHIFT = COULOMB_VDW_POTENTIAL_SHIFT,
        SWITCH = COULOMB_VDW_FORCE_SWITCH
    };
    const struct {
        coulomb_options *options;
        coulomb_status status;
        const char *words;
    } cases[] = {
        {OPTIONS(.method = RF), COULOMB_E_INVALID, "needs a cutoff"},
        {OPTIONS(.method = RF, .cutoff = 2, .alpha = 1), COULOMB_E_UNSUPPORTED, "no alpha"},
        {OPTIONS(.method = RF, .cutoff = 2, .order = 4), COULOMB_E_UNSUPPORTED, "no order"},
        {OPTIONS(.method = RF, .cutoff = 2, .terms = COULOMB_TERM_MESH), COULOMB_E_UNSUPPORTED,
         "no mesh"},
        {OPTIONS(.method = RF, .cutoff = 2, .rf_epsilon = 0.5), COULOMB_E_INVALID, "at least 1"},
        {OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 2,
                 .terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF),
         COULOMB_E_UNSUPPORTED, "no mesh"},
        {OPTIONS(.rf_epsilon = 78), COULOMB_E_UNSUPPORTED, "rf_epsilon needs"},
        {OPTIONS(.vdw_cutoff = 2), COULOMB_E_UNSUPPORTED, "vdw_cutoff needs"},
        {OPTIONS(.tail_correction = COULOMB_ON), COULOMB_E_UNSUPPORTED, "tail_correction needs"},
        {OPTIONS(.terms = COULOMB_TERM_VDW), COULOMB_E_UNSUPPORTED, "'vdw' needs"},
        {OPTIONS(.vdw = SHIFT), COULOMB_E_INVALID, "needs a vdw_cutoff"},
        {OPTIONS(.vdw = SHIFT, .vdw_cutoff = 2), COULOMB_E_INVALID, "'sigmas' is missing"},
        {OPTIONS(.vdw = SHIFT, .vdw_cutoff = 2, .vdw_switch = 1), COULOMB_E_UNSUPPORTED,
         "no vdw_switch"},
        {OPTIONS(.vdw = SWITCH, .vdw_cutoff = 2), COULOMB_E_INVALID, "needs a vdw_switch"},
        {OPTIONS(.vdw = SWITCH, .vdw_cutoff = 2, .vdw_switch = 2), COULOMB_E_INVALID,
         "below vdw_cutoff"},
        {OPTIONS(.vdw = COULOMB_VDW_PME, .vdw_cutoff = 2, .tail_correction = COULOMB_ON),
         COULOMB_E_UNSUPPORTED, "tail"},
    };
    start_over();
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        assert_fails(try_create(&good, cases[c].options), cases[c].status, cases[c].words);
}

TEST(lennard_jones_parameters) {
    coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 2);
    start_over();
    sample_give_vdw(&good);
    sample_list(&good, 1, 3, 0);
    assert_fails(try_create(&good, NULL), COULOMB_E_INVALID, "needs the option vdw");
    const struct {
        double *target, value;
        coulomb_status status;
        const char *words;
    } cases[] = {
        {&bad.sigmas[9], -1, COULOMB_E_INVALID, "of atom 9"},
        {&bad.epsilons[8], NAN, COULOMB_E_INVALID, "of atom 8"},
        {&bad.sigmas[7], 1e3, COULOMB_E_LIMIT, "sigma of atom 7"},
        {&bad.vdw_scales[0], INFINITY, COULOMB_E_INVALID, "Lennard-Jones scale"},
        {&bad.vdw_parameters[0][1], 1, COULOMB_E_INVALID, "of listed pair 0"},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        bad = good;
        *cases[c].target = cases[c].value;
        assert_fails(try_create(&bad, options), cases[c].status, cases[c].words);
    }
    bad = good;
    sample_list(&bad, 3, 1, 0);
    bad.vdw_scales[1] = 0.5;
    assert_fails(try_create(&bad, options), COULOMB_E_INVALID, "twice");

    sample_give_types(&good);
    bad = good;
    bad.types[5] = SAMPLE_TYPES;
    assert_fails(try_create(&bad, options), COULOMB_E_INVALID, "type of atom 5");
    bad = good;
    bad.type_table[1][2][1] *= 2;
    assert_fails(try_create(&bad, options), COULOMB_E_INVALID, "not symmetric");
    options->combination = COULOMB_COMBINATION_GEOMETRIC;
    assert_fails(try_create(&good, options), COULOMB_E_UNSUPPORTED, "type table");
}

TEST(lennard_jones_sites_that_coincide) {
    start_over();
    sample_give_vdw(&good);
    good.charges[40] = 0;
    bad = good;
    memcpy(bad.positions + 3 * 40, bad.positions + 3 * 7, 3 * sizeof(double));
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 2);
    const char *words = "atoms 7 and 40 have Lennard-Jones";
    assert_fails(try_create(&bad, options), COULOMB_E_INVALID, words);
    coulomb_system *resident = create(&good, options);
    assert_fails(coulomb_evaluate(resident, STEP(.positions = bad.positions), NULL),
                 COULOMB_E_INVALID, words);
    assert_ok(step_all(resident, &good, &got));
    coulomb_destroy(resident);
    sample_list(&bad, 7, 40, 0);
    assert_ok(try_create(&bad, options));
    bad.vdw_scales[0] = 0.5;
    assert_fails(try_create(&bad, options), COULOMB_E_INVALID, words);
}

TEST(arrays_that_are_missing_or_of_the_wrong_length) {
    start_over();
    coulomb_system *resident = create(&good, NULL), *none = NULL;
    assert_fails(coulomb_submit(resident, STEP(.atoms = 299, .positions = good.positions)),
                 COULOMB_E_INVALID, "wrong length");
    assert_fails(coulomb_submit(resident, STEP(.flags = 1 << 9)), COULOMB_E_UNSUPPORTED, "flags");
    assert_fails(coulomb_submit(resident, NULL), COULOMB_E_INVALID, "step is NULL");
    coulomb_destroy(resident);
    coulomb_description description = sample_description(&good);
    description.charges = NULL;
    assert_fails(coulomb_create(world.connection, &description, NULL, &none), COULOMB_E_INVALID,
                 "'charges' is missing");
}

TEST(sizes_past_the_limits) {
    start_over();
    coulomb_system *none = NULL;
    coulomb_description description = sample_description(&good);
    description.atoms = COULOMB_MAX_ATOMS + 1;
    assert_fails(coulomb_create(world.connection, &description, NULL, &none), COULOMB_E_LIMIT,
                 "atoms");
    description = sample_description(&good);
    description.pair_count = 1ULL << 61;
    assert_fails(coulomb_create(world.connection, &description, NULL, &none), COULOMB_E_LIMIT,
                 "pairs");
    assert_fails(try_create(&good, OPTIONS(.grid = {2048, 2048, 2048})), COULOMB_E_LIMIT, "grid");
    assert_fails(try_create(&good, OPTIONS(.cutoff = 1000)), COULOMB_E_LIMIT, "images");
    assert_fails(try_create(&good, OPTIONS(.cutoff = 40)), COULOMB_E_LIMIT, "neighbours");
}

TEST(a_collapsing_cell) {
    start_over();
    coulomb_system *resident = create(&good, OPTIONS(.cutoff = 3));
    sample_scale(&bad, 0.01);
    assert_fails(step_all(resident, &bad, &got), COULOMB_E_LIMIT, "images");
    assert_ok(step_all(resident, &good, &got));
    assert_right(&good, &got, 1e-4);
    coulomb_destroy(resident);
}

TEST(a_clump) {
    enum { ATOMS = 34000 };
    static double positions[3 * ATOMS], charges[ATOMS]; /* without charge, planning is quick */
    for (int k = 0; k < 3 * ATOMS; k++)
        positions[k] = uniform(0, 32);
    const coulomb_description description = {.size = sizeof description,
                                             .atoms = ATOMS,
                                             .coulomb_constant = 1,
                                             .cell = (double[9]){[0] = 32, [4] = 32, [8] = 32},
                                             .positions = positions,
                                             .charges = charges};
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(world.connection, &description,
                             OPTIONS(.alpha = 1, .cutoff = 1, .grid = {16, 16, 16}, .order = 4),
                             &resident));
    for (int k = 0; k < 3 * ATOMS; k++)
        positions[k] *= 1e-4;
    assert_fails(coulomb_evaluate(resident, STEP(.positions = positions), NULL), COULOMB_E_LIMIT,
                 "clump");
    coulomb_destroy(resident);
}

TEST(forces_too_large_for_floats) {
    const coulomb_description description = {.size = sizeof description,
                                             .atoms = 2,
                                             .coulomb_constant = 1,
                                             .cell = (double[9]){[0] = 3, [4] = 3, [8] = 3},
                                             .positions = (float[]){0, 0, 0, 1, 0, 0},
                                             .charges = (float[]){1e30F, 1e30F},
                                             .array_type = COULOMB_FLOAT32};
    coulomb_system *none = NULL;
    assert_fails(coulomb_create(world.connection, &description, NULL, &none), COULOMB_E_LIMIT,
                 "overflows");
    assert_fails(coulomb_create(world.connection, &description, OPTIONS(.tolerance = 1e-9), &none),
                 COULOMB_E_TOLERANCE, "float32");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_that_are_not_finite),
        cmocka_unit_test(singular_cells),
        cmocka_unit_test(charged_atoms_that_coincide),
        cmocka_unit_test(charges_sent_with_a_failed_step_still_count),
        cmocka_unit_test(listed_pairs),
        cmocka_unit_test(unreachable_tolerances),
        cmocka_unit_test(options),
        cmocka_unit_test(options_that_do_not_go_together),
        cmocka_unit_test(lennard_jones_parameters),
        cmocka_unit_test(lennard_jones_sites_that_coincide),
        cmocka_unit_test(arrays_that_are_missing_or_of_the_wrong_length),
        cmocka_unit_test(sizes_past_the_limits),
        cmocka_unit_test(a_collapsing_cell),
        cmocka_unit_test(a_clump),
        cmocka_unit_test(forces_too_large_for_floats),
    };
    return RUN_SUITE(tests);
}
