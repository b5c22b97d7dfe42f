#include "tests/support/space.h"

#include "tests/support/gpu.h"

#include <stdlib.h>
#include <string.h>

static bool is_gpu(void) {
    return world_backend() == COULOMB_BACKEND_CUDA && gpu_start();
}

int32_t space_memory(void) {
    return is_gpu() ? COULOMB_MEMORY_DEVICE : COULOMB_MEMORY_HOST;
}

void *space_stream(void) {
    static void *stream;
    if (!stream && is_gpu())
        stream = gpu_stream();
    return stream;
}

void *space_array(const void *source, size_t bytes) {
    if (is_gpu())
        return gpu_array(source, bytes);
    void *array = malloc(bytes ? bytes : 1);
    if (!array)
        abort();
    return memcpy(array, source, bytes);
}

void space_copy(void *to, const void *from, size_t bytes) {
    if (is_gpu())
        gpu_copy(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

void space_free(void *array) {
    (is_gpu() ? gpu_free : free)(array);
}
