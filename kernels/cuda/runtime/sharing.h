/* GPU memory that two processes map. It lasts until both have let go, so either may die first. */
#ifndef KERNELS_CUDA_RUNTIME_SHARING_H
#define KERNELS_CUDA_RUNTIME_SHARING_H

#include "kernels/cuda/runtime/context.h"

/* The next size that a block can have. */
coulomb_status sharing_round_up(const cuda_context *context, size_t *bytes, fault *why);

/* On failure these two leave nothing. */
coulomb_status sharing_create(const cuda_context *context, size_t bytes, shared_block *out, int *fd,
                              fault *why);
coulomb_status sharing_map(const cuda_context *context, int fd, size_t bytes, shared_block *out,
                           fault *why);

/* No kernel may be using it. */
void sharing_unmap(shared_block *block);

#endif
