/* The device in use, and CUDA's errors as faults. */
#ifndef KERNELS_CUDA_RUNTIME_RUNTIME_H
#define KERNELS_CUDA_RUNTIME_RUNTIME_H

#include "kernels/cuda/device_job.h"
#include "kernels/engine/engine.h"

#include <cuda_runtime_api.h>

coulomb_status cuda_status(cudaError_t error, const char *call, fault *why);
#define TRY_CUDA(call) TRY(cuda_status(call, #call, why))

/* For a call that makes a handle, which it may leave undefined as it fails. */
#define TRY_CUDA_MAKE(handle, call)                                                                \
    do {                                                                                           \
        const cudaError_t making = (call);                                                         \
        if (making != cudaSuccess)                                                                 \
            (handle) = NULL;                                                                       \
        TRY(cuda_status(making, #call, why));                                                      \
    } while (0)

coulomb_status runtime_open(int device, engine_info *info, fault *why);

/* CUDA keeps the current device for each thread, so every entry to the module calls this. */
void runtime_enter(void);

int runtime_device(void);
device_traits runtime_traits(void);

/* Of a stream. Less is more urgent, and -1 is a rank ahead of all. */
int runtime_priority(int rank);

/* Gives freed buffers back to the driver. */
void runtime_trim_pool(void);

bool runtime_is_broken(void);
uint64_t runtime_memory_bytes(void);

#endif
