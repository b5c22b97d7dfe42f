#include "kernels/cuda/runtime/batch_lane.h"

#include "kernels/cuda/batch_sums.h"
#include "kernels/cuda/runtime/pinning.h"

#include <stdlib.h>

struct batch_lane {
    cudaStream_t stream;
    batch_part *device_part;
    batch_scratch *device_scratch;
};

static coulomb_status allocate(batch_lane *lane, fault *why) {
    TRY_CUDA_MAKE(lane->stream, cudaStreamCreateWithPriority(&lane->stream, cudaStreamNonBlocking,
                                                             runtime_priority(BATCH_RANK)));
    TRY_CUDA(cudaMalloc((void **)&lane->device_part, sizeof *lane->device_part));
    TRY_CUDA(cudaMalloc((void **)&lane->device_scratch, sizeof *lane->device_scratch));
    return COULOMB_OK;
}

coulomb_status cuda_open_lane(batch_lane **out, fault *why) {
    runtime_enter();
    batch_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(why);
    const coulomb_status status = allocate(lane, why);
    if (status == COULOMB_OK)
        *out = lane;
    else
        cuda_close_lane(lane);
    return status;
}

void cuda_close_lane(batch_lane *lane) {
    runtime_enter();
    cudaFree(lane->device_scratch);
    cudaFree(lane->device_part);
    if (lane->stream)
        cudaStreamDestroy(lane->stream);
    free(lane);
}

coulomb_status cuda_start_part(batch_lane *lane, batch_part *part, fault *why) {
    runtime_enter();
    char *device = (char *)lane->device_part;
    const size_t head = offsetof(batch_part, system) + (size_t)part->systems * sizeof *part->system;
    TRY_CUDA(copy_pinned_to_device(device, part, head, lane->stream));
    if (part->atoms > 0)
        TRY_CUDA(copy_pinned_to_device(device + offsetof(batch_part, atom), part->atom,
                                       (size_t)part->atoms * sizeof *part->atom, lane->stream));
    TRY_CUDA(launch_batch_sums(part, lane->device_part, lane->device_scratch, lane->stream));
    return COULOMB_OK;
}

coulomb_status cuda_await_part(batch_lane *lane, fault *why) {
    return cuda_status(cudaStreamSynchronize(lane->stream), "a batch's kernel", why);
}
