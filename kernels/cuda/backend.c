/* The CUDA module's function table: launches steps and watches for their outcomes. */
#include "kernels/cuda/device_tables.h"
#include "kernels/cuda/instance.h"
#include "kernels/cuda/runtime.h"

#include <string.h>

/* The atoms are sorted again once spreading them takes this much more work than it did. */
static const double stale_work_ratio = 1.3;

/* A faulting kernel writes no outcome, so now and then the driver is asked. */
static const unsigned polls_between_queries = 1 << 14;

static coulomb_status cuda_open(int device, void (*on_step_end)(void), engine_info *info,
                                fault *why) {
    (void)on_step_end;
    return runtime_open(device, info, why);
}

static void cuda_close(void) {
    runtime_enter();
    fft_clear();
    device_tables_clear();
}

static void cuda_get_usage(engine_usage *usage) {
    usage->working_bytes = instance_bytes_in_use();
    usage->capacity_bytes = runtime_memory_bytes();
    usage->fft_plans = fft_count();
}

static coulomb_status cuda_pin(void *memory, size_t bytes, fault *why) {
    runtime_enter();
    TRY_CUDA(cudaHostRegister(memory, bytes, cudaHostRegisterMapped));
    return COULOMB_OK;
}

static void cuda_unpin(void *memory) {
    runtime_enter();
    cudaHostUnregister(memory);
}

static uint64_t cuda_bytes(const instance *self) {
    return self->bytes;
}

static void write_heads(instance *self, const step_input *step) {
    step_head head = {.flags = step->flags};
    memcpy(head.to_fractional, step->to_fractional, sizeof head.to_fractional);
    if (memcmp((const char *)&head, (const char *)&self->mail->head[0], sizeof head) == 0)
        return;
    for (int block = 0; block < self->on_device.load_blocks; block++)
        self->mail->head[block] = head;
}

static coulomb_status cuda_submit(instance *self, const step_input *step, fault *why) {
    runtime_enter();
    self->mail->step = *step;
    write_heads(self, step);
    __atomic_store_n(&self->mail->outcome, OUTCOME_PENDING, __ATOMIC_RELEASE);
    self->is_sorting = self->sorting_step && (self->needs_sort || !self->plain_step);
    self->idle_polls = 0;
    TRY_CUDA(
        cudaGraphLaunch(self->is_sorting ? self->sorting_step : self->plain_step, self->stream));
    return COULOMB_OK;
}

static bool take_outcome(instance *self, step_problem *problem) {
    const step_problem outcome = __atomic_load_n(&self->mail->outcome, __ATOMIC_ACQUIRE);
    if (outcome == OUTCOME_PENDING)
        return false;
    const unsigned long long work = __atomic_load_n(&self->mail->spread_work, __ATOMIC_RELAXED);
    if (self->is_sorting)
        self->fresh_spread_work = work;
    self->needs_sort =
        outcome != NO_PROBLEM || (double)work > stale_work_ratio * (double)self->fresh_spread_work;
    *problem = outcome;
    return true;
}

static coulomb_status cuda_poll(instance *self, bool *finished, step_problem *problem, fault *why) {
    *finished = take_outcome(self, problem);
    if (*finished || ++self->idle_polls % polls_between_queries != 0)
        return COULOMB_OK;
    const cudaError_t state = cudaStreamQuery(self->stream);
    return state == cudaErrorNotReady ? COULOMB_OK : cuda_status(state, "a kernel", why);
}

static coulomb_status cuda_run(instance *self, const step_input *step, step_problem *problem,
                               fault *why) {
    TRY(cuda_submit(self, step, why));
    TRY(cuda_status(cudaStreamSynchronize(self->stream), "a kernel", why));
    return take_outcome(self, problem) ? COULOMB_OK
                                       : FAIL(why, COULOMB_E_DEVICE, "a step left no outcome");
}

const backend coulombd_backend = {
    .version = COULOMB_VERSION,
    .has_mixed_precision = true,
    .cost = {.candidate = 0.005,
             .pair = 0.002,
             .stencil_point = 0.004,
             .grid_point = 0.04,
             .mesh_overhead = 1.5e4,
             .ewald_term = 0.006,
             .atoms_per_cube = 64},
    .open = cuda_open,
    .close = cuda_close,
    .get_usage = cuda_get_usage,
    .is_broken = runtime_is_broken,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .create = instance_create,
    .destroy = instance_destroy,
    .bytes = cuda_bytes,
    .submit = cuda_submit,
    .poll = cuda_poll,
    .run = cuda_run,
};
