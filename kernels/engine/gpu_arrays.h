/* The module through which the client library reaches a caller's arrays on a GPU. It needs CUDA's
 * driver and nothing else, so it also serves the client of a remote daemon. */
#ifndef KERNELS_ENGINE_GPU_ARRAYS_H
#define KERNELS_ENGINE_GPU_ARRAYS_H

#include "kernels/engine/device_views.h"
#include "protocol/model/fault.h"

typedef struct cuda_context cuda_context;

/* Each call returns once its work is done. */
typedef struct gpu_array_calls {
    char version[32];

    /* In that CUcontext; or with NULL, in the one that suits the array. */
    coulomb_status (*open)(void *context, const void *array, cuda_context **out, fault *why);
    void (*close)(cuda_context *self);

    bool (*is_on_device)(cuda_context *self, const void *array);

    /* Each refuses what the context's kernels could not use. */
    coulomb_status (*check_array)(cuda_context *self, const char *name, const void *lowest,
                                  size_t bytes, fault *why);
    coulomb_status (*check_stream)(cuda_context *self, void *stream, fault *why);

    /* Release what this leaves, even after a failure. */
    coulomb_status (*allocate)(cuda_context *self, size_t bytes, void **zeroed, fault *why);
    void (*release)(cuda_context *self, void *memory);
    coulomb_status (*map)(cuda_context *self, int fd, size_t bytes, shared_block *out, fault *why);
    void (*unmap)(cuda_context *self, shared_block *block);

    coulomb_status (*copy)(cuda_context *self, void *on_device, void *on_host, size_t bytes,
                           bool is_upload, fault *why);
    /* Either way, and after the work that the stream holds. */
    coulomb_status (*copy_after)(cuda_context *self, void *stream, void *to, const void *from,
                                 size_t bytes, fault *why);
    coulomb_status (*import_views)(cuda_context *self, const device_views *views, fault *why);
    coulomb_status (*export_views)(cuda_context *self, const device_views *views, fault *why);
} gpu_array_calls;

#define GPU_ARRAYS_SYMBOL "coulombd_gpu_arrays"

#endif
