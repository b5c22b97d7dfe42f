#include "kernels/cuda/runtime/device_tables.h"

#include <stdlib.h>

void device_values_free(device_context *device, const void *on_device) {
    if (on_device)
        cudaFreeAsync((void *)on_device, device->chores);
}

static coulomb_status upload(device_context *device, const void *values, size_t bytes,
                             const void **out, fault *why) {
    void *made = NULL;
    TRY(device_allocate(device, bytes, device->chores, &made, why));
    cudaError_t error =
        cudaMemcpyAsync(made, values, bytes, cudaMemcpyHostToDevice, device->chores);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(device->chores);
    if (error == cudaSuccess)
        *out = made;
    else
        device_values_free(device, made);
    return cuda_status(error, "cudaMemcpyAsync", why);
}

coulomb_status device_values_upload(device_context *device, const double *values, size_t count,
                                    int32_t precision, const void **out, fault *why) {
    if (precision == COULOMB_PRECISION_DOUBLE)
        return upload(device, values, count * sizeof *values, out, why);
    float *narrow = calloc(count, sizeof *narrow);
    if (!narrow)
        return FAIL_MEMORY(why);
    for (size_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    const coulomb_status status = upload(device, narrow, count * sizeof *narrow, out, why);
    free(narrow);
    return status;
}

typedef struct table_order {
    device_context *device;
    const table *on_host;
} table_order;

static coulomb_status make_table(cache_key key, const void *source, void **value, fault *why) {
    const table_order *order = source;
    return device_values_upload(order->device, order->on_host->value, order->on_host->count,
                                key.part[3], (const void **)value, why);
}

static void destroy_table(void *device, void *value) {
    device_values_free(device, value);
}

cache device_tables_new_cache(device_context *device) {
    return (cache){.lock = PTHREAD_MUTEX_INITIALIZER,
                   .make = make_table,
                   .destroy = destroy_table,
                   .owner = device,
                   .idle_limit = 256};
}

coulomb_status device_table_acquire(device_context *device, const table *source, int32_t precision,
                                    const void **out, fault *why) {
    cache_key key = source->key;
    key.part[3] = precision;
    void *value = NULL;
    TRY(cache_acquire(&device->tables, key, &(table_order){device, source}, &value, why));
    *out = value;
    return COULOMB_OK;
}

void device_table_release(device_context *device, const void *on_device) {
    cache_release(&device->tables, on_device);
}
