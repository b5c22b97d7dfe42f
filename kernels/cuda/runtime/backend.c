/* The CUDA module's function table: launches steps and watches for their outcomes. */
#include "kernels/cuda/runtime/batch_lane.h"
#include "kernels/cuda/runtime/device_tables.h"
#include "kernels/cuda/runtime/fft_helper.h"
#include "kernels/cuda/runtime/instance.h"
#include "kernels/cuda/runtime/mailboxes.h"
#include "kernels/cuda/runtime/pinning.h"

#include <string.h>

/* The atoms are sorted again once spreading them takes this much more work than it did. */
static const double stale_work_ratio = 1.3;

/* A faulting kernel writes no outcome, so now and then the driver is asked. */
static const unsigned polls_between_queries = 1 << 14;

/* Of those that were submitted. Only the dispatcher counts them. */
static int steps_in_flight;

static coulomb_status cuda_open(int device, void (*on_step_end)(void), engine_info *info,
                                fault *why) {
    (void)on_step_end;
    return runtime_open(device, info, why);
}

static void cuda_rest(bool is_empty) {
    runtime_enter();
    fft_helper_stop();
    if (!is_empty) /* freeing stalls the streams */
        return;
    mailboxes_clear();
    runtime_trim_pool();
}

static void cuda_evict(void) {
    runtime_enter();
    fft_clear();
    device_tables_clear();
    cuda_rest(true);
}

static uint64_t cuda_bytes(const instance *self) {
    return self->bytes;
}

static void write_heads(instance *self, const step_input *step, size_t forwarded_bytes,
                        bool is_alone) {
    step_head head;
    memset(&head, 0, sizeof head); /* the padding too, since it is compared */
    memcpy(head.to_fractional, step->to_fractional, sizeof head.to_fractional);
    head.flags = step->flags;
    head.is_alone = is_alone;
    for (int a = 0; a < 3; a++)
        for (int b = a; b < 3; b++)
            head.metric[a == b ? a : a + b + 2] =
                (float)((a == b ? 1 : 2) * dot(self->age.cell + 3 * a, self->age.cell + 3 * b));
    head.allowance = (float)list_age_allowance(&self->age);
    head.forwarded_vectors = (uint32_t)(forwarded_bytes / 16);
    if (memcmp((const char *)&head, (const char *)&self->mail->head[0], sizeof head) == 0)
        return;
    for (int block = 0; block < self->on_device.load_blocks; block++)
        memcpy(&self->mail->head[block], &head, sizeof head);
}

/* Expects atoms to move as far in this step as in the last, so that few steps find a list stale. */
static bool is_sort_due(const instance *self) {
    const upkeep *last = &self->last;
    return !self->age.is_built ||
           (double)last->spread_work > stale_work_ratio * (double)self->fresh_spread_work ||
           (self->on_device.built_atom &&
            last->moved + last->stride > list_age_allowance(&self->age));
}

static coulomb_status launch(instance *self, step_kind kind, fault *why) {
    __atomic_store_n(&self->mail->outcome, OUTCOME_PENDING, __ATOMIC_RELEASE);
    if (!self->graph[kind]) /* it has nothing to sort */
        kind = KIND_PLAIN;
    self->is_sorting = kind == KIND_SORTING;
    self->idle_polls = 0;
    TRY_CUDA(
        cudaGraphLaunch((self->is_timed ? self->timed_graph : self->graph)[kind], self->stream));
    return COULOMB_OK;
}

/* What cannot be sent ahead is left for the step to read. */
static void cuda_forward_positions(instance *self, size_t from_byte, size_t to_byte) {
    char *on_device = self->on_device.forwarded_positions;
    if (!on_device || from_byte > self->forwarded_bytes)
        return;
    runtime_enter();
    fault ignored;
    const cudaError_t error = copy_pinned_to_device(
        on_device + from_byte, (const char *)self->work->io.positions + from_byte,
        to_byte - from_byte, self->stream);
    self->forwarded_bytes =
        cuda_status(error, "cudaMemcpyAsync", &ignored) == COULOMB_OK ? to_byte : from_byte;
}

static void prepare(instance *self, const step_input *step, size_t forwarded_bytes, bool is_alone) {
    runtime_enter();
    self->mail->step = *step;
    self->is_timed = (step->flags & STEP_TIMED) && self->timed_graph[KIND_PLAIN];
    list_age_follow(&self->age, self->work, step);
    write_heads(self, step,
                forwarded_bytes < self->forwarded_bytes ? forwarded_bytes : self->forwarded_bytes,
                is_alone);
    self->forwarded_bytes = 0;
}

static coulomb_status cuda_submit(instance *self, const step_input *step, size_t forwarded_bytes,
                                  fault *why) {
    prepare(self, step, forwarded_bytes, steps_in_flight == 0);
    const bool is_still =
        !(step->flags & STEP_NEW_POSITIONS) && (self->age.is_built || !self->graph[KIND_SORTING]);
    TRY(launch(self, is_still ? KIND_STILL : is_sort_due(self) ? KIND_SORTING : KIND_PLAIN, why));
    steps_in_flight++;
    return COULOMB_OK;
}

static bool take_outcome(instance *self, step_problem *problem) {
    const step_problem outcome = __atomic_load_n(&self->mail->outcome, __ATOMIC_ACQUIRE);
    if (outcome == OUTCOME_PENDING)
        return false;
    /* A step that is repeated finds the atoms where they already are. */
    const float first_stride = self->is_repeating ? self->last.stride : 0;
    self->is_repeating = PROBLEM_KIND(outcome) == PROBLEM_LIST_STALE;
    self->last = self->mail->report;
    self->last.stride += first_stride;
    if (self->is_sorting) {
        self->fresh_spread_work = self->last.spread_work;
        list_age_renew(&self->age);
    }
    self->age.is_built &= outcome >= PROBLEM(PROBLEM_UNCHECKED, 0, 0);
    *problem = outcome;
    return true;
}

static coulomb_status look(instance *self, bool *finished, step_problem *problem, fault *why) {
    *finished = take_outcome(self, problem);
    if (*finished && self->is_repeating) {
        *finished = false;
        return launch(self, KIND_SORTING, why);
    }
    if (*finished || ++self->idle_polls % polls_between_queries != 0)
        return COULOMB_OK;
    const cudaError_t state = cudaStreamQuery(self->stream);
    return state == cudaErrorNotReady ? COULOMB_OK : cuda_status(state, "a kernel", why);
}

static coulomb_status cuda_poll(instance *self, bool *finished, step_problem *problem, fault *why) {
    const coulomb_status status = look(self, finished, problem, why);
    steps_in_flight -= *finished || status != COULOMB_OK;
    return status;
}

static coulomb_status cuda_run(instance *self, const step_input *step, step_problem *problem,
                               fault *why) {
    prepare(self, step, 0, false);
    TRY(launch(self, KIND_SORTING, why));
    TRY(cuda_status(cudaStreamSynchronize(self->stream), "a kernel", why));
    return take_outcome(self, problem) ? COULOMB_OK
                                       : FAIL(why, COULOMB_E_DEVICE, "a step left no outcome");
}

static gauge_readings cuda_read_gauges(const instance *self) {
    return self->mail->readings;
}

static const double *cuda_stage_seconds(const instance *self) {
    return self->is_timed ? self->mail->stage_seconds : NULL;
}

const backend coulombd_backend = {
    .version = COULOMB_VERSION,
    .has_mixed_precision = true,
    .cost = {.pair = 0.0012,
             .stencil_point = 0.0018,
             .grid_point = 0.055,
             .mesh_overhead = 1.5e4,
             .ewald_atom = 9,
             .ewald_term = 0.006,
             .direct_term = 0.0015,
             .buffer = 0.72,
             .launch = 5000,
             .atom = 0.25,
             .doubles = 2.5,
             .batch_term = 0.015},
    .open = cuda_open,
    .close = cuda_evict,
    .count_fft_plans = fft_count,
    .rest = cuda_rest,
    .evict = cuda_evict,
    .is_broken = runtime_is_broken,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .create = instance_create,
    .destroy = instance_destroy,
    .bytes = cuda_bytes,
    .make_room = instance_make_room,
    .forward_positions = cuda_forward_positions,
    .submit = cuda_submit,
    .poll = cuda_poll,
    .run = cuda_run,
    .read_gauges = cuda_read_gauges,
    .prepare_timing = instance_prepare_timing,
    .stage_seconds = cuda_stage_seconds,
    .open_lane = cuda_open_lane,
    .close_lane = cuda_close_lane,
    .start_part = cuda_start_part,
    .await_part = cuda_await_part,
};
