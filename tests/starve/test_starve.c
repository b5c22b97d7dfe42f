/* Refuses each allocation of the daemon, its back end and the library in turn. The daemon must end
 * up holding nothing, which sets leaks apart from caches. */
#include "tests/starve/life.h"
#include "tests/starve/witness.h"
#include "tests/support/full_sample.h"

static multipole_sample sites;

/* The calls end with NULL. */
static void starve(uint32_t connect_flags, const coulomb_options *options,
                   const starved_call *const *calls) {
    const long client_before = sweep_refusals(SIDE_CLIENT);
    const long daemon_before = sweep_refusals(SIDE_DAEMON);
    life_end(); /* what a failed test has left */
    witness_leave();
    assert_true(starved_daemon_start());
    witness_arrive();
    life_begin(&sites, options, connect_flags);
    for (; *calls; calls++) {
        sweep(*calls, !(connect_flags & COULOMB_CONNECT_NO_RECOVERY));
        life_end();
        witness_check_all_returned();
    }
    witness_leave();
    starved_daemon_stop();
    const long in_client = sweep_refusals(SIDE_CLIENT) - client_before;
    const long in_daemon = sweep_refusals(SIDE_DAEMON) - daemon_before;
    print_message("refused %ld allocations in the library and %ld in the daemon\n", in_client,
                  in_daemon);
    assert_true(in_client > 0 && in_daemon > 0);
}

#define CALLS(...) ((const starved_call *[]){__VA_ARGS__, NULL})

/* A recovery would hide most failures. */
#define STARVE(options, ...) starve(COULOMB_CONNECT_NO_RECOVERY, options, CALLS(__VA_ARGS__))

static void make_molecules(int atoms) {
    sites.has = sites.outputs = 0;
    sample_ions(&sites.base, atoms);
    sample_bind_dipoles(&sites.base, 0.5);
}

/* Planning is the same on any carrier. */
static void skip_unless_local(void) {
    if (!world.is_local)
        skip();
}

TEST(a_daemon_that_cannot_start_says_why) {
    long nth = 1;
    for (;; nth++) {
        write_file("daemon.log", "");
        ledger_arm("start", nth, 1U << SIDE_DAEMON, false);
        const bool has_started = starved_daemon_start();
        if (ledger_disarm() == SIDES) {
            assert_true(has_started);
            break;
        }
        if (has_started) { /* a GPU is opened again, and the first try must leave nothing */
            assert_int_equal(world_backend(), COULOMB_BACKEND_CUDA);
            starved_daemon_stop();
            continue;
        }
        assert_contains(read_file("daemon.log"), "memory");
        assert_int_equal(ledger_held(SIDE_DAEMON), 0);
    }
    starved_daemon_stop();
    print_message("refused %ld allocations in the daemon\n", nth - 1);
    assert_true(nth > 1);
}

TEST(a_system_with_a_mesh_leaks_nothing) {
    make_molecules(8);
    sample_give_vdw(&sites.base);
    STARVE(OPTIONS(.tolerance = LIFE_TOLERANCE, .method = COULOMB_METHOD_PME,
                   .vdw = COULOMB_VDW_POTENTIAL_SHIFT, .vdw_cutoff = 1),
           &creating, &stepping, &timing, &choosing_again, &changing, &destroying);
}

TEST(the_plain_sum_for_any_charges_leaks_nothing) {
    skip_unless_local();
    make_molecules(4);
    STARVE(OPTIONS(.tolerance = LIFE_TOLERANCE, .method = COULOMB_METHOD_EWALD,
                   .free_charges = COULOMB_ON),
           &creating);
}

/* With nothing to choose, the daemon does without a measurement that it has no memory for. */
TEST(fixed_parameters_leak_nothing) {
    skip_unless_local();
    make_molecules(32);
    sample_give_types(&sites.base);
    STARVE(OPTIONS(.tolerance = LIFE_TOLERANCE, .method = COULOMB_METHOD_P3M,
                   .differentiation = COULOMB_DIFFERENTIATION_IK, .cutoff = 1.5, .alpha = 1.8,
                   .grid = {10, 10, 10}, .order = 5, .vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1),
           &creating, &checking);
}

TEST(multipoles_leak_nothing) {
    make_full_sample(&sites, 8, 0);
    STARVE(OPTIONS(.tolerance = LIFE_TOLERANCE, .method = COULOMB_METHOD_PME), &creating, &stepping,
           &choosing_again);
}

TEST(a_solver_leaks_nothing) {
    skip_unless_local();
    multipoles_start(&sites, 8, COULOMB_BOUNDARY_PERIODIC);
    multipoles_give_widths(&sites, 0.8);
    give_solver(&sites, EQUILIBRATES);
    give_groups(&sites, 2, 1);
    give_group_charges(&sites, 1);
    STARVE(OPTIONS(.tolerance = LIFE_TOLERANCE, .method = COULOMB_METHOD_PME), &creating, &stepping,
           &checking);
}

TEST(connections_and_batches_leak_nothing) {
    make_molecules(4);
    STARVE(OPTIONS(.tolerance = LIFE_TOLERANCE), &connecting, &batching, &batching_twice);
}

TEST(a_report_is_whole_or_refused) {
    make_molecules(4);
    STARVE(OPTIONS(.tolerance = LIFE_TOLERANCE), &reporting);
}

/* A cutoff leaves the daemon little to plan. */
TEST(members_leak_nothing) {
    make_molecules(8);
    STARVE(OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 0.9), &joining);
}

TEST(a_client_that_recovers_leaks_nothing) {
    make_molecules(8);
    starve(0, OPTIONS(.method = COULOMB_METHOD_CUTOFF, .cutoff = 0.9),
           CALLS(&creating, &stepping, &batching, &recovering));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_daemon_that_cannot_start_says_why),
        cmocka_unit_test(a_system_with_a_mesh_leaks_nothing),
        cmocka_unit_test(the_plain_sum_for_any_charges_leaks_nothing),
        cmocka_unit_test(fixed_parameters_leak_nothing),
        cmocka_unit_test(multipoles_leak_nothing),
        cmocka_unit_test(a_solver_leaks_nothing),
        cmocka_unit_test(connections_and_batches_leak_nothing),
        cmocka_unit_test(a_report_is_whole_or_refused),
        cmocka_unit_test(members_leak_nothing),
        cmocka_unit_test(a_client_that_recovers_leaks_nothing),
    };
    return RUN_SUITE(tests);
}
