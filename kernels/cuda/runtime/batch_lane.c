#include "kernels/cuda/runtime/batch_lane.h"

#include "kernels/cuda/batch/batch.h"

#include <stdlib.h>

struct batch_lane {
    device_context *device;
    cudaStream_t own, in_use;
    side_stream aside;
};

static coulomb_status equip(batch_lane *lane, fault *why) {
    const int priority = device_priority(lane->device, BATCH_RANK);
    side_stream *aside = &lane->aside;
    TRY_CUDA_MAKE(lane->own,
                  cudaStreamCreateWithPriority(&lane->own, cudaStreamNonBlocking, priority));
    TRY_CUDA_MAKE(aside->stream,
                  cudaStreamCreateWithPriority(&aside->stream, cudaStreamNonBlocking, priority));
    TRY_CUDA_MAKE(aside->event, cudaEventCreateWithFlags(&aside->event, cudaEventDisableTiming));
    return COULOMB_OK;
}

coulomb_status cuda_open_lane(device_context *device, batch_lane **out, fault *why) {
    WORK_IN(&device->context);
    batch_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(why);
    lane->device = device;
    const coulomb_status status = equip(lane, why);
    if (status == COULOMB_OK)
        *out = lane;
    else
        cuda_close_lane(lane);
    return status;
}

void cuda_close_lane(batch_lane *lane) {
    WORK_IN(&lane->device->context);
    if (lane->aside.event)
        cudaEventDestroy(lane->aside.event);
    if (lane->aside.stream)
        cudaStreamDestroy(lane->aside.stream);
    if (lane->own)
        cudaStreamDestroy(lane->own);
    free(lane);
}

/* A failure is left for cudaGetLastError. */
void side_stream_order(const side_stream *self, cudaStream_t later, cudaStream_t earlier) {
    cudaEventRecord(self->event, earlier);
    cudaStreamWaitEvent(later, self->event, 0);
}

void cuda_begin_batch(batch_lane *lane, void *const *stream, const atomic_bool *cancelled) {
    (void)cancelled;
    lane->in_use = stream ? *stream : lane->own;
}

coulomb_status cuda_allocate(batch_lane *lane, size_t bytes, void **out, fault *why) {
    WORK_IN(&lane->device->context);
    return device_allocate(lane->device, bytes, lane->in_use, out, why);
}

/* The caller's stream may be gone by now. Only a wait lets the pool give memory back. */
void cuda_release(batch_lane *lane, void *memory) {
    WORK_IN(&lane->device->context);
    cudaFreeAsync(memory, lane->own);
    cudaStreamSynchronize(lane->own);
}

coulomb_status cuda_start_copies(batch_lane *lane, const batch_copies *copies, fault *why) {
    WORK_IN(&lane->device->context);
    cudaGetLastError(); /* or the launch would report what an earlier clean-up left */
    TRY_CUDA(launch_batch_copies(copies, lane->in_use));
    return COULOMB_OK;
}

coulomb_status cuda_start_work(batch_lane *lane, const batch_work *work, fault *why) {
    WORK_IN(&lane->device->context);
    TRY_CUDA(launch_batch_work(work, lane->in_use, &lane->aside));
    return COULOMB_OK;
}

coulomb_status cuda_await_lane(batch_lane *lane, fault *why) {
    WORK_IN(&lane->device->context);
    return cuda_status(cudaStreamSynchronize(lane->in_use), "a batch's kernel", why);
}
