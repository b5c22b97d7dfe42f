/* The CPU module's function table, and the thread that takes submitted steps in turn. */
#include "kernels/cpu/batch.h"
#include "kernels/cpu/instance.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

static struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    instance *first, *last;
    bool stopping;
    void (*on_step_end)(void);
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

static instance *next_step(void) {
    pthread_mutex_lock(&queue.lock);
    while (!queue.first && !queue.stopping)
        pthread_cond_wait(&queue.has_work, &queue.lock);
    instance *self = queue.first;
    if (self)
        queue.first = self->next_in_queue;
    pthread_mutex_unlock(&queue.lock);
    return self;
}

static void *work_through_queue(void *unused) {
    for (instance *self = next_step(); self; self = next_step()) {
        cpu_step(self);
        atomic_store(&self->finished, true);
        queue.on_step_end();
    }
    return unused;
}

static coulomb_status cpu_open(int device, void (*on_step_end)(void), engine_info *info,
                               fault *why) {
    if (device != 0)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the cpu back end has no device %d", device);
    if (!fft_start())
        return FAIL(why, COULOMB_E_DEVICE, "FFTW cannot start its threads");
    queue.on_step_end = on_step_end;
    const int error = pthread_create(&queue.thread, NULL, work_through_queue, NULL);
    if (error)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot start a thread: %s", strerror(error));
    const int threads = omp_get_max_threads();
    snprintf(info->device, sizeof info->device, "CPU, %d thread%s", threads,
             threads == 1 ? "" : "s");
    info->needs_polling = false;
    return COULOMB_OK;
}

static void cpu_close(void) {
    pthread_mutex_lock(&queue.lock);
    queue.stopping = true;
    pthread_cond_signal(&queue.has_work);
    pthread_mutex_unlock(&queue.lock);
    pthread_join(queue.thread, NULL);
    fft_stop();
}

static void cpu_get_usage(engine_usage *usage) {
    usage->working_bytes = instance_bytes_in_use();
    usage->capacity_bytes = instance_memory_capacity();
    usage->fft_plans = fft_count();
}

static bool cpu_is_broken(void) {
    return false;
}

static coulomb_status cpu_pin(void *memory, size_t bytes, fault *why) {
    (void)memory, (void)bytes, (void)why;
    return COULOMB_OK;
}

static void cpu_unpin(void *memory) {
    (void)memory;
}

static uint64_t cpu_bytes(const instance *self) {
    return self->bytes;
}

/* A step lengthens its lists itself, so it has run out of memory. */
static coulomb_status cpu_make_room(instance *self, fault *why) {
    (void)self;
    return FAIL(why, COULOMB_E_MEMORY, "out of memory for the pair list");
}

static coulomb_status cpu_submit(instance *self, const step_input *step, size_t forwarded_bytes,
                                 fault *why) {
    (void)forwarded_bytes, (void)why;
    self->step = *step;
    self->next_in_queue = NULL;
    atomic_store(&self->finished, false);
    pthread_mutex_lock(&queue.lock);
    *(queue.first ? &queue.last->next_in_queue : &queue.first) = self;
    queue.last = self;
    pthread_cond_signal(&queue.has_work);
    pthread_mutex_unlock(&queue.lock);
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
    .get_usage = cpu_get_usage,
    .is_broken = cpu_is_broken,
    .pin = cpu_pin,
    .unpin = cpu_unpin,
    .create = instance_create,
    .destroy = instance_destroy,
    .bytes = cpu_bytes,
    .make_room = cpu_make_room,
    .submit = cpu_submit,
    .poll = cpu_poll,
    .run = cpu_run,
    .open_lane = cpu_open_lane,
    .close_lane = cpu_close_lane,
    .start_part = cpu_start_part,
    .await_part = cpu_await_part,
};
