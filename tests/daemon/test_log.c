/* A daemon whose standard error is a pipe that is read late, never, or by nobody. */
#include "tests/faulty/cues.h"
#include "tests/support/compare.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* Each logs a line of some 90 bytes. The first is more than a pipe holds, the second more than the
 * daemon's queue. */
enum { SOME_REFUSALS = 2000, MANY_REFUSALS = 20000 };

static const char refusal[] = "is refused: ";

static sample ions;
static outputs got;
static int reader, writer;
static char text[4 << 20];
static size_t text_size;

static pid_t spawn(const char *level) {
    const pid_t daemon = fork_bound();
    if (daemon > 0)
        return daemon;
    char program[sizeof world.build + 64];
    snprintf(program, sizeof program, "%s/" FAULTY_DAEMON, world.build);
    dup2(writer, STDERR_FILENO);
    execl(program, program, "--backend", world.backend, "--listen", "unix:own", "--log-level",
          level, NULL);
    _exit(127);
}

static void open_pipe(int flags) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC | flags), 0);
    reader = ends[0], writer = ends[1];
    text[text_size = 0] = '\0';
}

static void close_pipe(void) {
    close(reader);
    close(writer);
}

static coulomb_connection *connect_once_up(void) {
    coulomb_connection *connection = NULL;
    AWAIT(coulomb_connect(
              CONNECT(.endpoint = "unix:own", .timeout = 60, .flags = COULOMB_CONNECT_NO_RECOVERY),
              &connection) == COULOMB_OK);
    return connection;
}

static void provoke_lines(coulomb_connection *connection, int count) {
    for (int i = 0; i < count; i++)
        assert_fails(coulomb_join(connection, 1, 1, &(coulomb_system *){NULL}), COULOMB_E_MEMBER,
                     "token");
}

static void assert_serves(coulomb_connection *connection) {
    sample_ions(&ions, 20);
    assert_ok(step_all(create_on(connection, &ions, NULL), &ions, &got));
    assert_right(&ions, &got, 1e-4);
}

static void read_until(const char *words) {
    for (size_t from = 0; !strstr(text + from, words) || text[text_size - 1] != '\n';) {
        from = text_size > 2048 ? text_size - 2048 : 0;
        assert_int_equal(poll(&(struct pollfd){reader, POLLIN, 0}, 1, 60000), 1);
        const ssize_t more = read(reader, text + text_size, sizeof text - 1 - text_size);
        assert_true(more > 0);
        text[text_size += (size_t)more] = '\0';
    }
}

static long count_of(const char *words) {
    long count = 0;
    for (const char *line = text, *end;
         (end = memchr(line, '\n', text_size - (size_t)(line - text))); line = end + 1)
        count += memmem(line, (size_t)(end - line), words, strlen(words)) != NULL;
    return count;
}

static int await_exit(pid_t daemon) {
    int status = 0;
    AWAIT(waitpid(daemon, &status, WNOHANG) == daemon);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(every_line_is_written_or_counted_as_dropped) {
    for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
        name_case("flags %#x", (unsigned)flags);
        open_pipe(flags);
        const pid_t daemon = spawn("debug");
        coulomb_connection *connection = connect_once_up();
        provoke_lines(connection, MANY_REFUSALS);
        assert_int_equal(fcntl(writer, F_GETFL) & O_NONBLOCK, flags);
        read_until(" lines while the log was not read");
        const long dropped = strtol(strstr(text, "dropped ") + strlen("dropped "), NULL, 10);
        assert_int_equal(count_of(refusal) + dropped, MANY_REFUSALS);
        assert_serves(connection);
        coulomb_disconnect(connection);
        read_until("has gone");
        assert_int_equal(stop_process(daemon, SIGTERM), 0);
        close_pipe();
    }
}

TEST(a_late_reader_gets_every_line_of_a_daemon_that_is_ending) {
    open_pipe(0);
    const pid_t daemon = spawn("debug");
    coulomb_connection *connection = connect_once_up();
    provoke_lines(connection, SOME_REFUSALS);
    signal_process(daemon, SIGTERM);
    AWAIT(access("own", F_OK) != 0);
    read_until("stopping once");
    assert_int_equal(count_of(refusal), SOME_REFUSALS);
    assert_int_equal(count_of("dropped"), 0);
    assert_int_equal(await_exit(daemon), 0);
    coulomb_disconnect(connection);
    close_pipe();
}

TEST(a_pipe_that_is_unread_or_closed_stops_neither_the_work_nor_the_exit) {
    for (int is_closed = 0; is_closed < 2; is_closed++) {
        name_case("%s", is_closed ? "closed" : "unread");
        open_pipe(0);
        if (is_closed)
            close(reader);
        const pid_t daemon = spawn("debug");
        coulomb_connection *connection = connect_once_up();
        provoke_lines(connection, SOME_REFUSALS);
        assert_serves(connection);
        coulomb_disconnect(connection);
        signal_process(daemon, SIGTERM);
        assert_int_equal(await_exit(daemon), 0);
        assert_int_equal(await_exit(spawn("loud")), 2);
        if (!is_closed)
            close(reader);
        close(writer);
    }
}

TEST(a_fatal_error_gets_past_a_full_queue_and_ends_the_daemon_regardless) {
    for (int is_read = 0; is_read < 2; is_read++) {
        name_case("%s", is_read ? "read" : "unread");
        open_pipe(0);
        const pid_t daemon = spawn("debug");
        coulomb_connection *connection = connect_once_up();
        sample_ions(&ions, 20);
        ions.has_state_b = true;
        coulomb_system *resident = create_on(connection, &ions, NULL);
        provoke_lines(connection, is_read ? MANY_REFUSALS : SOME_REFUSALS);
        assert_ok(coulomb_submit(resident, STEP(.lambda = CUE_LAMBDA_POISON)));
        usleep(100000);
        if (is_read)
            read_until("the device has failed");
        assert_int_equal(await_exit(daemon), EXIT_FAILURE);
        coulomb_disconnect(connection);
        close_pipe();
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_line_is_written_or_counted_as_dropped),
        cmocka_unit_test(a_late_reader_gets_every_line_of_a_daemon_that_is_ending),
        cmocka_unit_test(a_pipe_that_is_unread_or_closed_stops_neither_the_work_nor_the_exit),
        cmocka_unit_test(a_fatal_error_gets_past_a_full_queue_and_ends_the_daemon_regardless),
    };
    return RUN_SUITE(tests);
}
