/* The limits that settings put on all users together and on each. Keys stand for users. */
#include "protocol/wire/framing.h"
#include "tests/support/keys.h"
#include "tests/support/pile.h"
#include "tests/support/table_sample.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static sample ions;
static outputs got;
static pid_t limited;
static coulomb_connection *alice, *bob;

static void start_with(const char *settings) {
    make_usual_keys();
    write_file("settings", settings);
    limited = start_daemon(ON_TCP, "--listen", "unix:own", "--config", "settings", NULL);
    alice = connect_as("alice", logged_tcp_endpoint());
    bob = connect_as("bob", logged_tcp_endpoint());
    sample_ions(&ions, 40);
}

static void stop(void) {
    coulomb_disconnect(alice);
    coulomb_disconnect(bob);
    assert_int_equal(stop_process(limited, SIGTERM), 0);
}

static coulomb_status try_on(coulomb_connection *connection, coulomb_system **out) {
    const coulomb_description description = sample_description(&ions);
    return coulomb_create(connection, &description, NULL, out);
}

static void assert_steps_rightly(coulomb_system *resident) {
    assert_ok(step_all(resident, &ions, &got));
    assert_right(&ions, &got, 1e-4);
}

TEST(clients) {
    start_with("max-clients = 3\nmax-clients-per-user = 1\n");
    coulomb_connection *local = NULL, *none = NULL;
    assert_fails(try_connect_as("alice", logged_tcp_endpoint(), &none), COULOMB_E_LIMIT,
                 "key:alice is at its limit of 1 clients (max-clients-per-user)");
    local = connect_to("unix:own");
    write_file("settings", "max-clients = 3\n");
    reload_daemon(limited);
    assert_fails(try_connect("unix:own", &none), COULOMB_E_LIMIT, "3 clients (max-clients)");
    coulomb_disconnect(local);
    AWAIT(reported_on(bob, "client_count") == 2);
    coulomb_disconnect(connect_as("alice", logged_tcp_endpoint()));
    stop();
}

TEST(systems) {
    start_with("max-systems = 3\nmax-systems-per-user = 2\n");
    coulomb_system *first = create_on(alice, &ions, NULL), *none = NULL;
    create_on(alice, &ions, NULL);
    assert_fails(try_on(alice, &none), COULOMB_E_LIMIT, "(max-systems-per-user)");
    coulomb_system *other = create_on(bob, &ions, NULL);
    assert_fails(try_on(bob, &none), COULOMB_E_LIMIT, "the daemon is at its limit of 3 systems");
    for (int round = 0; round < 10; round++) { /* the room is free as soon as the call returns */
        coulomb_destroy(first);
        first = create_on(alice, &ions, NULL);
    }
    write_file("settings", "max-systems = 1\n");
    reload_daemon(limited);
    assert_steps_rightly(other);
    assert_contains(last_logged("refused key:bob"), "max-systems");
    stop();
}

/* Alice meets the setting. Bob does too if it is the daemon's. */
static void assert_memory_is_limited(const char *setting, const char *size, const char *figure) {
    char line[128];
    snprintf(line, sizeof line, "%s = %s\n", setting, size);
    start_with(line);
    snprintf(line, sizeof line, "(%s)", setting);
    coulomb_system *first = create_on(alice, &ions, NULL), *next = NULL;
    coulomb_status status = COULOMB_OK;
    for (int made = 1; made < 200 && status == COULOMB_OK; made++)
        status = try_on(alice, &next);
    assert_fails(status, COULOMB_E_LIMIT, line);
    const double held = reported_on(alice, figure);
    assert_fails(try_on(alice, &next), COULOMB_E_LIMIT, line);
    assert_int_equal(reported_on(alice, figure), held);
    assert_int_equal(try_on(bob, &next), strstr(setting, "user") ? COULOMB_OK : COULOMB_E_LIMIT);
    assert_steps_rightly(first);
    coulomb_disconnect(alice);
    coulomb_destroy(next);
    alice = NULL;
    AWAIT(reported_on(bob, figure) == 0);
    assert_steps_rightly(create_on(bob, &ions, NULL));
    stop();
}

TEST(device_and_pinned_memory) {
    assert_memory_is_limited("max-device-memory", "1.5M", "memory.working_bytes");
    assert_memory_is_limited("max-device-memory-per-user", "1536 KiB", "memory.working_bytes");
    assert_memory_is_limited("max-pinned-memory", "64k", "memory.pinned_bytes");
    assert_memory_is_limited("max-pinned-memory-per-user", "65536", "memory.pinned_bytes");
}

TEST(a_step_that_needs_more_memory_is_refused_and_the_system_stays) {
    start_with("");
    coulomb_system *resident = create_on(alice, &ions, NULL);
    write_file("settings", "max-device-memory-per-user = 1K\n");
    reload_daemon(limited);
    sample_scale(&ions, 2);
    assert_fails(step_all(resident, &ions, &got), COULOMB_E_LIMIT, "max-device-memory-per-user");
    sample_scale(&ions, 0.5);
    assert_steps_rightly(resident);
    stop();
}

TEST(batches_count_as_pinned_memory) {
    static pile all;
    start_with("max-pinned-memory-per-user = 100K\n");
    coulomb_connection *local = connect_to("unix:own");
    pile_start(&all, 1e-4);
    pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    assert_ok(coulomb_evaluate_batch(alice, &all.batch));
    for (int system = 0; system < 50; system++)
        pile_add(&all, &ions, COULOMB_BOUNDARY_PERIODIC);
    assert_fails(coulomb_evaluate_batch(alice, &all.batch), COULOMB_E_LIMIT, "max-pinned-memory");
    assert_fails(coulomb_evaluate_batch(local, &all.batch), COULOMB_E_LIMIT, "max-pinned-memory");
    coulomb_disconnect(local);
    stop();
}

TEST(pair_tables_count_for_as_long_as_their_system_lasts) {
    static sample_tables tables;
    start_with("max-pinned-memory-per-user = 1500K\n");
    sample_give_tables(&ions, &tables, COULOMB_SPACING_LINEAR, MOST_TABLE_POINTS, 1.5);
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_TABULATED);
    const coulomb_description description = sample_description(&ions);
    coulomb_system *first = create_on(alice, &ions, options), *none = NULL;
    assert_fails(coulomb_create(alice, &description, options, &none), COULOMB_E_LIMIT,
                 "max-pinned-memory-per-user");
    coulomb_destroy(first);
    AWAIT(reported_on(bob, "memory.pinned_bytes") == 0);
    create_on(alice, &ions, options);
    stop();
}

TEST(messages_and_atoms) {
    start_with("max-atoms = 200\n");
    coulomb_connection *local = connect_to("unix:own");
    coulomb_system *resident = create_on(alice, &ions, NULL), *none = NULL;
    write_file("settings", "max-message-bytes = 4K\nmax-atoms = 200\n");
    reload_daemon(limited);
    assert_steps_rightly(resident);
    sample_ions(&ions, 201);
    assert_fails(try_on(alice, &none), COULOMB_E_LIMIT, "limit of 200 (max-atoms)");
    sample_ions(&ions, 150);
    assert_fails(try_on(alice, &none), COULOMB_E_LIMIT, "4096 (max-message-bytes)");
    /* This one has not been told the new limit, so it is the daemon that refuses. */
    assert_fails(try_on(local, &none), COULOMB_E_LIMIT, "4096 (max-message-bytes)");
    sample_ions(&ions, 40);
    assert_steps_rightly(create_on(local, &ions, NULL));
    coulomb_disconnect(local);
    stop();
}

TEST(inputs_of_a_step_that_was_too_long_to_send_still_count) {
    static double points[3 * 200];
    start_with("max-message-bytes = 4K\n");
    ions.max_probes = 200;
    coulomb_system *resident = create_on(alice, &ions, NULL);
    sample_shake(&ions, 0.05);
    assert_fails(coulomb_submit(resident, STEP(.positions = ions.positions, .probe_count = 200,
                                               .probe_positions = points)),
                 COULOMB_E_LIMIT, "max-message-bytes");
    assert_ok(coulomb_evaluate(
        resident,
        STEP(.forces = got.forces, .potentials = got.potentials, .flags = COULOMB_STEP_ENERGY),
        memcpy(&got.totals, &(coulomb_result)COULOMB_INIT(coulomb_result), sizeof got.totals)));
    assert_right(&ions, &got, 1e-4);
    stop();
}

TEST(a_local_message_counts_from_its_first_bytes) {
    start_with("max-pinned-memory = 1M\n");
    coulomb_connection *local = connect_to("unix:own");
    coulomb_system *resident = create_on(local, &ions, NULL), *none = NULL;
    const double held = reported_on(local, "memory.pinned_bytes");
    const frame_prefix prefix = {{'C', 'L', 'M', 'B'}, 1, {1000000}};
    const struct sockaddr_un address = {AF_UNIX, "own"};
    const int staller = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(staller, (const struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(send(staller, &prefix, 20, 0), 20);
    AWAIT(reported_on(local, "memory.pinned_bytes") == held + 1000000);

    static sample large;
    sample_ions(&large, MOST_ATOMS);
    const coulomb_description description = sample_description(&large);
    assert_fails(coulomb_create(local, &description, NULL, &none), COULOMB_E_LIMIT,
                 "max-pinned-memory");
    assert_steps_rightly(resident);
    assert_int_equal(got.totals.notes, 0);
    close(staller);
    AWAIT(reported_on(local, "memory.pinned_bytes") == held);
    coulomb_disconnect(local);
    stop();
}

TEST(a_user_sees_and_times_only_its_own_systems) {
    start_with("");
    coulomb_connection *owner = connect_to("unix:own");
    coulomb_system *resident = create_on(alice, &ions, NULL);
    assert_int_equal(reported_on(bob, "systems"), 0);
    assert_int_equal(reported_on(bob, "clients"), 1);
    assert_int_equal(reported_on(bob, "system_count"), 1);
    assert_int_equal(reported_on(alice, "systems"), 1);
    assert_int_equal(reported_on(owner, "clients"), 3);
    assert_ok(coulomb_request_timings(bob));
    assert_steps_rightly(resident);
    const char *report = NULL;
    assert_ok(coulomb_get_report(owner, &report));
    assert_contains(report, "\"stage_seconds\":null");
    coulomb_disconnect(owner);
    stop();
}

TEST(bad_amounts_are_refused_by_name) {
    for (const char *const *amount = WORDS("", "0", "-1G", "1.5", "4X", "1GB", "nan", "1e30", "G");
         *amount; amount++) {
        name_case("'%s'", *amount);
        unlink("daemon.log");
        assert_int_equal(start_daemon("--max-pinned-memory", *amount, NULL), -1);
        assert_contains(read_file("daemon.log"), "max-pinned-memory takes bytes");
    }
    assert_int_equal(start_daemon("--max-clients", "1K", NULL), -1);
    assert_contains(read_file("daemon.log"), "max-clients takes a whole number");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients),
        cmocka_unit_test(systems),
        cmocka_unit_test(device_and_pinned_memory),
        cmocka_unit_test(a_step_that_needs_more_memory_is_refused_and_the_system_stays),
        cmocka_unit_test(batches_count_as_pinned_memory),
        cmocka_unit_test(pair_tables_count_for_as_long_as_their_system_lasts),
        cmocka_unit_test(messages_and_atoms),
        cmocka_unit_test(inputs_of_a_step_that_was_too_long_to_send_still_count),
        cmocka_unit_test(a_local_message_counts_from_its_first_bytes),
        cmocka_unit_test(a_user_sees_and_times_only_its_own_systems),
        cmocka_unit_test(bad_amounts_are_refused_by_name),
    };
    return RUN_SUITE(tests);
}
