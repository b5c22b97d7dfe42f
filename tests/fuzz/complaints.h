/* Stands in for client/cli/report.c, and counts what the readers say instead of printing it. */
#ifndef TESTS_FUZZ_COMPLAINTS_H
#define TESTS_FUZZ_COMPLAINTS_H

#include <stdbool.h>

/* Returns the outcome, having required one complaint since the last call if it is a failure, and
 * none if it is not. */
bool explained(bool has_succeeded);

#endif
