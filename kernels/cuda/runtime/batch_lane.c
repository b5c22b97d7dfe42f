#include "kernels/cuda/runtime/batch_lane.h"

#include "kernels/cuda/batch_sums.h"
#include "kernels/cuda/runtime/pinning.h"

#include <stdlib.h>

struct batch_lane {
    device_context *device;
    cudaStream_t stream;
    batch_part *device_part;
    batch_scratch *device_scratch;
};

static coulomb_status allocate(batch_lane *lane, fault *why) {
    TRY_CUDA_MAKE(lane->stream,
                  cudaStreamCreateWithPriority(&lane->stream, cudaStreamNonBlocking,
                                               device_priority(lane->device, BATCH_RANK)));
    TRY(device_allocate(lane->device, sizeof *lane->device_part, lane->stream,
                        (void **)&lane->device_part, why));
    return device_allocate(lane->device, sizeof *lane->device_scratch, lane->stream,
                           (void **)&lane->device_scratch, why);
}

coulomb_status cuda_open_lane(device_context *device, batch_lane **out, fault *why) {
    WORK_IN(&device->context);
    batch_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(why);
    lane->device = device;
    const coulomb_status status = allocate(lane, why);
    if (status == COULOMB_OK)
        *out = lane;
    else
        cuda_close_lane(lane);
    return status;
}

void cuda_close_lane(batch_lane *lane) {
    WORK_IN(&lane->device->context);
    if (lane->device_scratch)
        cudaFreeAsync(lane->device_scratch, lane->stream);
    if (lane->device_part)
        cudaFreeAsync(lane->device_part, lane->stream);
    if (lane->stream) {
        cudaStreamSynchronize(lane->stream);
        cudaStreamDestroy(lane->stream);
    }
    free(lane);
}

coulomb_status cuda_start_part(batch_lane *lane, batch_part *part, fault *why) {
    WORK_IN(&lane->device->context);
    char *device = (char *)lane->device_part;
    const size_t head = offsetof(batch_part, system) + (size_t)part->systems * sizeof *part->system;
    TRY_CUDA(copy_pinned(device, part, head, cudaMemcpyHostToDevice, lane->stream));
    if (part->atoms > 0)
        TRY_CUDA(copy_pinned(device + offsetof(batch_part, atom), part->atom,
                             (size_t)part->atoms * sizeof *part->atom, cudaMemcpyHostToDevice,
                             lane->stream));
    TRY_CUDA(launch_batch_sums(part, lane->device_part, lane->device_scratch, lane->stream));
    return COULOMB_OK;
}

coulomb_status cuda_await_part(batch_lane *lane, fault *why) {
    WORK_IN(&lane->device->context);
    return cuda_status(cudaStreamSynchronize(lane->stream), "a batch's kernel", why);
}
