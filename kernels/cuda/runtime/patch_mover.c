#include "kernels/cuda/runtime/patch_mover.h"

#include "kernels/cuda/io/patches.h"
#include "kernels/cuda/runtime/device.h"
#include "kernels/cuda/runtime/pinning.h"

#include <stdlib.h>

/* A faulting kernel writes no outcome, so now and then the driver is asked. */
static const unsigned polls_between_queries = 1 << 14;

struct patch_mover {
    device_context *device;
    cudaStream_t stream;
    mailbox *mail;
    void *memory; /* the kernel's state, and then the block */
    unsigned idle_polls;
};

/* A transfer takes no turn, so only the highest priority keeps it from starving. */
static coulomb_status equip(patch_mover *self, size_t bytes, fault *why) {
    TRY_CUDA_MAKE(self->stream, cudaStreamCreateWithPriority(&self->stream, cudaStreamNonBlocking,
                                                             device_priority(self->device, -1)));
    TRY(mailbox_take(&self->device->spare_mail, &self->mail, why));
    TRY(device_allocate(self->device, bytes, self->stream, &self->memory, why));
    TRY_CUDA(cudaMemsetAsync(self->memory, 0, bytes, self->stream));
    TRY_CUDA(cudaStreamSynchronize(self->stream));
    return COULOMB_OK;
}

coulomb_status cuda_open_mover(device_context *device, size_t bytes, patch_mover **out,
                               void **block, fault *why) {
    WORK_IN(&device->context);
    patch_mover *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->device = device;
    const size_t state_bytes = array_padded(sizeof(transfer_state));
    const coulomb_status status = equip(self, state_bytes + bytes, why);
    if (status != COULOMB_OK) {
        cuda_close_mover(self);
        return status;
    }
    *out = self;
    *block = (char *)self->memory + state_bytes;
    return COULOMB_OK;
}

void cuda_close_mover(patch_mover *self) {
    WORK_IN(&self->device->context);
    if (self->memory)
        cudaFreeAsync(self->memory, self->stream);
    if (self->stream) {
        cudaStreamSynchronize(self->stream);
        cudaStreamDestroy(self->stream);
    }
    mailbox_give_back(&self->device->spare_mail, self->mail);
    free(self);
}

coulomb_status cuda_fill_block(patch_mover *self, void *to, const void *pinned, size_t bytes,
                               fault *why) {
    WORK_IN(&self->device->context);
    TRY_CUDA(copy_pinned(to, (void *)pinned, bytes, cudaMemcpyHostToDevice, self->stream));
    TRY_CUDA(cudaStreamSynchronize(self->stream));
    return COULOMB_OK;
}

coulomb_status cuda_start_transfer(patch_mover *self, const patch_transfer *move, fault *why) {
    WORK_IN(&self->device->context);
    __atomic_store_n(&self->mail->outcome, OUTCOME_PENDING, __ATOMIC_RELEASE);
    self->idle_polls = 0;
    TRY_CUDA(launch_patch_transfer(move, self->memory, &self->mail->outcome, self->stream));
    return COULOMB_OK;
}

coulomb_status cuda_poll_transfer(patch_mover *self, bool *finished, step_problem *problem,
                                  fault *why) {
    const step_problem outcome = __atomic_load_n(&self->mail->outcome, __ATOMIC_ACQUIRE);
    *finished = outcome != OUTCOME_PENDING;
    if (*finished)
        *problem = outcome;
    if (*finished || ++self->idle_polls % polls_between_queries != 0)
        return COULOMB_OK;
    WORK_IN(&self->device->context);
    const cudaError_t state = cudaStreamQuery(self->stream);
    return state == cudaErrorNotReady ? COULOMB_OK : cuda_status(state, "a kernel", why);
}
