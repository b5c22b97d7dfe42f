#include "tests/bench/batch.h"

#include "tests/bench/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SYSTEMS = 256, ATOMS = 200, ALL_ATOMS = SYSTEMS * ATOMS, SITES_PER_EDGE = 6 };
enum { WARM_UP_CALLS = 1, LEAST_CALLS = 3, MOST_CALLS = 5000, CHECKED_EVERY = 8 };

typedef struct batch_run {
    int32_t atom_counts[SYSTEMS];
    double cells[SYSTEMS][9], positions[ALL_ATOMS][3], charges[ALL_ATOMS];
    double forces[ALL_ATOMS][3], potentials[ALL_ATOMS], energies[SYSTEMS], virials[SYSTEMS][9];
    double microseconds[MOST_CALLS], total;
    int calls;
} batch_run;

static double uniform(double low, double high) {
    return low + (high - low) * drand48();
}

/* Partial charges scattered round the sites of a grid, in a triclinic cell of 11 to 16 angstrom. */
static void make_system(batch_run *self, int number) {
    double *cell = self->cells[number];
    for (int k = 0; k < 9; k++)
        cell[k] = k % 4 ? uniform(-1.5, 1.5) : uniform(11, 16);
    self->atom_counts[number] = ATOMS;
    for (int i = 0; i < ATOMS; i++) {
        double *position = memset(self->positions[number * ATOMS + i], 0, sizeof *self->positions);
        for (int axis = 0, site = i; axis < 3; axis++, site /= SITES_PER_EDGE) {
            const double fraction = (site % SITES_PER_EDGE + uniform(-0.3, 0.3)) / SITES_PER_EDGE;
            for (int c = 0; c < 3; c++)
                position[c] += fraction * cell[3 * axis + c];
        }
        self->charges[number * ATOMS + i] = uniform(-1, 1);
    }
}

/* Every call gets new systems; making them is not timed. */
static bool time_calls(coulomb_connection *connection, batch_run *self, const coulomb_batch *batch,
                       double seconds) {
    const double end = seconds_now() + seconds;
    for (int n = 0; self->calls < LEAST_CALLS || (self->calls < MOST_CALLS && seconds_now() < end);
         n++) {
        for (int number = 0; number < SYSTEMS; number++)
            make_system(self, number);
        const double started = seconds_now();
        if (!succeeded(coulomb_evaluate_batch(connection, batch)))
            return false;
        const double taken = 1e6 * (seconds_now() - started);
        if (n >= WARM_UP_CALLS)
            self->total += self->microseconds[self->calls++] = taken;
    }
    return true;
}

/* Against a far tighter resident system, which shares no sums with batches. NaN if that fails. */
static double error_of(coulomb_connection *connection, const batch_run *self,
                       const coulomb_batch *batch, int number) {
    const coulomb_description description = {.size = sizeof description,
                                             .atoms = ATOMS,
                                             .coulomb_constant = batch->coulomb_constant,
                                             .cell = self->cells[number],
                                             .positions = self->positions[number * ATOMS],
                                             .charges = &self->charges[number * ATOMS]};
    const coulomb_options tight = {.size = sizeof tight,
                                   .tolerance = fmax(1e-5 * batch->tolerance, 1e-11)};
    double exact[ATOMS][3], wrong = 0, whole = 0;
    const coulomb_step step = {.size = sizeof step, .forces = exact};
    coulomb_system *system = NULL;
    const bool is_done = succeeded(coulomb_create(connection, &description, &tight, &system)) &&
                         succeeded(coulomb_evaluate(system, &step, NULL));
    coulomb_destroy(system);
    for (int i = 0; i < ATOMS && is_done; i++)
        for (int c = 0; c < 3; c++) {
            wrong += pow(self->forces[number * ATOMS + i][c] - exact[i][c], 2);
            whole += pow(exact[i][c], 2);
        }
    return is_done ? sqrt(wrong / whole) : NAN;
}

static json_t *describe(coulomb_connection *connection, batch_run *self,
                        const coulomb_batch *batch) {
    double worst = 0;
    for (int number = 0; number < SYSTEMS; number += CHECKED_EVERY) {
        const double error = error_of(connection, self, batch, number);
        if (!isfinite(error)) {
            say("the error of system %d cannot be measured", number);
            return NULL;
        }
        worst = fmax(worst, error);
    }
    const coulomb_server_info server = server_of(connection);
    sort_times(self->microseconds, (size_t)self->calls);
    return json_pack("{ss si si sf sf sf si sf sf ss ss ss}", "system", "batch", "systems", SYSTEMS,
                     "atoms", ALL_ATOMS, "mean_us", self->total / self->calls, "median_us",
                     self->microseconds[self->calls / 2], "max_us",
                     self->microseconds[self->calls - 1], "calls", self->calls, "rel_rms_error",
                     worst, "tolerance", batch->tolerance, "backend",
                     coulomb_value_name("backend", server.backend), "device", server.device,
                     "endpoint", coulomb_endpoint(connection));
}

static batch_run *new_run(void) {
    srand48(1);
    return memset(resize(NULL, 1, sizeof(batch_run)), 0, sizeof(batch_run));
}

static coulomb_batch batch_of(batch_run *self, double tolerance) {
    return (coulomb_batch){.size = sizeof(coulomb_batch),
                           .systems = SYSTEMS,
                           .coulomb_constant = 14.399645478,
                           .tolerance = tolerance,
                           .atom_counts = self->atom_counts,
                           .cells = self->cells[0],
                           .positions = self->positions,
                           .charges = self->charges,
                           .forces = self->forces,
                           .potentials = self->potentials,
                           .energies = self->energies,
                           .virials = self->virials[0]};
}

bool time_batches(coulomb_connection *connection, double *milliseconds) {
    batch_run *self = new_run();
    const coulomb_batch batch = batch_of(self, BATCH_TOLERANCE);
    const bool is_done = time_calls(connection, self, &batch, 0);
    sort_times(self->microseconds, (size_t)self->calls);
    *milliseconds = self->microseconds[self->calls / 2] / 1e3;
    free(self);
    return is_done;
}

json_t *measure_batch(coulomb_connection *connection, double tolerance, double seconds) {
    batch_run *self = new_run();
    const coulomb_batch batch = batch_of(self, tolerance);
    json_t *line =
        time_calls(connection, self, &batch, seconds) ? describe(connection, self, &batch) : NULL;
    free(self);
    return line;
}
