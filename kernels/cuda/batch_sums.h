/* The launcher of a batch's kernels. */
#ifndef KERNELS_CUDA_BATCH_SUMS_H
#define KERNELS_CUDA_BATCH_SUMS_H

#include "kernels/batch/atom_sum.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sums the device's copy of the part. The results and flaws go straight to the host's memory. */
cudaError_t launch_batch_sums(batch_part *pinned_part, const batch_part *device_part,
                              batch_scratch *device_scratch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
