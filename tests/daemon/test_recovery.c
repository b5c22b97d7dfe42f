/* Clients outlive their daemon. */
#include "tests/faulty/cues.h"
#include "tests/support/full_sample.h"
#include "tests/support/pile.h"
#include "tests/support/supervisor.h"
#include "tests/support/table_sample.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static sample ions, others;
static outputs got, before, exact;

static const char *own_endpoint(void) {
    return world.is_local ? "unix:own" : "ipc://own";
}

static supervisor *supervise_own(void) {
    return supervise(WORDS("--listen", own_endpoint()));
}

static void make_two_states(void) {
    sample_ions(&ions, 40);
    ions.has_state_b = true;
    memcpy(ions.charges_b, ions.charges, sizeof ions.charges);
}

static void assert_steps(coulomb_system *resident, const sample *system, uint32_t notes) {
    assert_ok(step_all(resident, system, &got));
    assert_right(system, &got, 1e-4);
    assert_int_equal(got.totals.notes, notes);
}

TEST(a_restart_keeps_the_description_the_inputs_and_the_buffers) {
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 60);
    sample_bind_dipoles(&ions, 0.5);
    sample_give_vdw(&ions);
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1.5);
    coulomb_system *resident = create_on(connection, &ions, options);
    coulomb_buffers own = COULOMB_INIT(coulomb_buffers), later = own;
    assert_ok(coulomb_get_buffers(resident, &own));
    for (int round = 0; round < 3; round++) {
        sample_shake(&ions, 0.01);
        sample_scale(&ions, 0.999);
        ions.charges[round] *= 1.01;
        assert_ok(step_all(resident, &ions, &before));
        restart_daemon(manager, round ? SIGKILL : SIGTERM);
        if (round == 2) {
            sample_shake(&ions, 0.01);
            memcpy(own.positions, ions.positions, 180 * sizeof(double));
        }
        assert_ok(coulomb_evaluate(resident,
                                   STEP(.positions = round == 2 ? own.positions : NULL,
                                        .forces = own.forces, .potentials = got.potentials,
                                        .flags = COULOMB_STEP_ENERGY),
                                   memcpy(&got.totals, &before.totals, sizeof got.totals)));
        assert_int_equal(got.totals.notes, COULOMB_NOTE_RECOVERED);
        memcpy(got.forces, own.forces, 180 * sizeof(double));
        direct_answer(&ions, options, &exact);
        assert_agree(&ions, &got, &exact, 1e-4);
    }
    assert_ok(coulomb_get_buffers(resident, &later));
    assert_memory_equal(&own, &later, sizeof own);
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

/* The step after a restart brings nothing, so the new daemon has only what the library has kept. */
static void assert_inputs_outlast_the_daemon(unsigned solver) {
    static multipole_sample sites;
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    make_full_sample(&sites, 30, solver);
    const coulomb_options *options = OPTIONS(.tolerance = 1e-4);
    const coulomb_description description = multipoles_description(&sites);
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(connection, &description, options, &resident));
    for (int round = 0; round < 2; round++) {
        vary_inputs(&sites, EVERY_ARRAY);
        if (round == 1) /* the system is then created anew from this step's arrays */
            sample_scale(&sites.base, 1.4);
        const uint32_t notes =
            assert_step_right(resident, &sites, options, EVERY_ARRAY)->base.totals.notes;
        assert_true(round == 0 || notes & COULOMB_NOTE_RECHOSEN);
        restart_daemon(manager, SIGKILL);
        const coulomb_result *repeated =
            &assert_step_right(resident, &sites, options, 0)->base.totals;
        assert_true(repeated->notes & COULOMB_NOTE_RECOVERED);
    }
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

TEST(a_restart_keeps_the_sources_and_the_further_outputs) {
    assert_inputs_outlast_the_daemon(0);
}

TEST(a_restart_keeps_a_solver_and_its_inputs) {
    assert_inputs_outlast_the_daemon(EQUILIBRATES);
    assert_inputs_outlast_the_daemon(POLARISES);
}

TEST(steps_in_flight_are_repeated_and_a_bad_one_is_still_refused) {
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 30);
    sample_ions(&others, 50);
    coulomb_system *good = create_on(connection, &ions, NULL);
    coulomb_system *bad = create_on(connection, &others, NULL);
    coulomb_system *idle = create_on(connection, &others, NULL);
    const double kept = others.positions[0];
    others.positions[0] = NAN;
    signal_process(manager->daemon, SIGSTOP);
    assert_ok(coulomb_submit(good, STEP(.forces = got.forces)));
    assert_ok(coulomb_submit(bad, STEP(.positions = others.positions)));
    restart_daemon(manager, SIGKILL);
    assert_fails(coulomb_wait(bad, NULL), COULOMB_E_INVALID, "atom 0");
    assert_ok(coulomb_wait(good, NULL));
    direct_sum(&ions, &exact);
    assert_at_most(force_error(&ions, &got, &exact), 1e-4);
    others.positions[0] = kept;
    assert_steps(bad, &others, COULOMB_NOTE_RECOVERED);
    assert_steps(bad, &others, 0);
    coulomb_destroy(idle);
    assert_int_equal(reported_on(connection, "system_count"), 2);
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

TEST(the_latest_plan_and_a_callers_split_are_kept) {
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 100);
    coulomb_system *whole = create_on(connection, &ions, OPTIONS(.method = COULOMB_METHOD_PME));
    coulomb_system *part = create_on(connection, &ions, OPTIONS(.terms = COULOMB_TERM_MESH));
    const coulomb_plan first = plan_of(part);
    sample_scale(&ions, 1.4);
    assert_steps(whole, &ions, COULOMB_NOTE_RECHOSEN | COULOMB_NOTE_CHECKED);
    assert_ok(step_all(part, &ions, &before));
    const coulomb_plan rechosen = plan_of(whole);
    restart_daemon(manager, SIGKILL);

    assert_steps(whole, &ions, COULOMB_NOTE_RECOVERED);
    const coulomb_plan restored = plan_of(whole);
    assert_memory_equal(&restored, &rechosen, offsetof(coulomb_plan, vdw_tolerance));
    assert_ok(step_all(part, &ions, &got));
    assert_true(plan_of(part).alpha == first.alpha && plan_of(part).cutoff == first.cutoff);
    assert_at_most(force_error(&ions, &got, &before), 1e-9);
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

static void assert_recovers(coulomb_system *resident, const coulomb_options *options) {
    assert_ok(step_all(resident, &ions, &got));
    assert_true(got.totals.notes & COULOMB_NOTE_RECOVERED);
    direct_answer(&ions, options, &exact);
    assert_agree(&ions, &got, &exact, 1e-4);
}

TEST(the_latest_tables_are_kept_with_the_first_ones_cutoff) {
    static sample_tables tables;
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 40);
    sample_give_tables(&ions, &tables, COULOMB_SPACING_GEOMETRIC, 200, 1.5);
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_TABULATED);
    coulomb_system *resident = create_on(connection, &ions, options);
    for (int grows = 0; grows < 2; grows++) {
        tables.ranges[0][1] = grows ? 1.5 : 0.7;
        tables_set_lennard_jones(&tables, 0, 0.3, 2);
        assert_ok(coulomb_set_parameters(resident, PARAMETERS(.table_ranges = tables.ranges[0],
                                                              .table_values = tables.values[0])));
        restart_daemon(manager, SIGKILL);
        assert_recovers(resident, options);
    }
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

TEST(the_latest_parameters_are_kept_and_none_that_failed) {
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 40);
    sample_bind_dipoles(&ions, 0.5);
    sample_give_vdw(&ions);
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1.5);
    coulomb_description description = sample_description(&ions);
    description.coulomb_scales = NULL;
    coulomb_system *resident = NULL;
    assert_ok(coulomb_create(connection, &description, options, &resident));
    enum { LOST_AFTER, LOST_BEFORE, LOST_BEFORE_REFUSAL, TIMED_OUT, CASES };
    for (int c = 0; c < CASES; c++) {
        name_case("case %d", c);
        others = ions;
        others.scales[c] = others.epsilons[c] = c == LOST_BEFORE_REFUSAL ? NAN : 0.9;
        if (c == LOST_BEFORE || c == LOST_BEFORE_REFUSAL)
            restart_daemon(manager, SIGKILL);
        if (c == TIMED_OUT) {
            signal_process(manager->daemon, SIGSTOP);
            assert_ok(coulomb_set_timeout(connection, 0.1));
        }
        const coulomb_status status = coulomb_set_parameters(
            resident, PARAMETERS(.epsilons = others.epsilons, .coulomb_scales = others.scales));
        assert_int_equal(status, c == TIMED_OUT             ? COULOMB_E_TIMEOUT
                                 : c == LOST_BEFORE_REFUSAL ? COULOMB_E_INVALID
                                                            : COULOMB_OK);
        if (status == COULOMB_OK)
            ions = others;
        signal_process(manager->daemon, SIGCONT);
        assert_ok(coulomb_set_timeout(connection, 300));
        if (c == LOST_AFTER)
            restart_daemon(manager, SIGKILL);
        assert_recovers(resident, options);
    }
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

TEST(creations_batches_and_reports_find_the_new_daemon) {
    static pile all;
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 20);
    for (int round = 0; round < 2; round++) {
        pile_start(&all, 1e-4);
        pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
        assert_ok(coulomb_evaluate_batch(connection, &all.batch));
        pile_assert_right(&all);
        restart_daemon(manager, SIGKILL);
    }
    assert_int_equal(reported_on(connection, "pid"), manager->daemon);
    signal_process(manager->daemon, SIGKILL);
    assert_steps(create_on(connection, &ions, NULL), &ions, 0);
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

TEST(the_deadline_holds_and_short_waits_add_up) {
    pid_t daemon = start_daemon("--listen", own_endpoint(), NULL);
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 200);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    stop_process(daemon, SIGKILL);
    assert_ok(coulomb_set_timeout(connection, 0.3));
    assert_fails(step_all(resident, &ions, &got), COULOMB_E_TIMEOUT, "none was back in time");
    assert_fails(coulomb_get_report(connection, &(const char *){NULL}), COULOMB_E_TIMEOUT, "lost");

    daemon = start_daemon("--listen", own_endpoint(), NULL);
    assert_ok(coulomb_set_timeout(connection, 1e-4));
    coulomb_status status = COULOMB_OK;
    AWAIT((status = coulomb_wait(resident, &got.totals)) != COULOMB_E_TIMEOUT);
    assert_ok(status);
    assert_right(&ions, &got, 1e-4);
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(a_device_fault_ends_the_daemon_and_not_the_client) {
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    sample_ions(&ions, 40);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    write_file(CUE_FAULT_ONCE, "");
    for (int step = 0; step < 1000 && !(step && got.totals.notes); step++)
        assert_ok(step_all(resident, &ions, &got));
    assert_int_equal(got.totals.notes, COULOMB_NOTE_RECOVERED);
    assert_right(&ions, &got, 1e-4);
    assert_int_equal(manager->last_status, 1);
    assert_contains(last_logged("the device has failed"), "illegal memory access");
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

TEST(a_request_that_kills_the_daemon_twice_is_reported) {
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    coulomb_connection *bystander = connect_to(own_endpoint());
    make_two_states();
    coulomb_system *resident = create_on(connection, &ions, NULL);
    coulomb_system *innocent = create_on(bystander, &ions, NULL);
    assert_fails(coulomb_evaluate(resident, STEP(.lambda = CUE_LAMBDA_POISON), NULL),
                 COULOMB_E_DISCONNECTED, "lost twice");
    assert_steps(resident, &ions, COULOMB_NOTE_RECOVERED);
    await_starts(manager, 3);
    assert_int_equal(manager->starts, 3);

    sample_ions(&others, CUE_ATOMS_POISON);
    const coulomb_description poison = sample_description(&others);
    assert_fails(coulomb_create(connection, &poison, NULL, &(coulomb_system *){NULL}),
                 COULOMB_E_DISCONNECTED, "lost twice");
    assert_steps(innocent, &ions, COULOMB_NOTE_RECOVERED);
    await_starts(manager, 5);
    assert_int_equal(manager->starts, 5);
    coulomb_disconnect(connection);
    coulomb_disconnect(bystander);
    supervisor_stop(manager);
}

TEST(a_loss_before_a_step_does_not_count_against_it) {
    supervisor *manager = supervise_own();
    coulomb_connection *connection = connect_to(own_endpoint());
    make_two_states();
    coulomb_system *resident = create_on(connection, &ions, NULL);
    restart_daemon(manager, SIGKILL);
    assert_int_equal(chdir("/"), 0); /* nor does a relative path lose its meaning */
    const coulomb_status status =
        coulomb_evaluate(resident, STEP(.lambda = CUE_LAMBDA_POISON), NULL);
    assert_int_equal(chdir(world.folder), 0);
    assert_fails(status, COULOMB_E_DISCONNECTED, "lost twice");
    await_starts(manager, 4);
    coulomb_disconnect(connection);
    supervisor_stop(manager);
}

TEST(a_system_waits_for_room_or_finds_it_elsewhere) {
    const pid_t first = start_daemon("--listen", own_endpoint(), NULL);
    char list[64];
    snprintf(list, sizeof list, "%s,unix:small,%s", own_endpoint(), "unix:busy");
    coulomb_connection *connection = connect_to(list);
    sample_ions(&ions, 50);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    const pid_t small = start_daemon("--listen", "unix:small", "--max-atoms", "49", NULL);
    const pid_t busy = start_daemon("--listen", "unix:busy", "--max-systems", "1", NULL);
    coulomb_connection *rival = connect_to("unix:busy");
    create_on(rival, &ions, NULL);
    stop_process(first, SIGKILL);

    assert_ok(coulomb_set_timeout(connection, 0.1));
    assert_fails(step_all(resident, &ions, &got), COULOMB_E_TIMEOUT, "in time");
    AWAIT(coulomb_wait(resident, NULL) != COULOMB_E_TIMEOUT ||
          strstr(coulomb_last_error(), "(max-systems)"));
    assert_contains(coulomb_last_error(), "max-systems");
    coulomb_disconnect(rival);
    assert_ok(coulomb_set_timeout(connection, 60));
    assert_ok(coulomb_wait(resident, &got.totals));
    assert_right(&ions, &got, 1e-4);
    assert_string_equal(coulomb_endpoint(connection), "unix:busy");
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(small, SIGTERM) + stop_process(busy, SIGTERM), 0);
}

TEST(sigterm_finishes_the_steps_in_flight) {
    const pid_t daemon = start_program(FAULTY_DAEMON, WORDS("--listen", own_endpoint()));
    const coulomb_connect_options *once =
        CONNECT(.endpoint = own_endpoint(), .timeout = 60, .flags = COULOMB_CONNECT_NO_RECOVERY);
    coulomb_connection *connection = NULL, *idle = NULL;
    assert_ok(coulomb_connect(once, &connection));
    assert_ok(coulomb_connect(once, &idle));
    make_two_states();
    coulomb_system *running = create_on(connection, &ions, NULL);
    coulomb_system *waiting = create_on(connection, &ions, NULL);
    assert_ok(coulomb_submit(running, STEP(.lambda = CUE_LAMBDA_HOLD, .forces = got.forces)));
    AWAIT(access(CUE_HELD, F_OK) == 0);
    assert_ok(coulomb_submit(waiting, STEP(.forces = before.forces)));
    assert_int_equal(reported_on(connection, "system_count"), 2); /* so both have arrived */
    signal_process(daemon, SIGTERM);
    AWAIT(access("own", F_OK) != 0);
    assert_fails(coulomb_get_report(idle, &(const char *){NULL}), COULOMB_E_DISCONNECTED, "lost");
    coulomb_disconnect(idle);
    write_file(CUE_RELEASE, "");
    assert_int_equal(stop_process(daemon, 0), 0);

    assert_ok(coulomb_wait(running, NULL));
    assert_ok(coulomb_wait(waiting, NULL));
    direct_sum(&ions, &exact);
    assert_at_most(fmax(force_error(&ions, &got, &exact), force_error(&ions, &before, &exact)),
                   1e-4);
    assert_fails(step_all(running, &ions, &got), COULOMB_E_DISCONNECTED, "lost");
    coulomb_disconnect(connection);
}

TEST(a_private_daemon_is_started_again) {
    coulomb_connection *connection = NULL;
    assert_ok(
        coulomb_connect(CONNECT(.endpoint = "private", .backend = world_backend()), &connection));
    sample_ions(&ions, 20);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    const pid_t first = (pid_t)reported_on(connection, "pid");
    signal_process(first, SIGKILL);
    AWAIT(step_all(resident, &ions, &got) != COULOMB_OK || got.totals.notes);
    assert_int_equal(got.totals.notes, COULOMB_NOTE_RECOVERED);
    assert_right(&ions, &got, 1e-4);
    assert_int_not_equal(kill(first, 0), 0);
    coulomb_disconnect(connection);
}

TEST(of_several_daemons_the_least_loaded_is_taken_and_then_another) {
    const char *const list = "unix:absent, unix:first,ipc://second,unix:odd,name";
    const char *const endpoints[] = {"unix:first", "ipc://second", "unix:odd,name"};
    pid_t daemon[3];
    coulomb_connection *load[3];
    for (int d = 0; d < 3; d++) {
        const int rank = d < 2 && !world.is_local ? 1 - d : d;
        daemon[d] = start_daemon("--listen", endpoints[d], NULL);
        load[d] = connect_to(endpoints[d]);
        sample_ions(&others, 20 + 10 * rank);
        create_on(load[d], &others, NULL);
    }
    coulomb_connection *connection = connect_to(list);
    sample_ions(&ions, 50);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    for (int rank = 0; rank < 3; rank++) {
        const int d = rank < 2 && !world.is_local ? 1 - rank : rank;
        sample_shake(&ions, 0.01);
        assert_steps(resident, &ions, rank ? COULOMB_NOTE_RECOVERED : 0);
        assert_string_equal(coulomb_endpoint(connection), endpoints[d]);
        stop_process(daemon[d], SIGKILL);
        coulomb_disconnect(load[d]);
    }
    coulomb_disconnect(connection);
    assert_fails(try_connect(list, &connection), COULOMB_E_NO_SERVER, "unix:absent");
    assert_fails(try_connect("unix:first,private", &connection), COULOMB_E_INVALID, "several");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restart_keeps_the_description_the_inputs_and_the_buffers),
        cmocka_unit_test(a_restart_keeps_the_sources_and_the_further_outputs),
        cmocka_unit_test(a_restart_keeps_a_solver_and_its_inputs),
        cmocka_unit_test(steps_in_flight_are_repeated_and_a_bad_one_is_still_refused),
        cmocka_unit_test(the_latest_plan_and_a_callers_split_are_kept),
        cmocka_unit_test(the_latest_parameters_are_kept_and_none_that_failed),
        cmocka_unit_test(the_latest_tables_are_kept_with_the_first_ones_cutoff),
        cmocka_unit_test(creations_batches_and_reports_find_the_new_daemon),
        cmocka_unit_test(the_deadline_holds_and_short_waits_add_up),
        cmocka_unit_test(a_device_fault_ends_the_daemon_and_not_the_client),
        cmocka_unit_test(a_request_that_kills_the_daemon_twice_is_reported),
        cmocka_unit_test(a_loss_before_a_step_does_not_count_against_it),
        cmocka_unit_test(a_system_waits_for_room_or_finds_it_elsewhere),
        cmocka_unit_test(sigterm_finishes_the_steps_in_flight),
        cmocka_unit_test(a_private_daemon_is_started_again),
        cmocka_unit_test(of_several_daemons_the_least_loaded_is_taken_and_then_another),
    };
    return RUN_SUITE(tests);
}
