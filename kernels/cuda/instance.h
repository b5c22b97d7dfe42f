/* A system on the GPU: one allocation, one stream, and its step as a graph. */
#ifndef KERNELS_CUDA_INSTANCE_H
#define KERNELS_CUDA_INSTANCE_H

#include "kernels/backend.h"
#include "kernels/cuda/fft.h"

struct instance {
    const job *work;
    device_job on_device;
    char *memory;
    size_t bytes;
    mailbox *mail; /* by its host address */
    fft_plans *fft;
    void *fft_work_area;

    cudaStream_t stream;
    cudaGraphExec_t plain_step, sorting_step; /* each NULL if the job never needs it */

    bool needs_sort, is_sorting;
    unsigned long long fresh_spread_work;
    unsigned idle_polls;
};

coulomb_status instance_create(const job *work, instance **out, fault *why);
void instance_destroy(instance *self);
uint64_t instance_bytes_in_use(void);

coulomb_status graph_build(const instance *self, bool with_sort, cudaGraphExec_t *out, fault *why);

#endif
