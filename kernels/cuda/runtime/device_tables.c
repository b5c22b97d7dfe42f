#include "kernels/cuda/runtime/device_tables.h"

#include "kernels/cuda/runtime/runtime.h"

#include <stdlib.h>

static void destroy_table(void *value) {
    cudaFreeAsync(value, cudaStreamPerThread);
}

static coulomb_status upload(const void *values, size_t bytes, const void **out, fault *why) {
    void *made = NULL;
    TRY_CUDA(cudaMallocAsync(&made, bytes, cudaStreamPerThread));
    cudaError_t error =
        cudaMemcpyAsync(made, values, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(cudaStreamPerThread);
    if (error == cudaSuccess)
        *out = made;
    else
        destroy_table(made);
    return cuda_status(error, "cudaMemcpyAsync", why);
}

coulomb_status device_values_upload(const double *values, size_t count, int32_t precision,
                                    const void **out, fault *why) {
    if (precision == COULOMB_PRECISION_DOUBLE)
        return upload(values, count * sizeof *values, out, why);
    float *narrow = calloc(count, sizeof *narrow);
    if (!narrow)
        return FAIL_MEMORY(why);
    for (size_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    const coulomb_status status = upload(narrow, count * sizeof *narrow, out, why);
    free(narrow);
    return status;
}

void device_values_free(const void *on_device) {
    if (on_device)
        destroy_table((void *)on_device);
}

static coulomb_status make_table(cache_key key, const void *source, void **value, fault *why) {
    const table *host = source;
    return device_values_upload(host->value, host->count, key.part[3], (const void **)value, why);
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
