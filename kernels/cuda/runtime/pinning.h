/* Pins host memory. The driver holds a lock meanwhile that stalls every launch, so it is done in
 * pieces, and their pages are made beforehand. */
#ifndef KERNELS_CUDA_RUNTIME_PINNING_H
#define KERNELS_CUDA_RUNTIME_PINNING_H

#include "kernels/cuda/runtime/runtime.h"

coulomb_status cuda_pin(void *memory, size_t bytes, fault *why);
void cuda_unpin(void *memory, size_t bytes);

/* From pinned memory, since one copy cannot cross from piece to piece. */
cudaError_t copy_pinned_to_device(void *to, const void *from, size_t bytes, cudaStream_t stream);

#endif
