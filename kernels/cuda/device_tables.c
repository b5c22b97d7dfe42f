#include "kernels/cuda/device_tables.h"

#include "kernels/cuda/runtime.h"

#include <stdlib.h>

static void destroy_table(void *value) {
    cudaFreeAsync(value, cudaStreamPerThread);
}

static coulomb_status upload(const void *values, size_t bytes, void **out, fault *why) {
    TRY_CUDA(cudaMallocAsync(out, bytes, cudaStreamPerThread));
    cudaError_t error =
        cudaMemcpyAsync(*out, values, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(cudaStreamPerThread);
    if (error != cudaSuccess)
        destroy_table(*out);
    return cuda_status(error, "cudaMemcpyAsync", why);
}

static coulomb_status make_table(cache_key key, const void *source, void **value, fault *why) {
    const table *host = source;
    if (key.part[3] == COULOMB_PRECISION_DOUBLE)
        return upload(host->value, host->count * sizeof(double), value, why);
    float *narrow = calloc(host->count, sizeof *narrow);
    if (!narrow)
        return FAIL_MEMORY(why);
    for (size_t i = 0; i < host->count; i++)
        narrow[i] = (float)host->value[i];
    const coulomb_status status = upload(narrow, host->count * sizeof *narrow, value, why);
    free(narrow);
    return status;
}

static cache tables = {.lock = PTHREAD_MUTEX_INITIALIZER,
                       .make = make_table,
                       .destroy = destroy_table,
                       .idle_limit = 256};

coulomb_status device_table_acquire(const table *source, int32_t precision, const void **out,
                                    fault *why) {
    cache_key key = source->key;
    key.part[3] = precision;
    void *value = NULL;
    TRY(cache_acquire(&tables, key, source, &value, why));
    *out = value;
    return COULOMB_OK;
}

void device_table_release(const void *on_device) {
    cache_release(&tables, on_device);
}

void device_tables_clear(void) {
    cache_clear(&tables);
    cudaStreamSynchronize(cudaStreamPerThread);
}
