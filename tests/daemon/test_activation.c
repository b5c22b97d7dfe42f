/* Clients of a daemon that a service manager is slow to start. The suite stands for the manager. */
#include "client/lib/remote/activation.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { CARRIERS = 2, FIRST_PASSED_FD = 3, SPARE_FD = 100 };

static const char *const held[CARRIERS] = {"unix:local", "ipc://zeromq"};

static void hold_sockets(int sockets[CARRIERS]) {
    static const struct sockaddr_un addresses[] = {{AF_UNIX, "local"}, {AF_UNIX, "zeromq"}};
    for (int c = 0; c < CARRIERS; c++) {
        unlink(addresses[c].sun_path);
        sockets[c] = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        assert_int_equal(
            bind(sockets[c], (const struct sockaddr *)&addresses[c], sizeof *addresses), 0);
        assert_int_equal(listen(sockets[c], 8), 0);
    }
}

static pid_t activate(const int sockets[CARRIERS]) {
    const pid_t daemon = fork_bound();
    if (daemon > 0)
        return daemon;
    char program[sizeof world.build + 16], pid[16];
    snprintf(program, sizeof program, "%s/bin/coulombd", world.build);
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    setenv("LISTEN_PID", pid, 1);
    setenv("LISTEN_FDS", "2", 1);
    setenv("LISTEN_FDNAMES", "local:zeromq", 1);
    for (int c = 0; c < CARRIERS; c++)
        dup3(sockets[c], SPARE_FD + c, O_CLOEXEC);
    for (int c = 0; c < CARRIERS; c++)
        dup2(SPARE_FD + c, FIRST_PASSED_FD + c);
    execl(program, program, "--backend", world.backend, "--log-level", "error", NULL);
    _exit(127);
}

static pid_t fork_client(const char *endpoint) {
    const pid_t client = fork_bound();
    if (client == 0)
        _exit(try_connect(endpoint, &(coulomb_connection *){NULL}));
    return client;
}

TEST(a_daemon_that_is_being_started_has_longer_than_one_that_hangs) {
    int sockets[CARRIERS];
    hold_sockets(sockets);
    const pid_t patient[CARRIERS] = {fork_client(held[0]), fork_client(held[1])};
    const pid_t hung = start_daemon("--listen", "unix:hung", "--listen", "ipc://hung2", NULL);
    signal_process(hung, SIGSTOP);
    waitpid(hung, NULL, WUNTRACED);
    sleep(1);
    const pid_t others[CARRIERS] = {fork_client("unix:hung"), fork_client("ipc://hung2")};
    for (int c = 0; c < CARRIERS; c++) {
        int status = 0;
        AWAIT(waitpid(others[c], &status, WNOHANG) == others[c]);
        assert_int_equal(WEXITSTATUS(status), COULOMB_E_NO_SERVER);
    }
    stop_process(hung, SIGKILL);

    const pid_t daemon = activate(sockets);
    for (int c = 0; c < CARRIERS; c++) {
        assert_int_equal(stop_process(patient[c], 0), COULOMB_OK);
        close(sockets[c]);
    }
    assert_int_equal(stop_process(daemon, SIGTERM), 0);
}

TEST(the_callers_timeout_holds_and_a_running_daemon_is_preferred) {
    int sockets[CARRIERS];
    hold_sockets(sockets);
    for (int c = 0; c < CARRIERS; c++) {
        coulomb_connection *connection = NULL;
        assert_fails(coulomb_connect(CONNECT(.endpoint = held[c], .timeout = 0.5), &connection),
                     COULOMB_E_NO_SERVER, "if a service manager holds the socket");
        char both[256];
        snprintf(both, sizeof both, "%s,%s", held[c], world.endpoint);
        connection = connect_to(both);
        assert_string_equal(coulomb_endpoint(connection), world.endpoint);
        coulomb_disconnect(connection);
        close(sockets[c]);
        assert_fails(try_connect(held[c], &connection), COULOMB_E_NO_SERVER, "refused");
    }
}

/* The limit applies to each of a unit's commands. */
static long seconds_to_start(const char *unit) {
    static const char key[] = "\nTimeoutStartSec=";
    const char *text = read_file(unit);
    assert_contains(text, key);
    long commands = 0;
    for (const char *next = text; (next = strstr(next, "\nExecStart=")); next++)
        commands++;
    return commands * strtol(strstr(text, key) + strlen(key), NULL, 10);
}

TEST(clients_wait_as_long_as_the_units_allow) {
    assert_int_equal(seconds_to_start(UNITS "/system/coulombd-devices.service") +
                         seconds_to_start(UNITS "/system/coulombd@.service.in"),
                     ACTIVATION_SECONDS);
    assert_in_range(seconds_to_start(UNITS "/user/coulombd.service.in"), 1, ACTIVATION_SECONDS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_daemon_that_is_being_started_has_longer_than_one_that_hangs),
        cmocka_unit_test(the_callers_timeout_holds_and_a_running_daemon_is_preferred),
        cmocka_unit_test(clients_wait_as_long_as_the_units_allow),
    };
    return RUN_SUITE(tests);
}
