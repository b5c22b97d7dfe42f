/* The daemon as a process: its endpoints, its settings, and its absence. */
#include "tests/support/compare.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static sample ions;
static outputs got;

static const char *const own_endpoints[] = {"unix:own", "ipc://own"};

static void assert_serves(coulomb_connection *connection) {
    sample_ions(&ions, 20);
    assert_ok(step_all(create_on(connection, &ions, NULL), &ions, &got));
    assert_right(&ions, &got, 1e-4);
    coulomb_disconnect(connection);
}

static coulomb_connect_options private_daemon(void) {
    return *CONNECT(.endpoint = "private", .backend = world_backend());
}

static void freeze(pid_t daemon) {
    signal_process(daemon, SIGSTOP);
    waitpid(daemon, NULL, WUNTRACED);
}

TEST(no_daemon_is_no_hang) {
    coulomb_connection *none = NULL;
    for (int e = 0; e < 2; e++)
        assert_fails(try_connect(own_endpoints[e], &none), COULOMB_E_NO_SERVER, own_endpoints[e]);
    assert_fails(try_connect("carrier-pigeon", &none), COULOMB_E_INVALID, "carrier-pigeon");
    assert_null(none);
}

TEST(a_stuck_daemon_meets_the_deadline_and_a_dead_one_is_noticed) {
    sample_ions(&ions, 20);
    for (int e = 0; e < 2; e++) {
        const pid_t daemon = start_daemon("--listen", own_endpoints[e], NULL);
        coulomb_connection *connection = NULL, *none = NULL;
        assert_ok(coulomb_connect(
            CONNECT(.endpoint = own_endpoints[e], .flags = COULOMB_CONNECT_NO_RECOVERY),
            &connection));
        coulomb_system *resident = create_on(connection, &ions, NULL);
        freeze(daemon);
        assert_ok(coulomb_set_timeout(connection, 0.05));
        assert_fails(step_all(resident, &ions, &got), COULOMB_E_TIMEOUT, "in time");
        const coulomb_connect_options hasty = {
            .size = sizeof hasty, .endpoint = own_endpoints[e], .timeout = 0.05};
        assert_fails(coulomb_connect(&hasty, &none), COULOMB_E_NO_SERVER, "timed out");

        signal_process(daemon, SIGCONT);
        assert_ok(coulomb_set_timeout(connection, 60));
        assert_ok(coulomb_wait(resident, &got.totals));
        assert_right(&ions, &got, 1e-4);

        freeze(daemon);
        assert_ok(coulomb_submit(resident, STEP(.flags = 0)));
        stop_process(daemon, SIGKILL);
        assert_fails(coulomb_wait(resident, NULL), COULOMB_E_DISCONNECTED, "lost");
        assert_fails(coulomb_submit(resident, STEP(.flags = 0)), COULOMB_E_DISCONNECTED, "lost");
        coulomb_disconnect(connection);
    }
}

TEST(only_a_stale_socket_is_replaced) {
    assert_int_equal(start_daemon("--listen", world.endpoint, NULL), -1);
    assert_contains(read_file("daemon.log"), "already listening");
    assert_serves(connect_to(world.endpoint));

    write_file("precious", "data");
    assert_int_equal(start_daemon("--listen", "ipc://precious", NULL), -1);
    assert_string_equal(read_file("precious"), "data");

    stop_process(start_daemon("--listen", "unix:stale", NULL), SIGKILL);
    const pid_t daemon = start_daemon("--listen", "unix:stale", NULL);
    assert_serves(connect_to("unix:stale"));
    assert_int_equal(stop_process(daemon, SIGINT), 0);
    assert_int_not_equal(access("stale", F_OK), 0);
}

TEST(the_default_endpoint_is_the_variable_and_then_the_users_socket) {
    const pid_t daemon = start_daemon(NULL);
    struct stat socket;
    assert_true(stat("coulombd.sock", &socket) == 0 && (socket.st_mode & 0777) == 0600);
    coulomb_connection *connection = connect_to(NULL);
    assert_contains(coulomb_endpoint(connection), "/coulombd.sock");
    coulomb_disconnect(connection);
    setenv("COULOMB_SERVER", world.endpoint, 1);
    connection = connect_to(NULL);
    unsetenv("COULOMB_SERVER");
    assert_string_equal(coulomb_endpoint(connection), world.endpoint);
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(flags_override_the_configuration_file) {
    write_file("settings", "\xef\xbb\xbf# comment\r\nlisten = unix:configured\r\nmax-atoms = 5\r\n"
                           "\t socket-access = group ; for the lab\r\n");
    const pid_t daemon = start_daemon("--max-atoms", "19", "--config", "settings", NULL);
    struct stat socket;
    assert_true(stat("configured", &socket) == 0 && (socket.st_mode & 0777) == 0660);
    coulomb_connection *connection = connect_to("unix:configured");
    sample_ions(&ions, 20);
    const coulomb_description description = sample_description(&ions);
    assert_fails(coulomb_create(connection, &description, NULL, &(coulomb_system *){NULL}),
                 COULOMB_E_LIMIT, "limit of 19");
    coulomb_disconnect(connection);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);

    write_file("settings", "\nlisen = unix:x\n");
    assert_int_equal(start_daemon("--config", "settings", NULL), -1);
    assert_contains(read_file("daemon.log"), "settings:2: there is no setting 'lisen'");

    char lengthy[1024];
    snprintf(lengthy, sizeof lengthy, "#%300s\nmax-atoms = 1%0300d\n", "x = y", 0);
    write_file("settings", lengthy);
    assert_int_equal(start_daemon("--config", "settings", NULL), -1);
    assert_contains(last_logged("coulombd: "), "settings:2: the line is longer than");
    assert_int_equal(start_daemon("--config", ".", NULL), -1);
    assert_contains(last_logged("coulombd: "), "cannot read .: Is a directory");
}

static uint64_t max_atoms_at(const char *endpoint) {
    coulomb_connection *connection = connect_to(endpoint);
    coulomb_server_info server = COULOMB_INIT(coulomb_server_info);
    assert_ok(coulomb_get_server_info(connection, &server));
    coulomb_disconnect(connection);
    return server.max_atoms;
}

TEST(later_files_override_earlier_ones_and_name_keys_from_their_own_folder) {
    assert_int_equal(mkdir("etc", 0700), 0);
    assert_ok(coulomb_make_keys("etc/own.key", "etc/own.pub", "own"));
    write_file("etc/first", "listen = unix:first\nmax-atoms = 5\nsecret-key = own.key\n");
    write_file("later", "listen = unix:second\n");
    const pid_t daemon = start_daemon("--config", "etc/first", "--config-if-exists", "absent",
                                      "--config-if-exists", "later", NULL);
    assert_int_not_equal(access("first", F_OK), 0);
    write_file("later", "listen = unix:third\n");
    reload_daemon(daemon);
    assert_contains(read_file("daemon.log"), "wait for a restart");
    assert_int_equal(max_atoms_at("unix:second"), 5);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
    assert_int_equal(start_daemon("--config", "absent", NULL), -1);
    assert_contains(last_logged("coulombd: "), "cannot read absent");
}

TEST(settings_from_a_pipe_outlast_a_reload) {
    static const char settings[] = "listen = unix:piped\nmax-atoms = 5\n";
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], settings, strlen(settings)), strlen(settings));
    close(ends[1]);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    const pid_t daemon = start_daemon("--config", path, NULL);
    close(ends[0]);
    signal_process(daemon, SIGHUP);
    AWAIT(strstr(read_file("daemon.log"), "is an empty pipe"));
    assert_int_equal(max_atoms_at("unix:piped"), 5);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);

    assert_int_equal(mkfifo("unwritten", 0600), 0);
    assert_int_equal(start_daemon("--config", "unwritten", NULL), -1);
    assert_contains(last_logged("coulombd: "), "unwritten is an empty pipe");
}

TEST(another_back_end_is_refused) {
    coulomb_connect_options options = private_daemon();
    options.endpoint = world.endpoint;
    options.backend = COULOMB_BACKEND_CPU + COULOMB_BACKEND_CUDA - options.backend;
    assert_fails(coulomb_connect(&options, &(coulomb_connection *){NULL}), COULOMB_E_UNSUPPORTED,
                 "back end");
}

TEST(a_private_daemon_ends_with_its_connection_or_its_parent) {
    const coulomb_connect_options options = private_daemon();
    coulomb_connection *connection = NULL;
    const char *report = NULL;
    assert_ok(coulomb_connect(&options, &connection));
    assert_ok(coulomb_get_report(connection, &report));
    const pid_t daemon = (pid_t)strtol(strstr(report, "\"pid\":") + 6, NULL, 10);
    assert_serves(connection);
    assert_true(kill(daemon, 0) != 0 && errno == ESRCH);

    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that the orphan's end can be waited for */
    const pid_t parent = fork();
    if (parent == 0)
        _exit(coulomb_connect(&options, &connection));
    assert_int_equal(stop_process(parent, 0), COULOMB_OK);
    int status = -1;
    assert_int_not_equal(wait(&status), world.daemon);
    assert_int_equal(status, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_daemon_is_no_hang),
        cmocka_unit_test(a_stuck_daemon_meets_the_deadline_and_a_dead_one_is_noticed),
        cmocka_unit_test(only_a_stale_socket_is_replaced),
        cmocka_unit_test(the_default_endpoint_is_the_variable_and_then_the_users_socket),
        cmocka_unit_test(flags_override_the_configuration_file),
        cmocka_unit_test(later_files_override_earlier_ones_and_name_keys_from_their_own_folder),
        cmocka_unit_test(settings_from_a_pipe_outlast_a_reload),
        cmocka_unit_test(another_back_end_is_refused),
        cmocka_unit_test(a_private_daemon_ends_with_its_connection_or_its_parent),
    };
    return RUN_SUITE(tests);
}
