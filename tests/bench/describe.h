/* What each line of the benchmark's output says beside its figures: the plan, and its error. */
#ifndef BENCH_DESCRIBE_H
#define BENCH_DESCRIBE_H

#include "tests/bench/stepper.h"

#include <jansson.h>

/* Takes the figures, and measures the error of the latest step. NULL after saying why. */
json_t *describe(const stepper *self, json_t *figures);

/* Two times of seconds_now as whole nanoseconds, by which a trace is matched to the timed steps. */
json_t *describe_window(double from, double to);

/* The system's entry in the engine's report, or NULL. The caller releases it. */
json_t *reported_system(const stepper *self);

#endif
