/* What the programs say on standard error, and the small helpers that they share. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <coulomb.h>
#include <stdbool.h>
#include <stddef.h>

enum { EXIT_USAGE = 2 };

/* One line under the program's name, with control characters made harmless. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says why, and yields false. */
#define COMPLAIN(...) (say(__VA_ARGS__), false)

/* Whether a library call succeeded; if not, says why. */
bool succeeded(coulomb_status status);

/* Like reallocarray, but ends the program if memory has run out. */
void *resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

coulomb_server_info server_of(const coulomb_connection *connection);

/* On a monotonic clock. */
double seconds_now(void);

/* A bar for work of which this share is done, drawn only on a terminal. Messages erase it. */
void progress_show(double share, long frames);
void progress_erase(void);

#endif
