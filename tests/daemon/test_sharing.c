/* Many clients of one daemon: what they share, and what they leave behind. */
#include "protocol/model/clock.h"
#include "tests/support/compare.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { CLIENTS = 6, SYSTEMS = 2, STEPS = 25 };

static sample ions[SYSTEMS];
static outputs alone[SYSTEMS], got[SYSTEMS];

static const coulomb_options meshed = {.size = sizeof meshed, .method = COULOMB_METHOD_PME};

/* In a child process, where an assertion could not reach the suite. */
static bool gets_the_same_bits_each_step(void) {
    coulomb_connection *connection = NULL;
    coulomb_system *resident[SYSTEMS] = {NULL};
    bool is_well = coulomb_get_report(world.connection, &(const char *){NULL}) == COULOMB_E_STATE &&
                   try_connect(world.endpoint, &connection) == COULOMB_OK;
    for (int s = 0; s < SYSTEMS && is_well; s++) {
        const coulomb_description description = sample_description(&ions[s]);
        is_well = coulomb_create(connection, &description, &meshed, &resident[s]) == COULOMB_OK;
    }
    for (int step = 0; step < STEPS && is_well; step++) {
        memset(got, 0, sizeof got);
        for (int s = 0; s < SYSTEMS; s++)
            is_well &= coulomb_submit(resident[s],
                                      STEP(.positions = ions[s].positions, .forces = got[s].forces,
                                           .flags = COULOMB_STEP_ENERGY)) == COULOMB_OK;
        for (int s = 0; s < SYSTEMS; s++)
            is_well &= coulomb_wait(resident[s], NULL) == COULOMB_OK &&
                       force_error(&ions[s], &got[s], &alone[s]) == 0;
    }
    coulomb_disconnect(connection);
    return is_well;
}

TEST(clients_side_by_side_get_what_each_gets_alone) {
    pid_t children[CLIENTS];
    for (int c = 0; c < CLIENTS; c++) {
        for (int s = 0; s < SYSTEMS; s++) {
            sample_ions(&ions[s], 100 + 150 * s);
            evaluate(&ions[s], &meshed, &alone[s]);
            assert_right(&ions[s], &alone[s], 1e-4);
        }
        if ((children[c] = fork()) == 0)
            _exit(!gets_the_same_bits_each_step());
    }
    for (int c = 0; c < CLIENTS; c++)
        assert_int_equal(stop_process(children[c], 0), 0);
    await_reported("clients", 1);
}

TEST(a_second_client_reuses_plans_and_tables_and_steps_make_none) {
    sample_ions(&ions[0], 90);
    /* With the factor 11 even a small mesh takes a library's plan. */
    const coulomb_options *options = OPTIONS(.grid = {15, 22, 18});
    evaluate(&ions[0], options, &alone[0]);
    await_reported("memory.working_bytes", 0);
    const double plans_made = reported("caches.fft_plans.misses");
    const double tables_made = reported("caches.tables.misses");
    double plan_hits = reported("caches.fft_plans.hits");

    coulomb_connection *second = connect_to(world.endpoint);
    coulomb_system *resident = create_on(second, &ions[0], options);
    assert_true(reported("caches.fft_plans.hits") > plan_hits);
    plan_hits = reported("caches.fft_plans.hits");
    const double bytes = reported("memory.working_bytes");
    assert_true(bytes > 0);
    for (int step = 0; step < 5; step++) {
        sample_scale(&ions[0], 0.999);
        assert_ok(step_all(resident, &ions[0], &got[0]));
    }
    assert_int_equal(reported("caches.fft_plans.hits"), plan_hits);
    assert_int_equal(reported("caches.fft_plans.misses"), plans_made);
    assert_int_equal(reported("caches.tables.misses"), tables_made);
    assert_int_equal(reported("memory.working_bytes"), bytes);
    coulomb_disconnect(second);
}

/* The pauses straddle the time after which the daemon stops looking at a system. */
TEST(a_system_is_served_after_any_pause_while_another_keeps_the_daemon_busy) {
    coulomb_system *resident[SYSTEMS];
    for (int s = 0; s < SYSTEMS; s++) {
        sample_ions(&ions[s], 20);
        resident[s] = create(&ions[s], &meshed);
        assert_ok(step_all(resident[s], &ions[s], &alone[s]));
    }
    for (int round = 0; round < 60; round++) {
        for (const double end = clock_seconds() + 8e-3 + 1e-4 * round; clock_seconds() < end;)
            assert_ok(step_all(resident[0], &ions[0], &got[0]));
        assert_ok(step_all(resident[1], &ions[1], &got[1]));
        assert_true(force_error(&ions[1], &got[1], &alone[1]) == 0);
    }
    for (int s = 0; s < SYSTEMS; s++)
        coulomb_destroy(resident[s]);
}

TEST(a_system_may_go_while_its_step_is_in_flight) {
    sample_ions(&ions[0], 500);
    for (int round = 0; round < 4; round++) {
        coulomb_connection *connection = connect_to(world.endpoint);
        coulomb_system *resident = create_on(connection, &ions[0], NULL);
        assert_ok(coulomb_submit(resident, STEP(.flags = round < 2 ? 0 : COULOMB_STEP_CHECK)));
        if (round % 2)
            coulomb_destroy(resident);
        coulomb_disconnect(connection);
    }
    await_reported("memory.working_bytes", 0);
}

TEST(a_killed_client_leaves_nothing_behind) {
    sample_ions(&ions[0], 200);
    const pid_t child = fork();
    if (child == 0) {
        coulomb_system *resident = create_on(connect_to(world.endpoint), &ions[0], NULL);
        for (int step = 0; step < 1000000; step++)
            coulomb_evaluate(resident, STEP(.flags = 0), NULL);
        _exit(0);
    }
    await_reported("systems", 1);
    usleep(200000);
    assert_int_equal(stop_process(child, SIGKILL), 128 + SIGKILL);
    await_reported("clients", 1);
    await_reported("memory.working_bytes", 0);
    assert_keeps_tolerance(&ions[0], OPTIONS(.tolerance = 1e-4));
}

TEST(a_connection_holds_a_limited_number_of_systems) {
    sample_cube(&ions[0], 1);
    coulomb_connection *connection = connect_to(world.endpoint);
    coulomb_system *resident[257];
    for (int s = 0; s < 256; s++)
        resident[s] = create_on(connection, &ions[0], NULL);
    const coulomb_description description = sample_description(&ions[0]);
    assert_fails(coulomb_create(connection, &description, NULL, &resident[256]), COULOMB_E_LIMIT,
                 "256 systems");
    for (int s = 0; s < 256; s++)
        assert_ok(coulomb_submit(resident[s], STEP(.flags = 0)));
    for (int s = 0; s < 256; s++)
        assert_ok(coulomb_wait(resident[s], NULL));
    coulomb_disconnect(connection);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_side_by_side_get_what_each_gets_alone),
        cmocka_unit_test(a_second_client_reuses_plans_and_tables_and_steps_make_none),
        cmocka_unit_test(a_system_is_served_after_any_pause_while_another_keeps_the_daemon_busy),
        cmocka_unit_test(a_system_may_go_while_its_step_is_in_flight),
        cmocka_unit_test(a_killed_client_leaves_nothing_behind),
        cmocka_unit_test(a_connection_holds_a_limited_number_of_systems),
    };
    return RUN_SUITE(tests);
}
