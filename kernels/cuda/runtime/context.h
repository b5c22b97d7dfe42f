/* The CUDA context that a module works in, and CUDA's errors as faults. */
#ifndef KERNELS_CUDA_RUNTIME_CONTEXT_H
#define KERNELS_CUDA_RUNTIME_CONTEXT_H

#include "kernels/engine/gpu_arrays.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdatomic.h>

/* The driver's calls that the runtime has no match for. */
// clang-format off
#define DRIVER_CALLS(X) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSetCurrent) \
    X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) \
    X(cuMemAddressFree) X(cuMemAddressReserve) X(cuMemCreate) X(cuMemExportToShareableHandle) \
    X(cuMemGetAllocationGranularity) X(cuMemImportFromShareableHandle) X(cuMemMap) \
    X(cuMemRelease) X(cuMemSetAccess) X(cuMemUnmap) X(cuPointerGetAttributes) X(cuStreamGetCtx)
// clang-format on
#define DRIVER_MEMBER(name) __typeof__(name) *(name);

/* The same for every context, once context_find_driver has succeeded. */
extern struct driver_calls { DRIVER_CALLS(DRIVER_MEMBER) } driver;

coulomb_status cuda_status(cudaError_t error, const char *call, fault *why);
#define TRY_CUDA(call) TRY(cuda_status(call, #call, why))

/* The driver numbers its errors as the runtime does. */
#define TRY_DRIVER(call) TRY(cuda_status((cudaError_t)driver.call, #call, why))

/* For a call that makes a handle, which it may leave undefined as it fails. */
#define TRY_CUDA_MAKE(handle, call)                                                                \
    do {                                                                                           \
        const cudaError_t making = (call);                                                         \
        if (making != cudaSuccess)                                                                 \
            (handle) = NULL;                                                                       \
        TRY(cuda_status(making, #call, why));                                                      \
    } while (0)

struct cuda_context {
    CUcontext handle;
    int device;
    bool owns_threads; /* so it may stay current on them, which is quicker */
    bool is_retained;  /* as the device's primary context */
    atomic_bool is_broken;
};

/* Fails unless there is a device. */
coulomb_status context_find_driver(fault *why);

/* The calling thread's, or NULL. */
CUcontext context_current(void);

/* Takes that context, or with NULL the device's primary one. */
coulomb_status context_open(CUcontext handle, int device, cuda_context *out, fault *why);
void context_close(cuda_context *self);

typedef struct context_visit {
    cuda_context *outer;
    bool has_pushed;
} context_visit;

context_visit context_enter(cuda_context *self);
void context_leave(const context_visit *visit);

/* Makes the context current until the block ends, and then gives the thread back what it had.
 * Outside such a block, a call of the runtime would start another context. */
#define WORK_IN(context)                                                                           \
    __attribute__((cleanup(context_leave), unused)) const context_visit visit =                    \
        context_enter(context)

#endif
