/* Pins host memory. The driver holds a lock meanwhile that stalls every launch, so it is done in
 * pieces, and their pages are made beforehand. */
#ifndef KERNELS_CUDA_RUNTIME_PINNING_H
#define KERNELS_CUDA_RUNTIME_PINNING_H

#include "kernels/cuda/runtime/context.h"

coulomb_status pin_memory(void *memory, size_t bytes, fault *why);
void unpin_memory(void *memory, size_t bytes);

/* Either way, since one copy cannot cross from piece to piece. It takes other host memory too. */
cudaError_t copy_pinned(void *on_device, void *on_host, size_t bytes, enum cudaMemcpyKind way,
                        cudaStream_t stream);

#endif
