#include "tests/bench/clients.h"

#include "tests/bench/describe.h"
#include "tests/bench/processes.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* From the last client's being ready to the window, for all to wake and fall out of step. */
static const double lead_seconds = 0.05;

typedef struct tally {
    long steps;
    double seconds, step_microseconds;
} tally;

/* In memory that all the processes share. */
typedef struct board {
    int count;
    atomic_int ready, finished;
    atomic_bool has_failed;
    _Atomic double opening; /* of the window; 0 until all are ready */
    tally tallies[MOST_CLIENTS];
    char line[4096]; /* from the first client */
} board;

static bool await_all(board *shared) {
    if (++shared->ready == shared->count)
        shared->opening = seconds_now() + lead_seconds;
    while (shared->opening == 0 && !shared->has_failed)
        usleep(NAP_MICROSECONDS);
    return !shared->has_failed;
}

static bool step_until(stepper *self, const board *shared, double end, tally *out) {
    const double started = seconds_now();
    tally sum = {0};
    do {
        if (shared->has_failed || !stepper_step(self))
            return false;
        sum.steps++;
        sum.step_microseconds += self->microseconds;
        sum.seconds = seconds_now() - started;
    } while (started + sum.seconds < end);
    *out = sum;
    return true;
}

/* A client's tally is of whole steps, so it ends a little after the window. None stops until all
 * have theirs, which keeps the load full throughout. */
static bool step_with_all(stepper *self, board *shared, int number) {
    tally before;
    if (!await_all(shared) || !step_until(self, shared, shared->opening, &before) ||
        !step_until(self, shared, shared->opening + self->task->seconds, &shared->tallies[number]))
        return false;
    for (shared->finished++; shared->finished < shared->count;)
        if (shared->has_failed || !stepper_step(self))
            return false;
    return true;
}

static bool post_line(const stepper *self, board *shared) {
    double total = 0, slowest = INFINITY, fastest = 0, microseconds = 0;
    json_int_t steps = 0;
    for (const tally *each = shared->tallies; each < shared->tallies + shared->count; each++) {
        const double rate = (double)each->steps / each->seconds;
        total += rate;
        slowest = fmin(slowest, rate);
        fastest = fmax(fastest, rate);
        microseconds += each->step_microseconds;
        steps += each->steps;
    }
    json_t *window = describe_window(shared->opening, shared->opening + self->task->seconds);
    json_t *line = describe(
        self, json_pack("{si sf sf sf sf sI so}", "clients", shared->count, "steps_per_s", total,
                        "slowest_steps_per_s", slowest, "fastest_steps_per_s", fastest, "mean_us",
                        microseconds / (double)steps, "steps", steps, "window_ns", window));
    const bool is_posted = line && json_dumpb(line, shared->line, sizeof shared->line - 1, 0);
    json_decref(line);
    return is_posted;
}

static bool be_client(const command_line *told, const job *task, board *shared, int number) {
    /* Clients on the same frame would all renew their lists in the same step. */
    const long first_step = number * workload_period(task->load) / shared->count;
    coulomb_connection *connection = NULL;
    stepper self = {0};
    const bool is_done = connect_as_told(told, false, &connection) &&
                         stepper_start(connection, task, first_step, &self) &&
                         stepper_warm_up(&self) && step_with_all(&self, shared, number) &&
                         (number > 0 || post_line(&self, shared));
    stepper_stop(&self);
    coulomb_disconnect(connection);
    return is_done;
}

json_t *measure_clients(const command_line *told, const job *task, int count) {
    board *shared = share_with_clients(sizeof *shared);
    if (!shared)
        return NULL;
    shared->count = count;
    for (int number = 0; number < count && !shared->has_failed; number++) {
        const pid_t child = start_client();
        if (child == 0)
            _exit(be_client(told, task, shared, number) ? EXIT_SUCCESS : EXIT_FAILURE);
        if (child < 0)
            shared->has_failed = true;
    }
    for (int status; wait(&status) > 0;) {
        if (WIFSIGNALED(status))
            say("a client was ended by signal %d", WTERMSIG(status));
        if (status != 0)
            shared->has_failed = true;
    }
    json_t *line = shared->has_failed ? NULL : json_loads(shared->line, 0, NULL);
    munmap(shared, sizeof *shared);
    return line;
}
