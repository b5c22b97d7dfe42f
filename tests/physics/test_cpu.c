/* What only the CPU back end has: teams of threads, widths of vector, and floats that hand over to
 * doubles. */
#include "tests/support/compare.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static sample fluid;
static outputs got, exact, first[2];

static pid_t own_daemon;

static coulomb_connection *connect_with(const char *variable, const char *value) {
    setenv(variable, value, 1);
    own_daemon = start_daemon("--listen", "unix:own", NULL);
    unsetenv(variable);
    return connect_to("unix:own");
}

static void hang_up(coulomb_connection *connection) {
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(own_daemon, SIGTERM), 0);
}

static void evaluate_on(coulomb_connection *connection, const coulomb_options *options) {
    coulomb_system *resident = create_on(connection, &fluid, options);
    assert_ok(step_all(resident, &fluid, &got));
    assert_int_equal(plan_of(resident).precision, options->precision);
    coulomb_destroy(resident);
}

static void make_fluid(int atoms, bool has_types) {
    sample_ions(&fluid, atoms);
    (has_types ? sample_give_types : sample_give_vdw)(&fluid);
    sample_skew(&fluid);
    for (int i = 0; i + 1 < atoms; i += 2) {
        sample_list(&fluid, i, i + 1, 0.5 * (i / 2 % 2));
        fluid.vdw_scales[fluid.pair_count - 1] = 0.5 * (i / 2 % 2);
    }
}

TEST(the_number_of_threads_changes_no_bit) {
    const char *const teams[] = {"1", "2", "7"};
    make_fluid(MOST_ATOMS, false);
    for (int team = 0; team < 3; team++) {
        coulomb_connection *connection = connect_with("OMP_NUM_THREADS", teams[team]);
        for (int p = 0; p < 2; p++) {
            name_case("%s threads, precision %d", teams[team], p);
            evaluate_on(connection, OPTIONS(.precision = COULOMB_PRECISION_MIXED + p,
                                            .vdw = COULOMB_VDW_PME, .vdw_cutoff = 2));
            if (team == 0)
                first[p] = got;
            assert_memory_equal(got.forces, first[p].forces, sizeof got.forces);
            assert_memory_equal(got.potentials, first[p].potentials, sizeof got.potentials);
            assert_memory_equal(got.totals.virial, first[p].totals.virial,
                                sizeof got.totals.virial);
            assert_true(got.totals.energy == first[p].totals.energy);
        }
        hang_up(connection);
    }
}

static void assert_pairs_right(coulomb_connection *connection, const char *width) {
    for (int32_t vdw = COULOMB_VDW_CUTOFF; vdw <= COULOMB_VDW_CHARMM_SWITCH; vdw++)
        for (int has_types = 0; has_types < 2; has_types++) {
            make_fluid(vdw % 2 ? 20 : 500, has_types);
            coulomb_options options =
                *OPTIONS(.method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 2, .vdw = vdw,
                         .vdw_cutoff = 2.5,
                         .vdw_switch = vdw >= COULOMB_VDW_FORCE_SWITCH ? 1.5 : 0);
            direct_answer(&fluid, &options, &exact);
            for (int p = 0; p < 2; p++) {
                name_case("%s, form %d, types %d, precision %d", width, vdw, has_types, p);
                options.precision = COULOMB_PRECISION_MIXED + p;
                evaluate_on(connection, &options);
                assert_agree(&fluid, &got, &exact, p ? 1e-11 : 1e-5);
            }
        }
}

/* The least grid's rows are shorter than the vectors that a stencil takes. */
static void assert_meshes_right(coulomb_connection *connection, const char *width) {
    sample_ions(&fluid, 40);
    sample_skew(&fluid);
    direct_sum(&fluid, &exact);
    for (int order = 3; order <= 12; order++)
        for (int is_least = 0; is_least < 2; is_least++) {
            name_case("%s, order %d, least grid %d", width, order, is_least);
            const int edge = is_least ? order : 0;
            const double tolerance = order < 5 ? 1e-3 : 1e-5;
            evaluate_on(connection,
                        OPTIONS(.tolerance = tolerance, .order = order, .grid = {edge, edge, edge},
                                .method = COULOMB_METHOD_PME,
                                .precision = COULOMB_PRECISION_MIXED + order % 2,
                                .pair_kernel = order % 4 < 2 ? COULOMB_PAIR_KERNEL_TABULATED : 0));
            assert_agree(&fluid, &got, &exact, tolerance);
        }
}

/* A processor that lacks one takes the next narrower. */
TEST(every_width_of_vector_is_right) {
    const char *const widths[] = {"baseline", "avx2", "avx512"};
    for (int w = 0; w < 3; w++) {
        coulomb_connection *connection = connect_with("COULOMB_CPU_VECTORS", widths[w]);
        assert_pairs_right(connection, widths[w]);
        assert_meshes_right(connection, widths[w]);
        hang_up(connection);
    }
}

TEST(a_misspelt_width_of_vector_is_refused) {
    setenv("COULOMB_CPU_VECTORS", "avx-2", 1);
    coulomb_connection *connection = NULL;
    const coulomb_status status = try_connect("embedded", &connection);
    unsetenv("COULOMB_CPU_VECTORS");
    assert_fails(status, COULOMB_E_INVALID, "COULOMB_CPU_VECTORS must be");
}

static const coulomb_options in_floats = {.size = sizeof in_floats,
                                          .precision = COULOMB_PRECISION_MIXED,
                                          .method = COULOMB_METHOD_REACTION_FIELD,
                                          .cutoff = 2};

TEST(a_pair_too_close_for_floats_keeps_its_force) {
    for (int digits = 1; digits <= 8; digits++) {
        name_case("1e-%d apart", digits);
        sample_ions(&fluid, 200);
        memcpy(fluid.positions + 3, fluid.positions, 3 * sizeof *fluid.positions);
        fluid.positions[3 + digits % 3] += pow(10, -digits);
        direct_answer(&fluid, &in_floats, &exact);
        evaluate(&fluid, &in_floats, &got);
        assert_at_most(force_error(&fluid, &got, &exact), 1e-5);
    }
}

/* A float's last bit at the far end of this cell is 3e-5. */
TEST(rounding_does_not_grow_with_the_cell) {
    sample_ions(&fluid, 27);
    const double edge = fluid.cell[0];
    for (int atom = 27; atom < 27 * 110; atom++) {
        const double *from = fluid.positions + 3 * (atom - 27);
        sample_add(&fluid, from[0], from[1], from[2] + edge, fluid.charges[atom - 27]);
    }
    fluid.cell[8] *= 110;
    sample_shake(&fluid, 0.02);
    coulomb_options in_doubles = in_floats;
    in_doubles.precision = COULOMB_PRECISION_DOUBLE;
    evaluate(&fluid, &in_doubles, &exact);
    evaluate(&fluid, &in_floats, &got);
    const double error = force_error(&fluid, &got, &exact);
    assert_true(error > 1e-9);
    assert_at_most(error, 2e-6);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_number_of_threads_changes_no_bit),
        cmocka_unit_test(every_width_of_vector_is_right),
        cmocka_unit_test(a_misspelt_width_of_vector_is_refused),
        cmocka_unit_test(a_pair_too_close_for_floats_keeps_its_force),
        cmocka_unit_test(rounding_does_not_grow_with_the_cell),
    };
    return RUN_SUITE(tests);
}
