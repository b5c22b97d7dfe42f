/* Who may connect: keys on tcp://, and users and groups on local sockets. */
#include "tests/support/compare.h"
#include "tests/support/keys.h"

#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { NOBODY = 65534 };

static sample ions;
static outputs got;
static coulomb_connection *none;

static void assert_serves(coulomb_connection *connection) {
    sample_ions(&ions, 20);
    assert_ok(step_all(create_on(connection, &ions, NULL), &ions, &got));
    assert_right(&ions, &got, 1e-4);
    coulomb_disconnect(connection);
}

TEST(tcp_needs_keys_unless_that_is_switched_off) {
    make_usual_keys();
    assert_int_equal(start_daemon("--listen", "tcp://127.0.0.1:*", NULL), -1);
    assert_contains(last_logged("tcp://"), "needs secret-key and allowed-keys");
    assert_int_equal(
        start_daemon("--listen", "tcp://127.0.0.1:*", "--secret-key", "daemon.key", NULL), -1);
    const pid_t daemon = start_daemon("--listen", "tcp://localhost:*", "--tcp-auth", "none", NULL);
    assert_contains(last_logged("listening at"), "open to whoever");
    assert_int_not_equal(try_connect_as("alice", logged_tcp_endpoint(), &none), COULOMB_OK);
    assert_serves(connect_to(logged_tcp_endpoint()));
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
    assert_fails(try_connect(logged_tcp_endpoint(), &none), COULOMB_E_NO_SERVER,
                 logged_tcp_endpoint());
}

TEST(only_an_allowed_key_is_served) {
    make_usual_keys();
    const pid_t daemon = start_daemon(ON_TCP, "--listen", "ipc://own", NULL);
    const char *endpoint = logged_tcp_endpoint();
    assert_fails(try_connect_as("stranger", endpoint, &none), COULOMB_E_DENIED,
                 "does not allow this client's key");
    char key[41];
    assert_int_equal(sscanf(read_file("stranger.pub"), "coulomb-public %40s", key), 1);
    assert_contains(last_logged("refused the key"), key);

    assert_int_not_equal(try_connect(endpoint, &none), COULOMB_OK);
    assert_contains(coulomb_last_error(), "keys");
    assert_fails(coulomb_connect(CONNECT(.endpoint = endpoint, .key_file = "alice.key",
                                         .server_key_file = "stranger.pub"),
                                 &none),
                 COULOMB_E_NO_SERVER, "is the daemon's key the one given?");
    assert_fails(coulomb_connect(CONNECT(.endpoint = endpoint, .key_file = "alice.key"), &none),
                 COULOMB_E_INVALID, "needs both");

    assert_serves(connect_as("alice", endpoint));
    setenv("COULOMB_KEY", "bob.key", 1);
    setenv("COULOMB_SERVER_KEY", "daemon.pub", 1);
    assert_serves(connect_to(endpoint));
    assert_serves(connect_to("ipc://own"));
    unsetenv("COULOMB_KEY");
    unsetenv("COULOMB_SERVER_KEY");
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(a_reload_admits_revokes_and_replaces_keys) {
    make_usual_keys();
    const pid_t daemon = start_daemon(ON_TCP, NULL);
    const char *endpoint = logged_tcp_endpoint();
    coulomb_connection *alice = connect_as("alice", endpoint), *bob = connect_as("bob", endpoint);
    sample_ions(&ions, 20);
    coulomb_system *kept = create_on(alice, &ions, NULL), *revoked = create_on(bob, &ions, NULL);

    write_file("allowed", "nonsense\n");
    signal_process(daemon, SIGHUP);
    AWAIT(strstr(read_file("daemon.log"), "keeping the old settings: allowed:1: expected"));
    assert_ok(step_all(revoked, &ions, &got));

    join_keys("allowed", WORDS("alice", "stranger"));
    reload_daemon(daemon);
    assert_fails(step_all(revoked, &ions, &got), COULOMB_E_DENIED, "does not allow");
    assert_ok(step_all(kept, &ions, &got));
    assert_int_equal(got.totals.notes, 0);
    coulomb_disconnect(connect_as("stranger", endpoint));

    make_keys("daemon");
    reload_daemon(daemon);
    assert_ok(step_all(kept, &ions, &got));
    assert_int_equal(got.totals.notes, COULOMB_NOTE_RECOVERED);
    assert_right(&ions, &got, 1e-4);
    coulomb_disconnect(alice);
    coulomb_disconnect(bob);
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(key_files_as_users_save_them) {
    make_usual_keys();
    char text[512], key[41];
    assert_int_equal(sscanf(read_file("alice.pub"), "coulomb-public %40s", key), 1);
    snprintf(text, sizeof text, "\xef\xbb\xbf# staff\r\n\r\n\tcoulomb-public\t%s  A \"B\" \\ ",
             key);
    write_file("allowed", text);
    const pid_t daemon = start_daemon(ON_TCP, NULL);
    const char *endpoint = logged_tcp_endpoint(), *report = NULL;
    coulomb_connection *connection = connect_as("alice", endpoint);
    assert_ok(coulomb_get_report(connection, &report));
    assert_contains(report, "\"user\":\"key:A \\\"B\\\" \\\\\"");
    coulomb_disconnect(connection);

    assert_int_equal(sscanf(read_file("daemon.pub"), "coulomb-public %40s", key), 1);
    join_keys("daemon.pub", WORDS("alice", "bob"));
    assert_fails(try_connect_as("alice", endpoint, &none), COULOMB_E_INVALID, "no key named for");
    snprintf(text, sizeof text, "%.200scoulomb-public %s 127.0.0.1\n", read_file("bob.pub"), key);
    write_file("daemon.pub", text);
    assert_serves(connect_as("alice", endpoint));
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(wrong_key_files_are_refused_by_cause) {
    make_usual_keys();
    const char *const cases[][3] = {
        {"daemon.key", "bob.key", "bob.key:1: this is a coulomb-secret key"},
        {"daemon.pub", "allowed", "everyone may read daemon.pub"},
        {"daemon.key", "missing", "cannot read missing"},
        {"daemon.key", ".", "not a regular file"},
        {"daemon.key", "short", "short:2: expected 'coulomb-public' and a key of 40"},
    };
    write_file("short", "#\ncoulomb-public abcde name\n");
    chmod("daemon.pub", 0644);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        assert_int_equal(
            start_daemon("--secret-key", cases[c][0], "--allowed-keys", cases[c][1], NULL), -1);
        assert_contains(last_logged("coulombd: "), cases[c][2]);
    }
    assert_fails(coulomb_make_keys("new.key", "alice.pub", "new"), COULOMB_E_SYSTEM, "exists");
    assert_int_not_equal(access("new.key", F_OK), 0);
    assert_contains(read_file("alice.pub"), " alice\n");
    assert_fails(coulomb_make_keys("new.key", "new.pub", "a\nb"), COULOMB_E_INVALID, "ASCII");
}

static coulomb_status connect_as_nobody(const char *endpoint, gid_t group) {
    const pid_t child = fork_bound();
    if (child == 0)
        _exit(setgroups(1, &group) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0
                  ? 100
                  : try_connect(endpoint, &none));
    return stop_process(child, 0);
}

TEST(local_sockets_are_closed_to_others_or_open_to_one_group) {
    if (geteuid() != 0) /* only root can be another user */
        skip();
    const struct group *invited = getgrnam("daemon");
    assert_non_null(invited);
    const gid_t group = invited->gr_gid;
    chmod(".", 0711);
    assert_int_equal(connect_as_nobody("unix:socket", group), COULOMB_E_DENIED);
    const pid_t daemon = start_daemon("--listen", "unix:own", "--listen", "ipc://own.ipc",
                                      "--socket-group", "daemon", NULL);
    for (const char *const *endpoint = WORDS("unix:own", "ipc://own.ipc"); *endpoint; endpoint++) {
        assert_int_equal(connect_as_nobody(*endpoint, group), COULOMB_OK);
        assert_int_not_equal(connect_as_nobody(*endpoint, NOBODY), COULOMB_OK);
    }
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
    assert_int_equal(start_daemon("--socket-group", "no such group", NULL), -1);
    assert_contains(last_logged("coulombd: "), "there is no group");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tcp_needs_keys_unless_that_is_switched_off),
        cmocka_unit_test(only_an_allowed_key_is_served),
        cmocka_unit_test(a_reload_admits_revokes_and_replaces_keys),
        cmocka_unit_test(key_files_as_users_save_them),
        cmocka_unit_test(wrong_key_files_are_refused_by_cause),
        cmocka_unit_test(local_sockets_are_closed_to_others_or_open_to_one_group),
    };
    return RUN_SUITE(tests);
}
