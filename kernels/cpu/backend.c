/* The CPU module's function table. */
#include "kernels/cpu/batch.h"
#include "kernels/cpu/queues.h"

#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static coulomb_status cpu_open(int device, void (*on_step_end)(void), engine_info *info,
                               fault *why) {
    if (device != 0)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the cpu back end has no device %d", device);
    if (!fft_start())
        return FAIL(why, COULOMB_E_DEVICE, "FFTW cannot start its threads");
    TRY(queues_start(on_step_end, why));
    const int threads = omp_get_max_threads();
    snprintf(info->device, sizeof info->device, "CPU, %d thread%s", threads,
             threads == 1 ? "" : "s");
    /* Linux would grant more than it has, and then kill the daemon for touching it. */
    info->capacity_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    info->needs_polling = false;
    return COULOMB_OK;
}

static void cpu_close(void) {
    queues_stop();
    fft_stop();
}

static bool cpu_is_broken(void) {
    return false;
}

static coulomb_status cpu_pin(void *memory, size_t bytes, fault *why) {
    (void)memory, (void)bytes, (void)why;
    return COULOMB_OK;
}

static void cpu_unpin(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
}

static uint64_t cpu_bytes(const instance *self) {
    return self->bytes;
}

static coulomb_status cpu_submit(instance *self, const step_input *step, size_t forwarded_bytes,
                                 fault *why) {
    (void)forwarded_bytes, (void)why;
    self->step = *step;
    queues_add(self);
    return COULOMB_OK;
}

static coulomb_status cpu_poll(instance *self, bool *finished, step_problem *problem, fault *why) {
    (void)why;
    *finished = atomic_load(&self->finished);
    if (*finished)
        *problem = self->problem;
    return COULOMB_OK;
}

static coulomb_status cpu_run(instance *self, const step_input *step, step_problem *problem,
                              fault *why) {
    (void)why;
    self->step = *step;
    cpu_step(self);
    *problem = self->problem;
    return COULOMB_OK;
}

static gauge_readings cpu_last_readings(const instance *self) {
    return self->readings;
}

static const double *cpu_stage_seconds(const instance *self) {
    return self->step.flags & STEP_TIMED ? self->stage_seconds : NULL;
}

const backend coulombd_backend = {
    .version = COULOMB_VERSION,
    .has_mixed_precision = false,
    .cost = {.pair = 1.5,
             .stencil_point = 1.5,
             .grid_point = 25,
             .mesh_overhead = 2e4,
             .ewald_term = 45,
             .direct_term = 1.5,
             .buffer = 0.6},
    .open = cpu_open,
    .close = cpu_close,
    .count_fft_plans = fft_count,
    .evict = fft_clear,
    .is_broken = cpu_is_broken,
    .pin = cpu_pin,
    .unpin = cpu_unpin,
    .create = instance_create,
    .destroy = instance_destroy,
    .bytes = cpu_bytes,
    .make_room = instance_shortage, /* a step lengthens its lists itself, if it can */
    .submit = cpu_submit,
    .poll = cpu_poll,
    .run = cpu_run,
    .read_gauges = cpu_last_readings,
    .stage_seconds = cpu_stage_seconds,
    .open_lane = cpu_open_lane,
    .close_lane = cpu_close_lane,
    .start_part = cpu_start_part,
    .await_part = cpu_await_part,
};
