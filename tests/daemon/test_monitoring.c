/* What a service manager and an administrator see of the daemon. */
#include "tests/faulty/cues.h"
#include "tests/support/compare.h"
#include "tests/support/keys.h"
#include "tests/support/web.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

static sample ions;
static outputs got, untimed;

/* Listens for so many ticks, after sending the signal unless that is 0. At other times nobody does,
 * since a daemon blocks on notifications that are left unread. */
static bool is_told(const char *state, int ticks, pid_t daemon, int signal_number) {
    struct pollfd manager = {open_notify_socket(), POLLIN, 0};
    char said[64] = "";
    if (signal_number)
        signal_process(daemon, signal_number);
    for (int tick = 0; tick < ticks && strncmp(said, state, strlen(state)) != 0; tick++)
        if (poll(&manager, 1, TICK_MS) > 0)
            recv(manager.fd, memset(said, 0, sizeof said), sizeof said - 1, 0);
    close(manager.fd);
    return strncmp(said, state, strlen(state)) == 0;
}

TEST(the_watchdog_and_the_health_check_follow_the_dispatcher) {
    setenv("WATCHDOG_USEC", "80000", 1);
    const pid_t daemon = start_program(
        FAULTY_DAEMON, WORDS("--listen", "unix:own", "--metrics", "*", "--stall-seconds", "0.5"));
    unsetenv("WATCHDOG_USEC");
    assert_true(is_told("WATCHDOG=1", PATIENCE_TICKS, daemon, 0));
    assert_contains(web_request("GET /health"), "200 OK");

    coulomb_connection *connection = connect_to("unix:own");
    sample_ions(&ions, 20);
    ions.has_state_b = true;
    coulomb_system *resident = create_on(connection, &ions, NULL);
    assert_ok(coulomb_submit(resident, STEP(.lambda = CUE_LAMBDA_HOLD)));
    AWAIT(strstr(web_request("GET /health"), "stalled"));
    assert_contains(web_request("GET /health"), "503");
    assert_int_equal(metric("coulombd_healthy"), 0);
    AWAIT(strstr(read_file("daemon.log"), "the watchdog goes unfed"));
    assert_false(is_told("WATCHDOG=1", 40, daemon, 0));

    write_file(CUE_RELEASE, "");
    assert_ok(coulomb_wait(resident, NULL));
    assert_true(is_told("WATCHDOG=1", PATIENCE_TICKS, daemon, 0));
    coulomb_disconnect(connection);
    assert_true(is_told("RELOADING=1", PATIENCE_TICKS, daemon, SIGHUP));
    assert_true(is_told("STOPPING=1", PATIENCE_TICKS, daemon, SIGTERM));
    assert_int_equal(stop_process(daemon, 0), 0);
}

TEST(a_planning_that_hangs_on_a_gpu_is_a_stall) {
    if (world_backend() != COULOMB_BACKEND_CUDA)
        skip();
    unlink(CUE_RELEASE);
    const pid_t daemon = start_program(
        FAULTY_DAEMON, WORDS("--listen", "unix:own", "--metrics", "*", "--stall-seconds", "0.5"));
    coulomb_connection *connection = connect_to("unix:own");
    sample_ions(&ions, CUE_ATOMS_HOLD);
    const coulomb_description description = sample_description(&ions);
    assert_ok(coulomb_set_timeout(connection, 0.05));
    assert_fails(coulomb_create(connection, &description, NULL, &(coulomb_system *){NULL}),
                 COULOMB_E_TIMEOUT, "in time");
    AWAIT(strstr(web_request("GET /health"), "stalled"));
    write_file(CUE_RELEASE, "");
    AWAIT(strstr(web_request("GET /health"), "200 OK"));
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(the_metrics_count_what_happened) {
    make_usual_keys();
    unlink("odd.key");
    assert_ok(coulomb_make_keys("odd.key", "odd.pub", "a\"} 1 \\"));
    join_keys("allowed", WORDS("odd"));
    const pid_t daemon = start_daemon(ON_TCP, "--metrics", "0", "--max-systems", "1", NULL);
    coulomb_connection *connection = connect_as("odd", logged_tcp_endpoint()), *none = NULL;
    sample_ions(&ions, 20);
    coulomb_system *resident = create_on(connection, &ions, NULL);
    for (int step = 0; step < 3; step++)
        assert_ok(step_all(resident, &ions, &got));
    const coulomb_description description = sample_description(&ions);
    assert_fails(coulomb_create(connection, &description, NULL, &(coulomb_system *){NULL}),
                 COULOMB_E_LIMIT, "max-systems");
    assert_fails(coulomb_evaluate(resident, STEP(.cell = (double[9]){0}), NULL), COULOMB_E_INVALID,
                 "cell");
    assert_fails(try_connect_as("bob", logged_tcp_endpoint(), &none), COULOMB_E_DENIED, "key");

    assert_int_equal(metric("coulombd_step_seconds_count"), 3);
    assert_int_equal(metric("coulombd_step_seconds_bucket{le=\"+Inf\"}"), 3);
    assert_true(metric("coulombd_step_seconds_sum") > 0);
    assert_int_equal(metric("coulombd_failed_steps_total"), 1);
    assert_int_equal(metric("coulombd_limit{setting=\"max-systems\"}"), 1);
    assert_int_equal(metric("coulombd_limit_refusals_total{setting=\"max-systems\"}"), 1);
    assert_int_equal(metric("coulombd_refused_keys_total"), 1);
    assert_int_equal(metric("coulombd_user_systems{user=\"key:a\\\"} 1 \\\\\"}"), 1);
    assert_int_equal(metric("coulombd_device_memory_bytes"),
                     reported_on(connection, "memory.working_bytes"));
    assert_contains(web_request("GET /elsewhere"), "404");
    assert_contains(web_request("DELETE /metrics"), "405");
    coulomb_disconnect(connection);
    AWAIT(metric("coulombd_systems") == 0);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

static double stage_seconds(const char *stage) {
    char path[64];
    snprintf(path, sizeof path, "systems.0.stage_seconds.%s", stage);
    return reported(path);
}

static bool has_timings(void) {
    const char *report = NULL;
    assert_ok(coulomb_get_report(world.connection, &report));
    return !strstr(report, "\"stage_seconds\":null");
}

TEST(a_timed_step_gives_its_stages_and_the_same_bits) {
    const coulomb_options ways[] = {
        *OPTIONS(.method = COULOMB_METHOD_PME, .vdw = COULOMB_VDW_PME, .vdw_cutoff = 1.5),
        *OPTIONS(.method = COULOMB_METHOD_P3M, .differentiation = COULOMB_DIFFERENTIATION_IK),
        *OPTIONS(.method = COULOMB_METHOD_EWALD),
    };
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        name_case("way %zu", way);
        sample_ions(&ions, 300);
        if (ways[way].vdw)
            sample_give_vdw(&ions);
        coulomb_system *resident = create(&ions, &ways[way]);
        assert_ok(step_all(resident, &ions, &untimed));
        for (int round = 0; round < 2; round++) {
            assert_ok(coulomb_request_timings(world.connection));
            assert_false(has_timings());
            AWAIT(step_all(resident, &ions, &got) != COULOMB_OK || has_timings());
            assert_true(force_error(&ions, &got, &untimed) == 0);
        }
        for (const char *const *stage = WORDS("load", "pairs", "solve", "finish"); *stage; stage++)
            assert_true(stage_seconds(*stage) > 0);
        assert_true((stage_seconds("spread") > 0) == (ways[way].method != COULOMB_METHOD_EWALD));
        assert_true(stage_seconds("search") == 0 && stage_seconds("probes") == 0);
        coulomb_destroy(resident);
    }
}

TEST(lines_for_the_journal_carry_their_level) {
    struct stat log;
    char stream[64];
    assert_int_equal(stat("daemon.log", &log), 0);
    snprintf(stream, sizeof stream, "%lu:%lu", (unsigned long)log.st_dev,
             (unsigned long)log.st_ino);
    setenv("JOURNAL_STREAM", stream, 1);
    const pid_t daemon = start_daemon("--listen", "unix:line\nbreak", "--log-level", "debug", NULL);
    coulomb_disconnect(connect_to("unix:line\nbreak"));
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
    assert_contains(read_file("daemon.log"), "\n<6>listening at unix:line?break\n");
    assert_contains(read_file("daemon.log"), "\n<7>client 1 of uid:");

    setenv("JOURNAL_STREAM", "1:1", 1); /* inherited from a parent whose output goes there */
    assert_int_equal(start_daemon("--log-level", "loud", NULL), -1);
    unsetenv("JOURNAL_STREAM");
    assert_contains(read_file("daemon.log"), "\ncoulombd: log-level 'loud' is not supported");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_watchdog_and_the_health_check_follow_the_dispatcher),
        cmocka_unit_test(a_planning_that_hangs_on_a_gpu_is_a_stall),
        cmocka_unit_test(the_metrics_count_what_happened),
        cmocka_unit_test(a_timed_step_gives_its_stages_and_the_same_bits),
        cmocka_unit_test(lines_for_the_journal_carry_their_level),
    };
    return RUN_SUITE(tests);
}
