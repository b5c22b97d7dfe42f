#include "tests/bench/measure.h"

#include "tests/bench/describe.h"

#include <stdlib.h>

enum { LEAST_STEPS = 10, MOST_STEPS = 20000, TIMED_STARTS = 5 };

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_times(double *times, size_t count) {
    qsort(times, count, sizeof *times, ascending);
}

json_t *time_warm_steps(stepper *self) {
    static double microseconds[MOST_STEPS];
    double total = 0;
    int steps = 0;
    const double started = seconds_now();
    while (steps < LEAST_STEPS || (steps < MOST_STEPS && total < 1e6 * self->task->seconds)) {
        if (!stepper_step(self))
            return NULL;
        total += microseconds[steps++] = self->microseconds;
    }
    json_t *window = describe_window(started, seconds_now());
    sort_times(microseconds, (size_t)steps);
    return json_pack("{sf sf sf si so}", "mean_us", total / steps, "median_us",
                     microseconds[steps / 2], "max_us", microseconds[steps - 1], "steps", steps,
                     "window_ns", window);
}

json_t *measure_steps(coulomb_connection *connection, const job *task) {
    stepper self;
    json_t *figures = stepper_start(connection, task, 0, &self) && stepper_warm_up(&self)
                          ? time_warm_steps(&self)
                          : NULL;
    json_t *line = figures ? describe(&self, figures) : NULL;
    stepper_stop(&self);
    return line;
}

/* The first start warms the daemon for this size, so it is given apart. */
static json_t *describe_starts(const stepper *last, double milliseconds[1 + TIMED_STARTS]) {
    double *warm = milliseconds + 1;
    sort_times(warm, TIMED_STARTS);
    return describe(last,
                    json_pack("{sf sf sf}", "first_forces_ms", warm[TIMED_STARTS / 2], "slowest_ms",
                              warm[TIMED_STARTS - 1], "warming_ms", milliseconds[0]));
}

json_t *measure_first_forces(const command_line *told, const job *task) {
    double milliseconds[1 + TIMED_STARTS];
    json_t *line = NULL;
    bool is_well = true;
    for (int n = 0; n <= TIMED_STARTS && is_well; n++) {
        /* Each start has a frame of its own, as separate runs would. */
        const long first_step = n * workload_period(task->load) / 2 / TIMED_STARTS;
        coulomb_connection *connection = NULL;
        stepper self = {0};
        const double started = seconds_now();
        is_well = connect_as_told(told, false, &connection);
        const double connecting = 1e6 * (seconds_now() - started);
        is_well =
            is_well && stepper_start(connection, task, first_step, &self) && stepper_step(&self);
        milliseconds[n] = (connecting + self.create_microseconds + self.microseconds) / 1e3;
        if (is_well && n == TIMED_STARTS)
            line = describe_starts(&self, milliseconds);
        stepper_stop(&self);
        coulomb_disconnect(connection);
    }
    return line;
}
