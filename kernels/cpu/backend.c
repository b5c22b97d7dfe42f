/* The CPU module's function table. */
#include "kernels/cpu/batch.h"
#include "kernels/cpu/instance.h"
#include "kernels/cpu/patches.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void cpu_evict(device_context *device) {
    cache_clear(&device->fft_plans);
}

static void cpu_close(device_context *device) {
    queues_stop(&device->workers);
    cpu_evict(device);
    free(device);
}

/* The widest that the processor has, unless a narrower one is named. */
static const vector_kernels *choose_kernels(const char *limit) {
#ifdef HAS_X86_KERNELS
    if (strcmp(limit, "baseline") == 0 || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return &baseline_kernels;
    return strcmp(limit, "avx2") != 0 && __builtin_cpu_supports("avx512f") &&
                   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
               ? &avx512_kernels
               : &avx2_kernels;
#else
    (void)limit;
    return &baseline_kernels;
#endif
}

static coulomb_status cpu_open(const engine_settings *settings, device_context **out,
                               engine_info *info, fault *why) {
    if (settings->device != 0)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the cpu back end has no device %d",
                    settings->device);
    const char *named = getenv("COULOMB_CPU_VECTORS"), *limit = named && *named ? named : "avx512";
    if (strcmp(limit, "avx512") != 0 && strcmp(limit, "avx2") != 0 &&
        strcmp(limit, "baseline") != 0)
        return FAIL(why, COULOMB_E_INVALID,
                    "COULOMB_CPU_VECTORS must be avx512, avx2 or baseline, not '%s'", limit);
    if (!fft_start())
        return FAIL(why, COULOMB_E_DEVICE, "FFTW cannot start its threads");
    device_context *device = malloc(sizeof *device);
    if (!device)
        return FAIL_MEMORY(why);
    *device = (device_context){
        .settings = *settings, .kernels = choose_kernels(limit), .fft_plans = fft_new_cache()};
    const coulomb_status status = queues_start(&device->workers, why);
    if (status != COULOMB_OK) {
        cpu_close(device);
        return status;
    }
    *out = device;
    const int threads = omp_get_max_threads();
    snprintf(info->device, sizeof info->device, "CPU, %d thread%s", threads,
             threads == 1 ? "" : "s");
    /* Linux would grant more than it has, and then kill the process for touching it. */
    info->capacity_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    info->needs_polling = false;
    return COULOMB_OK;
}

static cache_counts cpu_count_fft_plans(device_context *device) {
    return cache_count(&device->fft_plans);
}

static bool cpu_is_broken(const device_context *device) {
    (void)device;
    return false;
}

static coulomb_status cpu_pin(device_context *device, void *memory, size_t bytes, fault *why) {
    (void)device, (void)memory, (void)bytes, (void)why;
    return COULOMB_OK;
}

static void cpu_unpin(device_context *device, void *memory, size_t bytes) {
    (void)device, (void)memory, (void)bytes;
}

static uint64_t cpu_bytes(const instance *self) {
    return self->bytes;
}

/* Steps read all else where the job has it. */
static coulomb_status cpu_refresh(instance *self, const changed_parts *changed, fault *why) {
    (void)why;
    for (int site = changed->sites.first; site < changed->sites.end; site++)
        self->channel[CHANNEL_VDW].charge[site] = self->work->sites->charge[site];
    return COULOMB_OK;
}

static void step_quietly(void *self) {
    cpu_step(self);
}

static void step_and_announce(void *argument) {
    instance *self = argument;
    const engine_settings *settings = &self->work->device->settings;
    cpu_step(self);
    atomic_store(&self->finished, true);
    settings->on_step_end(settings->listener);
}

static coulomb_status cpu_submit(instance *self, const step_input *step, const step_route *route,
                                 fault *why) {
    (void)route, (void)why;
    self->step = *step;
    self->in_queue = (task){.run = step_and_announce, .argument = self};
    atomic_store(&self->finished, false);
    queues_add(&self->work->device->workers, &self->in_queue, self->effort);
    return COULOMB_OK;
}

static coulomb_status cpu_poll(instance *self, bool is_overdue, bool *finished,
                               step_problem *problem, fault *why) {
    (void)is_overdue, (void)why;
    *finished = atomic_load(&self->finished);
    if (*finished)
        *problem = self->problem;
    return COULOMB_OK;
}

static coulomb_status cpu_run(instance *self, const step_input *step, step_problem *problem,
                              fault *why) {
    (void)why;
    self->step = *step;
    cpu_run_parallel(self->work->device, step_quietly, self);
    *problem = self->problem;
    return COULOMB_OK;
}

static gauge_readings cpu_last_readings(const instance *self) {
    return self->readings;
}

static const double *cpu_stage_seconds(const instance *self) {
    return self->stage_seconds;
}

const backend coulombd_backend = {
    .version = COULOMB_VERSION,
    .cost =
        {.pair = 0.5,
         .stencil_point = 0.5,
         .grid_point = 8,
         .mesh_overhead = 2e4,
         .ewald_term = 45,
         .direct_term = 1.5,
         .multipole_pair = {7, 16, 24},
         .buffer = 0.6,
         .is_host = true,
         .batch = {.candidate = 12, .run = 110, .stencil_point = 8, .grid_point = 70, .mesh = 2e5}},
    .open = cpu_open,
    .close = cpu_close,
    .count_fft_plans = cpu_count_fft_plans,
    .evict = cpu_evict,
    .is_broken = cpu_is_broken,
    .pin = cpu_pin,
    .unpin = cpu_unpin,
    .create = instance_create,
    .destroy = instance_destroy,
    .bytes = cpu_bytes,
    .refresh = cpu_refresh,
    .make_room = instance_shortage, /* a step lengthens its lists itself, if it can */
    .submit = cpu_submit,
    .poll = cpu_poll,
    .run = cpu_run,
    .read_gauges = cpu_last_readings,
    .stage_seconds = cpu_stage_seconds,
    .open_mover = cpu_open_mover,
    .close_mover = cpu_close_mover,
    .fill_block = cpu_fill_block,
    .start_transfer = cpu_start_transfer,
    .poll_transfer = cpu_poll_transfer,
    .open_lane = cpu_open_lane,
    .close_lane = cpu_close_lane,
    .begin_batch = cpu_begin_batch,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .start_copies = cpu_start_copies,
    .start_work = cpu_start_work,
    .await_lane = cpu_await_lane,
};
