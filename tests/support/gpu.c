#include "tests/support/gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *driver(void) {
    static void *_Atomic library;
    if (!library)
        library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return library;
}

void (*gpu_function(const char *name))(void) {
    void (*function)(void) = (void (*)(void))dlsym(driver(), name);
    gpu_require(function == NULL, name);
    return function;
}

void gpu_require(int status, const char *name) {
    if (status == 0)
        return;
    fprintf(stderr, "%s failed with CUDA error %d\n", name, status);
    exit(EXIT_FAILURE);
}

bool gpu_start(void) {
    void *context = NULL;
    if (!driver() || GPU_STATUS("cuInit", 0) != 0)
        return false;
    GPU("cuCtxGetCurrent", &context);
    if (!context) {
        GPU("cuDevicePrimaryCtxRetain", &context, 0);
        GPU("cuCtxSetCurrent", context);
    }
    return true;
}

void *gpu_array(const void *source, size_t bytes) {
    void *array = NULL;
    GPU("cuMemAlloc_v2", &array, bytes ? bytes : 1);
    if (source)
        gpu_copy(array, source, bytes);
    return array;
}

void gpu_free(void *array) {
    if (array)
        GPU("cuMemFree_v2", array);
}

/* From the host, the copy itself returns once the bytes are on their way. */
void gpu_copy(void *to, const void *from, size_t bytes) {
    GPU("cuMemcpy", to, from, bytes);
    GPU("cuStreamSynchronize", NULL);
}

void *gpu_stream(void) {
    enum { NON_BLOCKING = 1 };
    void *stream = NULL;
    GPU("cuStreamCreate", &stream, NON_BLOCKING);
    return stream;
}
