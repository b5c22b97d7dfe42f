/* Gives a suite an engine of its own, on the back end and carrier that its arguments name.
 * The carriers "local" and "zeromq" lead to a daemon; "embedded" and "views" have none. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <coulomb.h>
#include <jansson.h>
#include <stdbool.h>
#include <unistd.h>

typedef struct test_world {
    const char *backend;
    bool is_local, is_embedded;
    bool has_views;  /* see as_views.c */
    char folder[64]; /* scratch, and the working directory */
    char build[4096];
    char endpoint[128];
    pid_t daemon;
    coulomb_connection *connection;
} test_world;

extern test_world world;

/* Returns the exit status: 77 if the back end is CUDA and there is no GPU. The daemon is
 * $COULOMB_DAEMON if that is set, so that a wrapper can run it under a sanitizer. */
int run_suite(int argc, char **argv, const struct CMUnitTest *tests, size_t count);
#define RUN_SUITE(tests) run_suite(argc, argv, tests, sizeof(tests) / sizeof *(tests))

/* Starts a daemon with these further arguments, which end with NULL. Returns once it has told the
 * service manager that it is ready, or -1 once it has ended. It logs to daemon.log. */
pid_t start_daemon(const char *first, ...);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The same for a daemon of the build, such as this one, which obeys tests/faulty/cues.h. */
#define FAULTY_DAEMON "tests/faulty/bin/coulombd"
pid_t start_program(const char *program, const char *const *arguments);

/* The socket at which those daemons notify their manager. */
int open_notify_socket(void);

/* Returns once the daemon has logged that it has reloaded. */
void reload_daemon(pid_t daemon);

/* daemon.log from the last place that has these words. Lasts until the next read_file. */
const char *last_logged(const char *words);

/* A fork whose child does not outlive the suite. */
pid_t fork_bound(void);

/* Zeroed, and the same in children that are forked later. */
void *share_memory(size_t bytes);

/* Whether this kernel lets the daemon watch its clients' processes. */
bool has_pidfds(void);

int32_t world_backend(void);

/* Use it in place of kill, which takes the -1 of a failed start to mean every process. */
void signal_process(pid_t process, int signal_number);

/* Sends the signal, unless it is 0. Returns the exit status, or 128 plus a fatal signal. */
int stop_process(pid_t process, int signal_number);

#define CONNECT(...)                                                                               \
    (&(coulomb_connect_options){.size = sizeof(coulomb_connect_options), __VA_ARGS__})

/* Like coulomb_connect. */
coulomb_status try_connect(const char *endpoint, coulomb_connection **out);
coulomb_connection *connect_to(const char *endpoint);

/* A number from the daemon's report, or the length of a list, by a path such as "memory.x". */
double reported(const char *path);
double reported_on(coulomb_connection *connection, const char *path);

/* Waits, within bounds, for the condition to hold. */
enum { PATIENCE_TICKS = 12000, TICK_MS = 5 };
#define AWAIT(condition)                                                                           \
    for (int tick = 0; !(condition); usleep(1000 * TICK_MS))                                       \
    _assert_true(tick++ < PATIENCE_TICKS, #condition, __FILE__, __LINE__)

/* Waits, within bounds, for the report to show the value. */
void await_reported(const char *path, double value);

void write_file(const char *path, const char *text);

/* Lasts until the next call. Empty if there is no such file. */
const char *read_file(const char *path);

/* Names a loop's current case, for the checks below to print if they fail. */
void name_case(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define assert_ok(call) assert_fails(call, COULOMB_OK, "")
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
void check_status(coulomb_status got, coulomb_status wanted, const char *words, const char *file,
                  int line);

#define assert_at_most(value, limit) check_at_most(value, limit, #value, __FILE__, __LINE__)
void check_at_most(double value, double limit, const char *name, const char *file, int line);

#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)
void check_contains(const char *text, const char *words, const char *file, int line);

#define TEST(name)                                                                                 \
    static void name##_body(void);                                                                 \
    static void name(__attribute__((unused)) void **state) {                                       \
        name_case("%s", "");                                                                       \
        name##_body();                                                                             \
    }                                                                                              \
    static void name##_body(void)

#endif
