/* Coefficient tables in device memory and in the precision in use, shared by all systems. */
#ifndef KERNELS_CUDA_RUNTIME_DEVICE_TABLES_H
#define KERNELS_CUDA_RUNTIME_DEVICE_TABLES_H

#include "kernels/cuda/runtime/device.h"

cache device_tables_new_cache(device_context *device);

coulomb_status device_table_acquire(device_context *device, const table *source, int32_t precision,
                                    const void **out, fault *why);

/* Accepts NULL. */
void device_table_release(device_context *device, const void *on_device);

/* Likewise for numbers that are one system's own. */
coulomb_status device_values_upload(device_context *device, const double *values, size_t count,
                                    int32_t precision, const void **out, fault *why);
void device_values_free(device_context *device, const void *on_device);

#endif
