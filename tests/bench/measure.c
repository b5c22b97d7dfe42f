#include "tests/bench/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { WARM_UP_STEPS = 3, LEAST_STEPS = 10, MOST_STEPS = 20000 };
enum {
    COULOMB_TERMS = COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED
};

static const double breathing = 1e-3; /* of a changing cell's edges */

typedef struct run {
    coulomb_connection *connection;
    const workload *load;
    const variant *way;
    const coulomb_options *options;
    coulomb_system *system;
    coulomb_plan plan;
    double cell[9];
    void *positions, *forces;
    float *staged; /* for streaming */
    double microseconds[MOST_STEPS], total;
    long steps;
} run;

static double get(const void *array, int32_t array_type, size_t index) {
    return array_type == COULOMB_FLOAT32 ? ((const float *)array)[index]
                                         : ((const double *)array)[index];
}

/* A GPU reads lines that one core has just written far more slowly than it reads memory. */
static void stream(float *aligned_target, const float *source, size_t count) {
    size_t done = 0;
#ifdef __SSE2__
    for (; done + 4 <= count; done += 4)
        _mm_stream_ps(aligned_target + done, _mm_loadu_ps(source + done));
    _mm_sfence();
#endif
    memcpy(aligned_target + done, source + done, (count - done) * sizeof *source);
}

/* Writing the positions stands for the caller's integrator, and is not timed. */
static bool time_steps(run *self, double seconds) {
    const variant *way = self->way;
    const coulomb_step step = {.size = sizeof step,
                               .cell = way->changes_cell ? self->cell : NULL,
                               .positions = self->positions,
                               .forces = self->forces,
                               .flags = way->flags};
    coulomb_result result = COULOMB_INIT(coulomb_result);
    for (long n = 0;
         self->steps < LEAST_STEPS || (self->steps < MOST_STEPS && self->total < 1e6 * seconds);
         n++) {
        const double stretch = 1 + (way->changes_cell ? breathing * sin(0.1 * (double)n) : 0);
        workload_fill(self->load, n, stretch, way->array_type, self->cell,
                      way->is_streamed ? self->staged : self->positions);
        if (way->is_streamed)
            stream(self->positions, self->staged, 3 * workload_atoms(self->load));
        const double started = seconds_now();
        if (!succeeded(coulomb_submit(self->system, &step)) ||
            !succeeded(coulomb_wait(self->system, &result)))
            return false;
        const double taken = 1e6 * (seconds_now() - started);
        if (n >= WARM_UP_STEPS)
            self->total += self->microseconds[self->steps++] = taken;
    }
    return succeeded(coulomb_get_plan(self->system, &self->plan));
}

/* The forces of another system on the last step's configuration. */
static bool evaluate_beside(const run *self, const coulomb_options *options, double *forces) {
    const size_t values = 3 * workload_atoms(self->load);
    for (size_t k = 0; k < values; k++)
        forces[k] = get(self->positions, self->way->array_type, k);
    const coulomb_step step = {
        .size = sizeof step, .cell = self->cell, .positions = forces, .forces = forces};
    coulomb_system *system =
        workload_create(self->connection, self->load, COULOMB_FLOAT64, options);
    const bool is_done = system && succeeded(coulomb_evaluate(system, &step, NULL));
    coulomb_destroy(system);
    return is_done;
}

/* Of the Coulomb force, against a sum 100 times tighter. Terms that were left out are added at the
 * same split, and Lennard-Jones is taken off, both in double precision. */
static bool measure_error(const run *self, double *error) {
    const coulomb_plan *plan = &self->plan;
    const size_t values = 3 * workload_atoms(self->load);
    const double expected = isfinite(plan->measured_error) ? plan->measured_error : 1e-4;
    coulomb_options tight = {.size = sizeof tight,
                             .method = COULOMB_METHOD_PME,
                             .tolerance = fmax(fmin(expected, 1e-3) / 100, 1e-11),
                             .precision = COULOMB_PRECISION_DOUBLE};
    const coulomb_options others = {.size = sizeof others,
                                    .tolerance = tight.tolerance,
                                    .alpha = plan->alpha,
                                    .cutoff = plan->cutoff,
                                    .grid = {plan->grid[0], plan->grid[1], plan->grid[2]},
                                    .order = plan->order,
                                    .method = plan->method,
                                    .precision = COULOMB_PRECISION_DOUBLE,
                                    .terms = COULOMB_TERMS & ~plan->terms};
    if (plan->alpha == 0 && plan->bandwidth == 0) { /* a cutoff method is held against itself */
        tight.method = plan->method;
        tight.cutoff = plan->cutoff;
        tight.rf_epsilon = self->options->rf_epsilon;
    }
    coulomb_options vdw = *self->options;
    vdw.terms = plan->terms & COULOMB_TERM_VDW;
    vdw.tolerance = tight.tolerance;
    vdw.precision = COULOMB_PRECISION_DOUBLE;
    double *exact = resize(NULL, 3 * values, sizeof *exact), *rest = exact + values,
           *extra = rest + values;
    const bool is_done = evaluate_beside(self, &tight, exact) &&
                         (!others.terms || evaluate_beside(self, &others, rest)) &&
                         (!vdw.terms || evaluate_beside(self, &vdw, extra));
    double wrong = 0, whole = 0;
    for (size_t k = 0; k < values && is_done; k++) {
        const double force = get(self->forces, self->way->array_type, k);
        wrong +=
            pow(force + (others.terms ? rest[k] : 0) - (vdw.terms ? extra[k] : 0) - exact[k], 2);
        whole += pow(exact[k], 2);
    }
    *error = sqrt(wrong / whole);
    free(exact);
    return is_done;
}

/* Finds the run's system among the daemon's by its size and its steps. */
static json_int_t working_bytes(const run *self) {
    const char *text = NULL;
    json_t *report = coulomb_get_report(self->connection, &text) == COULOMB_OK
                         ? json_loads(text, 0, NULL)
                         : NULL;
    const json_t *systems = json_object_get(report, "systems");
    json_int_t bytes = 0;
    for (size_t i = 0; i < json_array_size(systems); i++) {
        json_int_t atoms = 0, steps = 0, its_bytes = 0;
        json_unpack(json_array_get(systems, i), "{sI sI sI}", "atoms", &atoms, "steps", &steps,
                    "working_bytes", &its_bytes);
        if ((size_t)atoms == workload_atoms(self->load) && steps == self->steps + WARM_UP_STEPS)
            bytes = its_bytes;
    }
    json_decref(report);
    return bytes;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_times(double *times, size_t count) {
    qsort(times, count, sizeof *times, ascending);
}

static json_t *describe(run *self, double create_microseconds, double error) {
    const coulomb_plan *plan = &self->plan;
    const coulomb_server_info server = server_of(self->connection);
    sort_times(self->microseconds, (size_t)self->steps);
    return json_pack(
        "{ss sI ss sf sf sf sI sf sf ss ss si s[iii] sf sf sf ss ss ss ss sf sI ss ss ss}",
        "system", self->load->name, "atoms", (json_int_t)workload_atoms(self->load), "variant",
        self->way->name, "mean_us", self->total / (double)self->steps, "median_us",
        self->microseconds[self->steps / 2], "max_us", self->microseconds[self->steps - 1], "steps",
        (json_int_t)self->steps, "rel_rms_error", error, "tolerance", plan->tolerance, "terms",
        (plan->terms & COULOMB_TERMS) == COULOMB_TERMS ? "all"
        : plan->terms == COULOMB_TERM_MESH             ? "reciprocal"
                                                       : "some",
        "method", coulomb_value_name("method", plan->method), "order", plan->order, "grid",
        plan->grid[0], plan->grid[1], plan->grid[2], "cutoff", plan->cutoff, "alpha", plan->alpha,
        "bandwidth", plan->bandwidth, "precision", coulomb_value_name("precision", plan->precision),
        "vdw", coulomb_value_name("vdw", plan->terms & COULOMB_TERM_VDW ? self->options->vdw : 0),
        "pair_kernel", coulomb_value_name("pair_kernel", plan->pair_kernel), "deterministic",
        coulomb_value_name("deterministic", plan->deterministic), "create_ms",
        create_microseconds / 1e3, "working_bytes", working_bytes(self), "backend",
        coulomb_value_name("backend", server.backend), "device", server.device, "endpoint",
        coulomb_endpoint(self->connection));
}

json_t *measure(coulomb_connection *connection, const workload *load, const variant *way,
                const coulomb_options *options, double seconds) {
    run *self = resize(NULL, 1, sizeof *self);
    *self = (run){.connection = connection,
                  .load = load,
                  .way = way,
                  .options = options,
                  .plan.size = sizeof self->plan};
    const double started = seconds_now();
    self->system = workload_create(connection, load, way->array_type, options);
    const double create_microseconds = 1e6 * (seconds_now() - started);

    const size_t values = 3 * workload_atoms(load);
    double *own = way->is_in_place ? NULL : resize(NULL, 2 * values, sizeof *own), error = 0;
    coulomb_buffers buffers = COULOMB_INIT(coulomb_buffers);
    self->staged = way->is_streamed ? resize(NULL, values, sizeof *self->staged) : NULL;
    json_t *line = NULL;
    if (self->system && succeeded(coulomb_get_buffers(self->system, &buffers))) {
        self->positions = own ? own : buffers.positions;
        self->forces = own ? own + values : buffers.forces;
        if (time_steps(self, seconds) && measure_error(self, &error) &&
            !(line = describe(self, create_microseconds, error)))
            say("the results cannot be written as JSON");
    }
    coulomb_destroy(self->system);
    free(own);
    free(self->staged);
    free(self);
    return line;
}
