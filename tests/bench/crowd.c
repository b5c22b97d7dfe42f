#include "tests/bench/crowd.h"

#include "tests/bench/batch.h"
#include "tests/bench/clients.h"
#include "tests/bench/measure.h"
#include "tests/bench/processes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VISITS = 3 };

/* Past the margins of any plan. */
static const double replanning_stretch = 1.1;

typedef struct tally {
    atomic_long steps;
    _Atomic double microseconds, first_forces_ms;
} tally;

/* In memory that all the processes share. */
typedef struct board {
    atomic_int arrived;
    atomic_bool is_over, has_failed;
    tally of[MOST_CLIENTS];
} board;

typedef struct scene {
    const command_line *told;
    board *shared;
    int clients;
} scene;

static bool start_and_step(const command_line *told, const job *task, long first_step, stepper *out,
                           double *milliseconds) {
    coulomb_connection *connection = NULL;
    *out = (stepper){0};
    const bool is_done = connect_as_told(told, false, &connection) &&
                         stepper_start(connection, task, first_step, out) && stepper_step(out);
    *milliseconds = (out->create_microseconds + out->microseconds) / 1e3;
    return is_done;
}

static void leave(stepper *self) {
    stepper_stop(self);
    coulomb_disconnect(self->connection);
}

static bool be_busy(const scene *self, const job *task, int number) {
    tally *own = &self->shared->of[number];
    stepper steps;
    double first_forces;
    bool is_well = start_and_step(self->told, task, 7L * number, &steps, &first_forces);
    own->first_forces_ms = first_forces;
    self->shared->arrived += is_well;
    for (; is_well && !self->shared->is_over; own->steps++) {
        is_well = stepper_step(&steps);
        own->microseconds = own->microseconds + steps.microseconds;
    }
    leave(&steps);
    return is_well;
}

static bool admit(scene *self, const job *task) {
    const int number = self->clients++;
    const pid_t child = start_client();
    if (child == 0) {
        if (!be_busy(self, task, number))
            self->shared->has_failed = true;
        _exit(EXIT_SUCCESS);
    }
    if (child < 0)
        return false;
    while (self->shared->arrived <= number && !self->shared->has_failed)
        usleep(NAP_MICROSECONDS);
    return !self->shared->has_failed;
}

static void dismiss(scene *self) {
    self->shared->is_over = true;
    while (wait(NULL) > 0) {
    }
    *self->shared = (board){.has_failed = self->shared->has_failed};
    self->clients = 0;
}

/* Each client's mean step, from submit to wait, over two steps at least. Returns the steps a
 * second. */
static double time_steps(const scene *self, double seconds, double microseconds[MOST_CLIENTS]) {
    const tally *now = self->shared->of;
    long before[MOST_CLIENTS], steps = 0;
    const double started = seconds_now();
    for (int c = 0; c < self->clients; c++) {
        before[c] = now[c].steps;
        microseconds[c] = now[c].microseconds;
    }
    usleep((useconds_t)(1e6 * seconds));
    for (int c = 0; c < self->clients; c++)
        while (now[c].steps < before[c] + 2 && !self->shared->has_failed)
            usleep(NAP_MICROSECONDS);
    for (int c = 0; c < self->clients; c++) {
        const long own = now[c].steps - before[c];
        microseconds[c] = (now[c].microseconds - microseconds[c]) / fmax((double)own, 1);
        steps += own;
    }
    return (double)steps / (seconds_now() - started);
}

enum { FIRST_FORCES, CHECK, NEW_PLAN, BATCH, ERRANDS };

static bool visit_once(const command_line *told, const job *task, double milliseconds[ERRANDS]) {
    stepper own;
    bool is_well = start_and_step(told, task, 0, &own, &milliseconds[FIRST_FORCES]);
    own.more_flags = COULOMB_STEP_CHECK;
    is_well = is_well && stepper_step(&own);
    milliseconds[CHECK] = own.microseconds / 1e3;
    own.more_flags = 0;
    own.strain = replanning_stretch - 1;
    is_well = is_well && stepper_step(&own);
    milliseconds[NEW_PLAN] = own.microseconds / 1e3;
    is_well = is_well && time_batches(own.connection, &milliseconds[BATCH]);
    leave(&own);
    return is_well;
}

static json_t *visit(const command_line *told, const job *task) {
    double of[ERRANDS][VISITS];
    for (int n = 0; n < VISITS; n++) {
        double milliseconds[ERRANDS] = {0};
        if (!visit_once(told, task, milliseconds))
            return NULL;
        for (int errand = 0; errand < ERRANDS; errand++)
            of[errand][n] = milliseconds[errand];
    }
    for (int errand = 0; errand < ERRANDS; errand++)
        sort_times(of[errand], VISITS);
    return json_pack("{sf sf sf sf}", "first_forces_ms", of[FIRST_FORCES][VISITS / 2], "check_ms",
                     of[CHECK][VISITS / 2], "new_plan_ms", of[NEW_PLAN][VISITS / 2], "batch_ms",
                     of[BATCH][VISITS / 2]);
}

/* A share of 1 is 1/N of the rate alone. */
static json_t *describe_group(const scene *self, const crowd_group *group, int first, double alone,
                              const double *microseconds) {
    double slowest = 0, latest = 0;
    for (int c = first; c < first + group->clients; c++) {
        slowest = fmax(slowest, microseconds[c]);
        latest = fmax(latest, self->shared->of[c].first_forces_ms);
    }
    return json_pack("{ss si sf sf sf sf}", "system", group->task.load->name, "clients",
                     group->clients, "alone_us", alone, "slowest_us", slowest, "least_share",
                     self->clients * alone / slowest, "slowest_first_forces_ms", latest);
}

static json_t *gather(scene *self, const crowd_group *groups, int count, const job *visitor) {
    double alone[MOST_GROUPS], microseconds[MOST_CLIENTS] = {0};
    for (int g = 0; g < count; g++) {
        if (!admit(self, &groups[g].task))
            return NULL;
        time_steps(self, visitor->seconds / 2, microseconds);
        alone[g] = microseconds[0];
        dismiss(self);
    }
    for (int g = 0; g < count; g++)
        for (int n = 0; n < groups[g].clients; n++)
            if (!admit(self, &groups[g].task))
                return NULL;
    const double rate = time_steps(self, visitor->seconds, microseconds);
    json_t *list = json_array();
    for (int g = 0, first = 0; g < count; first += groups[g++].clients)
        json_array_append_new(list,
                              describe_group(self, &groups[g], first, alone[g], microseconds));
    return json_pack("{si sf so ss so}", "clients", self->clients, "steps_per_s", rate, "groups",
                     list, "system", visitor->load->name, "among", visit(self->told, visitor));
}

json_t *measure_crowd(const command_line *told, const crowd_group *groups, int count,
                      const job *visitor) {
    board *shared = share_with_clients(sizeof *shared);
    if (!shared)
        return NULL;
    scene self = {told, shared, 0};
    json_t *line = gather(&self, groups, count, visitor);
    dismiss(&self);
    if (shared->has_failed ||
        json_object_set_new(line, "alone", line ? visit(told, visitor) : NULL) != 0) {
        json_decref(line);
        line = NULL;
    }
    munmap(shared, sizeof *shared);
    return line;
}
