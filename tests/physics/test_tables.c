/* Pair tables, against their definition and against the analytic forms. */
#include "tests/support/compare_multipoles.h"
#include "tests/support/table_sample.h"

#include <math.h>
#include <string.h>

static sample fluid;
static sample_tables tables, good;
static outputs got, exact;

enum { LINEAR = COULOMB_SPACING_LINEAR, GEOMETRIC = COULOMB_SPACING_GEOMETRIC };

#define TABULATED(...) OPTIONS(.vdw = COULOMB_VDW_TABULATED, __VA_ARGS__)
#define WITH_FIELD .method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 2
#define ALONE .terms = COULOMB_TERM_VDW

static void make_fluid(int atoms, int32_t spacing, int points, double cutoff) {
    sample_ions(&fluid, atoms);
    sample_give_tables(&fluid, &tables, spacing, points, cutoff);
    sample_deform(&fluid, (double[]){1, 0, 0, 0.2, 1.05, 0, -0.1, 0.15, 0.95});
    for (int i = 0; i + 3 < atoms; i += 4) { /* near and far, excluded and scaled */
        sample_list(&fluid, i, i + 1 + i / 4 % 3, 0.4);
        fluid.vdw_scales[fluid.pair_count - 1] = 0.5 * ((i / 4 + 1) % 3);
    }
}

static void give_dispersions(sample_tables *own, double size) {
    own->has_dispersions = true;
    memcpy(own->dispersions, (double[]){0, size, 0.6 * size, 1.3 * size}, sizeof own->dispersions);
}

/* Two uncharged atoms in a wide cell. */
static void make_pair(int32_t type_a, int32_t type_b, double distance) {
    sample_cube(&fluid, 6);
    sample_add(&fluid, 1, 1, 1, 0);
    sample_add(&fluid, 1, 1, 1 + distance, 0);
    fluid.has_vdw = fluid.has_types = true;
    fluid.tables = &tables;
    fluid.types[0] = type_a;
    fluid.types[1] = type_b;
}

/* Without a mesh, only rounding is left. */
static void assert_exact(coulomb_options options) {
    direct_answer(&fluid, &options, &exact);
    for (options.precision = COULOMB_PRECISION_MIXED; options.precision <= COULOMB_PRECISION_DOUBLE;
         options.precision++) {
        const bool is_mixed = evaluate(&fluid, &options, &got).precision == COULOMB_PRECISION_MIXED;
        assert_agree(&fluid, &got, &exact, is_mixed ? 3e-5 : 1e-11);
    }
}

/* Returns the step's notes. */
static uint32_t assert_follows(coulomb_system *resident, const coulomb_options *options) {
    assert_ok(step_all(resident, &fluid, &got));
    direct_answer(&fluid, options, &exact);
    assert_agree(&fluid, &got, &exact, 1e-4);
    return got.totals.notes;
}

static coulomb_status set_tables(coulomb_system *resident) {
    const coulomb_description given = sample_description(&fluid);
    return coulomb_set_parameters(
        resident,
        PARAMETERS(.types = given.types, .vdw_scales = given.vdw_scales,
                   .table_indices = given.table_indices, .table_ranges = given.table_ranges,
                   .table_values = given.table_values, .type_dispersions = given.type_dispersions));
}

/* Few points show the interpolation itself. The cells are from below the cutoff to far above. */
TEST(tables_are_interpolated_as_defined) {
    static const int sizes[] = {5, 60, 900}, points[] = {2000, 30, 2};
    for (int n = 0; n < 6; n++) {
        name_case("case %d", n);
        make_fluid(sizes[n / 2], n % 2, points[n % 3], n == 3 ? 0.9 : 2.7);
        assert_exact(*TABULATED(WITH_FIELD, .vdw_cutoff = n == 2 ? 3.5 : 0));
    }
}

/* With energies that are twice what the forces imply, each output follows its own column. */
TEST(a_fit_to_the_forces_keeps_the_columns_apart) {
    for (int32_t spacing = LINEAR; spacing <= GEOMETRIC; spacing++) {
        make_fluid(60, spacing, MOST_TABLE_POINTS, 2.7);
        memset(fluid.charges, 0, sizeof fluid.charges);
        const coulomb_options *options = TABULATED(ALONE, .tolerance = 1e-7);
        direct_answer(&fluid, options, &exact);
        for (int k = 0; k < tables.count * tables.points; k++)
            tables.values[k][0] *= 2;
        tables.fit = COULOMB_FIT_FORCES;
        evaluate(&fluid, options, &got);
        tables.fit = COULOMB_FIT_ENERGIES;
        assert_at_most(fabs(got.totals.energy / exact.totals.energy - 2), 1e-3);
        double error = 0, norm = 0;
        for (int k = 0; k < 3 * fluid.atoms; k++) {
            error = hypot(error, got.forces[k] - exact.forces[k]);
            norm = hypot(norm, exact.forces[k]);
        }
        assert_at_most(error, 1e-6 * norm);
    }
}

TEST(slabs_and_open_systems_take_them) {
    for (int32_t boundary = COULOMB_BOUNDARY_SLAB_C; boundary <= COULOMB_BOUNDARY_OPEN;
         boundary += 3) {
        make_fluid(50, GEOMETRIC, 300, 2.2);
        fluid.boundary = boundary;
        const coulomb_options *options = TABULATED(.tolerance = 1e-4);
        coulomb_system *resident = create(&fluid, options);
        assert_follows(resident, options);
        coulomb_destroy(resident);
    }
}

/* The wall reaches 1e28, which must not cost the well its accuracy. */
TEST(a_long_geometric_table_is_lennard_jones_in_any_units) {
    static const double lengths[] = {1, 1e-10}, energies[] = {1, 1e-21};
    for (int n = 0; n < 2; n++) {
        make_fluid(300, GEOMETRIC, MOST_TABLE_POINTS, 1);
        sample_scale(&fluid, lengths[n]);
        fluid.coulomb_constant = lengths[n] * energies[n];
        tables.count = 0;
        for (int a = 1; a < SAMPLE_TYPES; a++)
            for (int b = 1; b <= a; b++) {
                const int number = tables.indices[a][b] = tables.indices[b][a] = tables.count++;
                const double sigma = fluid.type_table[a][b][0] * lengths[n],
                             epsilon = fluid.type_table[a][b][1] * energies[n];
                memcpy(fluid.type_table[a][b], (double[]){sigma, epsilon}, 2 * sizeof sigma);
                memcpy(fluid.type_table[b][a], (double[]){sigma, epsilon}, 2 * sizeof sigma);
                tables.ranges[number][1] = 1.5 * lengths[n];
                tables.ranges[number][0] = tables.ranges[number][1] / 1024;
                tables_set_lennard_jones(&tables, number, sigma, epsilon);
            }
        fluid.pair_count = 0;
        direct_answer(&fluid,
                      OPTIONS(ALONE, .vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1.5 * lengths[n]),
                      &exact);
        memset(fluid.charges, 0, sizeof fluid.charges); /* so that errors have no floor */
        for (int mixed = 0; mixed < 2; mixed++) {
            evaluate(&fluid, TABULATED(ALONE, .tolerance = mixed ? 1e-5 : 1e-6), &got);
            assert_agree(&fluid, &got, &exact, mixed ? 1e-5 : 1e-6);
        }
    }
}

TEST(a_table_ends_at_its_own_cutoff) {
    make_fluid(2, LINEAR, 100, 2);
    for (int n = 0; n < 4; n++) {
        make_pair(2, 3, tables.ranges[2][1] * (n % 2 ? 1.0001 : 0.9999));
        if (n >= 2)
            sample_list(&fluid, 0, 1, 0);
        fluid.vdw_scales[0] = 0.5;
        evaluate(&fluid, TABULATED(ALONE), &got);
        const double last = tables.values[3 * tables.points - 1][0];
        const double energy =
            n < 2 ? got.totals.energy_vdw_pairs : 2 * got.totals.energy_vdw_listed;
        assert_at_most(fabs(energy - (n % 2 ? 0 : last)), n % 2 ? 0 : 0.01 * fabs(last));
    }
}

static const double short_cutoff = 0.9;

/* A shaken lattice, with one table of Lennard-Jones that ends well before vdw_cutoff. */
static void make_short_table(void) {
    sample_lattice(&fluid, 6);
    fluid.has_vdw = fluid.has_types = true;
    fluid.tables = &tables;
    seed_random(1);
    sample_shake(&fluid, 0.1);
    memset(&tables, 0, sizeof tables);
    tables.count = 1;
    tables.points = 500;
    memcpy(tables.ranges[0], (double[]){0.1, short_cutoff}, sizeof tables.ranges[0]);
    tables_set_lennard_jones(&tables, 0, 0.6, 1);
}

TEST(a_force_that_jumps_at_its_tables_end_keeps_the_tolerance_there) {
    make_short_table();
    const coulomb_options *options = TABULATED(ALONE, .tolerance = 1e-4, .vdw_cutoff = 1.5);
    coulomb_system *resident = create(&fluid, options);
    assert_int_equal(assert_right_across(short_cutoff, resident, &fluid, options),
                     COULOMB_PRECISION_DOUBLE);
    coulomb_destroy(resident);
}

TEST(a_table_that_ends_smoothly_keeps_floats_until_a_new_one_jumps) {
    make_short_table();
    const coulomb_options *options = TABULATED(ALONE, .tolerance = 1e-4, .vdw_cutoff = 1.5);
    const double last = tables.values[tables.points - 1][1],
                 step = (short_cutoff - tables.ranges[0][0]) / (tables.points - 1);
    for (int k = 0; k < tables.points; k++) {
        tables.values[k][0] += last * k * step;
        tables.values[k][1] -= last;
    }
    coulomb_system *resident = create(&fluid, options);
    assert_int_equal(assert_right_across(short_cutoff, resident, &fluid, options),
                     COULOMB_PRECISION_MIXED);
    tables_set_lennard_jones(&tables, 0, 0.6, 1);
    assert_ok(set_tables(resident));
    assert_int_equal(assert_right_across(short_cutoff, resident, &fluid, options),
                     COULOMB_PRECISION_DOUBLE);
    coulomb_destroy(resident);
}

TEST(floats_do_beside_an_unused_table_and_for_a_jump_that_is_rounding) {
    make_short_table();
    tables.count = 2;
    tables.ranges[0][1] = 0.6 * pow(2, 1.0 / 6); /* the well's bottom */
    memcpy(tables.ranges[1], (double[]){0.1, 1.5}, sizeof tables.ranges[1]);
    tables_set_lennard_jones(&tables, 0, 0.6, 1);
    tables_set_lennard_jones(&tables, 1, 1.2, 1);
    tables.values[tables.points - 1][1] = -1e-15;
    assert_int_equal(evaluate(&fluid, TABULATED(ALONE, .tolerance = 1e-4), &got).precision,
                     COULOMB_PRECISION_MIXED);
}

TEST(a_pair_below_its_table_fails_the_step_and_no_other_does) {
    static const double shares[] = {0.999, 0.3, 0};
    for (int n = 0; n < 12; n++) {
        name_case("case %d", n);
        make_fluid(2, n % 2, 500, 2);
        const double first = tables.ranges[2][0];
        make_pair(2, 3, 1.001 * first);
        if (n >= 6)
            sample_list(&fluid, 0, 1, 0);
        fluid.vdw_scales[0] = 0.5;
        coulomb_system *resident = create(&fluid, TABULATED(ALONE));
        fluid.positions[5] = 1 + shares[n % 3] * first;
        assert_fails(step_all(resident, &fluid, &got), COULOMB_E_INVALID,
                     "atoms 0 and 1 are closer than the first distance");
        assert_fails(try_create(&fluid, TABULATED(ALONE)), COULOMB_E_INVALID, "atoms 0 and 1");
        if (n >= 6)
            fluid.vdw_scales[0] = 0;
        else
            fluid.types[0] = fluid.types[1] = 1;
        assert_ok(set_tables(resident));
        assert_ok(step_all(resident, &fluid, &got));
        assert_true(got.totals.energy == 0 && norm_of(got.forces, NULL, 6) == 0);
        coulomb_destroy(resident);
    }
}

/* The planner's trials shake the atoms, which must not count. */
TEST(a_crystal_just_inside_its_table_is_planned) {
    make_fluid(2, GEOMETRIC, 200, 2.2);
    sample_cube(&fluid, 4);
    for (int i = 0; i < 64; i++) {
        const int place[3] = {i % 4, i / 4 % 4, i / 16};
        sample_add(&fluid, place[0], place[1], place[2],
                   (place[0] + place[1] + place[2]) % 2 - 0.5);
        fluid.types[i] = 2;
    }
    fluid.has_vdw = fluid.has_types = true;
    fluid.tables = &tables;
    tables.ranges[0][0] = 0.999;
    tables_set_lennard_jones(&tables, 0, 0.9, 0.1);
    give_dispersions(&tables, 0.5);
    const coulomb_options *options = TABULATED(.tolerance = 1e-4);
    coulomb_system *resident = create(&fluid, options);
    assert_follows(resident, options);
    coulomb_destroy(resident);
}

TEST(dispersion_goes_on_past_each_table) {
    static const double tolerances[] = {1e-3, 1e-5, 1e-7};
    for (int n = 0; n < 3; n++) {
        name_case("case %d", n);
        make_fluid(n ? 40 : 6, n % 2, 400, n == 1 ? 2.4 : 1.2);
        give_dispersions(&tables, 0.3);
        const coulomb_options *options = TABULATED(.tolerance = tolerances[n]);
        const coulomb_plan plan = evaluate(&fluid, options, &got);
        assert_true(plan.vdw_order > 0 && plan.vdw_tolerance == tolerances[n]);
        direct_answer(&fluid, options, &exact);
        assert_agree(&fluid, &got, &exact, tolerances[n]);
    }
}

TEST(a_pair_high_on_a_wall_does_not_stop_the_dispersion_mesh) {
    make_fluid(40, GEOMETRIC, MOST_TABLE_POINTS, 1.5);
    give_dispersions(&tables, 0.3);
    tables.ranges[0][0] = 0.005;
    tables_set_lennard_jones(&tables, 0, 0.3, 1);
    fluid.types[38] = fluid.types[39] = 2;
    const coulomb_options *options = TABULATED(.tolerance = 1e-4);
    for (int n = 0; n < 3; n++) {
        name_case("case %d", n);
        for (int c = 0; c < 3; c++)
            fluid.positions[3 * 39 + c] = fluid.positions[3 * 38 + c] + 0.1 / (1 + 2 * n);
        coulomb_system *resident = create(&fluid, options);
        assert_follows(resident, options);
        coulomb_destroy(resident);
    }
}

/* Unlisted atoms may then be as close as they like. */
TEST(dispersion_needs_no_table_and_goes_with_coulombs_mesh_alone) {
    static outputs coulomb;
    make_fluid(40, LINEAR, 2, 1);
    memset(tables.indices, -1, sizeof tables.indices);
    tables.count = tables.points = 0;
    give_dispersions(&tables, 1);
    for (int k = 0; k < 6; k++) {
        fluid.positions[6 + k] = fluid.positions[k % 3] + (k < 3 ? 0.02 : 0);
        fluid.types[k] = 3;
    }
    coulomb_options options =
        *OPTIONS(.terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF, .cutoff = 1.6, .alpha = 2);
    fluid.has_vdw = false;
    fluid.charges[3] = fluid.charges[2] = 0;
    evaluate(&fluid, &options, &coulomb);
    fluid.has_vdw = true;
    fluid.positions[9] += 1e-6; /* the reference takes an atom at no distance for the atom itself */
    direct_answer(&fluid, TABULATED(ALONE, .vdw_cutoff = 1.6), &exact);
    add_outputs(&fluid, &coulomb, &exact);
    options.terms |= COULOMB_TERM_VDW;
    options.vdw = COULOMB_VDW_TABULATED;
    options.vdw_cutoff = 1.6;
    const coulomb_plan plan = evaluate(&fluid, &options, &got);
    assert_true(plan.vdw_order > 0 && plan.alpha == 2);
    assert_agree(&fluid, &got, &exact, 2e-4); /* both sums of Coulomb's may err */
}

TEST(each_atom_gets_its_share_of_energy_and_virial) {
    static multipole_sample sites;
    for (int n = 0; n < 3; n++) {
        name_case("case %d", n);
        multipoles_start(&sites, 20, COULOMB_BOUNDARY_PERIODIC);
        multipoles_list_pairs(&sites);
        multipoles_give_vdw(&sites, true);
        sites.outputs = COULOMB_OUTPUT_ATOM_ENERGIES | COULOMB_OUTPUT_ATOM_VIRIALS;
        sample_give_tables(&sites.base, &tables, n % 2, 300, n ? 4 : 9);
        for (int number = 0; number < tables.count; number++)
            tables_set_lennard_jones(&tables, number, 1 + 0.1 * number, 0.5);
        if (n == 2)
            give_dispersions(&tables, 4);
        assert_multipoles_right(&sites, TABULATED(.tolerance = n == 1 ? 1e-7 : 1e-4));
    }
}

static void change_tables(int what) {
    if (what == 0)
        tables_set_lennard_jones(&tables, 2, 0.33, 2);
    if (what == 1) { /* the largest shrinks */
        tables.ranges[0][1] = 0.8;
        tables_set_lennard_jones(&tables, 0, 0.3, 1);
    }
    if (what == 2) {
        tables.ranges[3][1] = 1.5;
        tables_set_lennard_jones(&tables, 3, 0.3, 0.5);
    }
    if (what == 3) {
        tables.indices[1][1] = 2;
        tables.indices[2][3] = tables.indices[3][2] = COULOMB_NO_TABLE;
    }
    for (int i = 0; i < fluid.atoms && what == 4; i++)
        fluid.types[i] = fluid.types[i] ? (i + fluid.types[i]) % SAMPLE_TYPES : 0;
    for (int pair = 0; pair < fluid.pair_count && what == 5; pair++)
        fluid.vdw_scales[pair] = 1 - fluid.vdw_scales[pair];
    if (what == 6)
        tables.dispersions[2] *= 1.02;
}

TEST(all_of_it_changes_between_steps_with_no_new_plan) {
    for (int with_mesh = 0; with_mesh < 2; with_mesh++) {
        make_fluid(with_mesh ? 30 : 200, with_mesh, 300, 1.5);
        if (with_mesh)
            give_dispersions(&tables, 0.1);
        const coulomb_options *options =
            TABULATED(WITH_FIELD, .vdw_cutoff = 1.5, .tolerance = with_mesh ? 3e-5 : 1e-4);
        coulomb_system *resident = create(&fluid, options);
        for (int what = 0; what < 7; what++) {
            name_case("change %d, with_mesh %d", what, with_mesh);
            change_tables(what);
            assert_ok(set_tables(resident));
            const uint32_t notes = assert_follows(resident, options);
            if (!with_mesh)
                assert_int_equal(notes, 0);
            else if (what != 4) /* which gives the mesh other charges */
                assert_false(notes & COULOMB_NOTE_RECHOSEN);
        }
        coulomb_destroy(resident);
    }
}

TEST(a_first_table_or_dispersion_or_another_scale_is_followed) {
    make_fluid(30, GEOMETRIC, 300, 1.5);
    tables.has_dispersions = true;
    good = tables;
    memset(tables.values, 0, sizeof tables.values);
    const coulomb_options *options = TABULATED(WITH_FIELD);
    coulomb_system *resident = create(&fluid, options);
    for (int n = 0; n < 5; n++) {
        name_case("case %d", n);
        if (n == 1)
            tables = good;
        if (n == 2)
            tables.indices[0][0] = 1;
        if (n == 3)
            give_dispersions(&tables, 0.3);
        if (n == 4)
            tables_set_lennard_jones(&tables, 0, 0.3, 1e6);
        assert_ok(set_tables(resident));
        assert_follows(resident, options);
    }
    coulomb_destroy(resident);
}

/* A spare has a table with a type that no atom has, so it has its place in the lists. */
TEST(spare_atoms_are_switched_on_and_off_with_no_new_plan) {
    enum { ATOMS = 120, SPARES = 12 };
    make_fluid(ATOMS, GEOMETRIC, 300, 1.5);
    tables.indices[0][1] = tables.indices[1][0] = 0;
    for (int i = 0; i < ATOMS; i++) {
        fluid.types[i] = i < SPARES ? 0 : 2 + i % 2;
        fluid.charges[i] *= i >= SPARES;
    }
    const coulomb_options *options = TABULATED(.free_charges = COULOMB_ON, .tolerance = 1e-4);
    coulomb_system *resident = create(&fluid, options);
    for (int move = 0; move < SPARES; move++) {
        name_case("move %d", move);
        const int first = 2 * (move % (SPARES / 2));
        for (int i = first; i < first + 2; i++) {
            fluid.types[i] = fluid.types[i] ? 0 : 2 + i % 2;
            fluid.charges[i] = fluid.types[i] ? 1 - 2 * (i % 2) : 0;
        }
        assert_ok(coulomb_set_parameters(resident, PARAMETERS(.types = fluid.types)));
        assert_false(assert_follows(resident, options) & COULOMB_NOTE_RECHOSEN);
    }
    coulomb_destroy(resident);
}

/* Each is refused both at first and later, when it leaves the system as it was. */
TEST(bad_numbers_are_refused_by_name) {
    make_fluid(20, GEOMETRIC, 50, 1.5);
    give_dispersions(&tables, 0.1);
    good = tables;
    const coulomb_options *options = TABULATED(WITH_FIELD, .vdw_cutoff = 1.5);
    coulomb_system *resident = create(&fluid, options);
    const struct {
        double *real;
        int32_t *whole;
        double value;
        const char *words;
    } cases[] = {
        {&tables.ranges[1][0], NULL, 0, "the first distance of table 1"},
        {&tables.ranges[1][0], NULL, NAN, "the first distance of table 1"},
        {&tables.ranges[2][0], NULL, 1.4, "the first distance of table 2"},
        {&tables.ranges[3][1], NULL, INFINITY, "the cutoff of table 3"},
        {&tables.ranges[3][1], NULL, 1.501, "table 3, 1.501, is past vdw_cutoff 1.5"},
        {&tables.values[107][0], NULL, NAN, "point 7 of table 2"},
        {&tables.values[199][1], NULL, -INFINITY, "point 49 of table 3"},
        {&tables.dispersions[2], NULL, -1, "the dispersion of type 2"},
        {NULL, &tables.indices[2][2], 4, "the table of types 2 and 2, 4"},
        {NULL, &tables.indices[2][2], -2, "the table of types 2 and 2, -2"},
        {NULL, &tables.indices[1][2], 0, "table_indices is not symmetric"},
        {NULL, &fluid.types[19], SAMPLE_TYPES, "the type of atom 19"},
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const int32_t type = fluid.types[19];
        if (cases[c].real)
            *cases[c].real = cases[c].value;
        else
            *cases[c].whole = (int32_t)cases[c].value;
        assert_fails(try_create(&fluid, options), COULOMB_E_INVALID, cases[c].words);
        assert_fails(set_tables(resident), COULOMB_E_INVALID, cases[c].words);
        tables = good;
        fluid.types[19] = type;
    }
    assert_follows(resident, options);
    coulomb_destroy(resident);
}

#define assert_refused(change, options, status, words)                                             \
    do {                                                                                           \
        coulomb_description given = sample_description(&fluid);                                    \
        coulomb_system *none = NULL;                                                               \
        change;                                                                                    \
        assert_fails(coulomb_create(world.connection, &given, options, &none), status, words);     \
    } while (0)

TEST(what_does_not_go_with_tables_is_refused_by_name) {
    enum { INVALID = COULOMB_E_INVALID, UNSUPPORTED = COULOMB_E_UNSUPPORTED };
    make_fluid(20, LINEAR, 50, 1.5);
    const coulomb_options *plain = TABULATED(WITH_FIELD);
    assert_refused(, TABULATED(.tail_correction = COULOMB_ON), UNSUPPORTED, "no tail_correction");
    assert_refused(, TABULATED(.vdw_switch = 1), UNSUPPORTED, "no vdw_switch");
    assert_refused(, TABULATED(.combination = 1), UNSUPPORTED, "no combination");
    assert_refused(, OPTIONS(.vdw = COULOMB_VDW_PME, .vdw_cutoff = 2), INVALID,
                   "'table_indices' needs vdw 'tabulated'");
    assert_refused(given.vdw_parameters = fluid.vdw_parameters[0], plain, UNSUPPORTED,
                   "no array 'vdw_parameters'");
    assert_refused(given.type_table = fluid.type_table[0][0], plain, UNSUPPORTED, "'type_table'");
    assert_refused(given.table_values = NULL, plain, INVALID, "'table_values' is missing");
    assert_refused(given.table_indices = NULL, plain, INVALID, "'table_indices' is missing");
    assert_refused(given.types = NULL, plain, INVALID, "'types' is missing");
    assert_refused(given.type_count = 0, plain, INVALID, "needs a type_count");
    assert_refused(given.table_points = 1, plain, INVALID, "table_points must be 2 or more");
    assert_refused(given.table_count = 0, plain, INVALID, "needs a table or a vdw_cutoff");
    assert_refused(given.table_spacing = 2, plain, UNSUPPORTED, "table_spacing 2");
    assert_refused(given.table_fit = 2, plain, UNSUPPORTED, "table_fit 2");
    assert_refused(given.table_points = COULOMB_MAX_TABLE_POINTS / 4 + 1, plain, COULOMB_E_LIMIT,
                   "4 tables of 1048577 points");
    assert_refused(given.table_points = 1ULL << 62, plain, COULOMB_E_LIMIT, "4 tables");
    assert_refused((given.type_dispersions = tables.dispersions, given.boundary = 4), plain,
                   UNSUPPORTED, "type_dispersions needs a cell that is periodic");

    coulomb_system *resident = create(&fluid, plain);
    assert_fails(
        coulomb_set_parameters(resident, PARAMETERS(.type_dispersions = tables.dispersions)),
        INVALID, "type_dispersions needs a system that was created with them");
    assert_fails(coulomb_set_parameters(resident, PARAMETERS(.sigmas = fluid.sigmas)), UNSUPPORTED,
                 "no array 'sigmas'");
    tables.ranges[0][1] = 1.6;
    assert_fails(set_tables(resident), INVALID, "is past vdw_cutoff 1.5");
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_interpolated_as_defined),
        cmocka_unit_test(a_fit_to_the_forces_keeps_the_columns_apart),
        cmocka_unit_test(slabs_and_open_systems_take_them),
        cmocka_unit_test(a_long_geometric_table_is_lennard_jones_in_any_units),
        cmocka_unit_test(a_table_ends_at_its_own_cutoff),
        cmocka_unit_test(a_force_that_jumps_at_its_tables_end_keeps_the_tolerance_there),
        cmocka_unit_test(a_table_that_ends_smoothly_keeps_floats_until_a_new_one_jumps),
        cmocka_unit_test(floats_do_beside_an_unused_table_and_for_a_jump_that_is_rounding),
        cmocka_unit_test(a_pair_below_its_table_fails_the_step_and_no_other_does),
        cmocka_unit_test(a_crystal_just_inside_its_table_is_planned),
        cmocka_unit_test(dispersion_goes_on_past_each_table),
        cmocka_unit_test(a_pair_high_on_a_wall_does_not_stop_the_dispersion_mesh),
        cmocka_unit_test(dispersion_needs_no_table_and_goes_with_coulombs_mesh_alone),
        cmocka_unit_test(each_atom_gets_its_share_of_energy_and_virial),
        cmocka_unit_test(all_of_it_changes_between_steps_with_no_new_plan),
        cmocka_unit_test(a_first_table_or_dispersion_or_another_scale_is_followed),
        cmocka_unit_test(spare_atoms_are_switched_on_and_off_with_no_new_plan),
        cmocka_unit_test(bad_numbers_are_refused_by_name),
        cmocka_unit_test(what_does_not_go_with_tables_is_refused_by_name),
    };
    return RUN_SUITE(tests);
}
