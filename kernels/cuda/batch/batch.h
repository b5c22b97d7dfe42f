/* Starts a batch's kernels. Each returns the first error of its launches. */
#ifndef KERNELS_CUDA_BATCH_BATCH_H
#define KERNELS_CUDA_BATCH_BATCH_H

#include "kernels/batch/work.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For the stage that needs nothing of the sum over waves. */
typedef struct side_stream {
    cudaStream_t stream;
    cudaEvent_t event;
} side_stream;

/* The later stream waits for what the earlier one holds now. In runtime/batch_lane.c. */
void side_stream_order(const side_stream *self, cudaStream_t later, cudaStream_t earlier);

cudaError_t launch_batch_copies(const batch_copies *copies, cudaStream_t stream);
cudaError_t launch_batch_work(const batch_work *work, cudaStream_t stream,
                              const side_stream *aside);

#ifdef __cplusplus
}
#endif

#endif
