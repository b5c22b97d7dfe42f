/* A system on the GPU: its memory, one stream, and its step as a graph. */
#ifndef KERNELS_CUDA_RUNTIME_INSTANCE_H
#define KERNELS_CUDA_RUNTIME_INSTANCE_H

#include "kernels/cuda/runtime/fft.h"
#include "kernels/engine/backend.h"
#include "kernels/engine/list_age.h"

struct instance {
    const job *work;
    device_job on_device;
    char *memory; /* all but the pair lists' pools and the tables */
    size_t bytes;
    mailbox *mail; /* by its host address */
    fft_plans *fft[CHANNELS];
    void *fft_work_area[PASSES];

    cudaStream_t stream;
    int side_priority;
    cudaGraphExec_t graph[STEP_KINDS];       /* each NULL if the job never needs it */
    cudaGraphExec_t timed_graph[STEP_KINDS]; /* all NULL until they are asked for */

    list_age age;
    upkeep last; /* of the latest step */
    bool is_sorting, is_repeating, is_timed;
    unsigned long long fresh_spread_work;
    unsigned idle_polls;
    size_t forwarded_bytes;
};

coulomb_status instance_create(const job *work, instance **out, fault *why);
void instance_destroy(instance *self);
coulomb_status instance_make_room(instance *self, fault *why);
coulomb_status instance_prepare_timing(instance *self, fault *why);

/* Allocates and fills the arrays of a job that has been described, but for the pools. */
coulomb_status memory_provide(instance *self, fault *why);

/* A pool is NULL without memory. Taking and giving back keep the counts of bytes. */
coulomb_status memory_take_pool(instance *self, unsigned long long chunks, uint32_t **pool,
                                fault *why);
void memory_give_pool(instance *self, unsigned long long chunks, uint32_t *pool);

void memory_release(instance *self);

coulomb_status graph_build(const instance *self, step_kind kind, bool is_timed,
                           cudaGraphExec_t *out, fault *why);

#endif
