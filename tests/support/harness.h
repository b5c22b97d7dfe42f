/* Gives a suite a daemon of its own, on the back end and carrier that its arguments name. */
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
#include <sys/types.h>

typedef struct test_world {
    const char *backend;
    bool is_local;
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

/* Sends the signal, unless it is 0. Returns the exit status, or 128 plus a fatal signal. */
int stop_process(pid_t process, int signal_number);

/* Like coulomb_connect. */
coulomb_status try_connect(const char *endpoint, coulomb_connection **out);
coulomb_connection *connect_to(const char *endpoint);

/* A number from the daemon's report, or the length of a list, by a path such as "memory.x". */
double reported(const char *path);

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
