/* Launches the transfer of members' patches. Valid in C and CUDA. */
#ifndef KERNELS_CUDA_IO_PATCHES_H
#define KERNELS_CUDA_IO_PATCHES_H

#include "kernels/engine/patch_transfer.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* On the GPU. Zero between transfers. */
typedef struct transfer_state {
    step_problem inverted_problem;
    unsigned blocks_done;
} transfer_state;

/* The outcome is pinned. Once it is written, the kernel touches no array any more. */
cudaError_t launch_patch_transfer(const patch_transfer *move, transfer_state *state,
                                  step_problem *outcome, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
