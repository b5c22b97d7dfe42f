/* Coefficient tables in device memory and in the precision in use, shared by all systems. */
#ifndef KERNELS_CUDA_RUNTIME_DEVICE_TABLES_H
#define KERNELS_CUDA_RUNTIME_DEVICE_TABLES_H

#include "kernels/engine/job.h"

coulomb_status device_table_acquire(const table *source, int32_t precision, const void **out,
                                    fault *why);

/* Accepts NULL. */
void device_table_release(const void *on_device);

void device_tables_clear(void);

/* Likewise for numbers that are one system's own. */
coulomb_status device_values_upload(const double *values, size_t count, int32_t precision,
                                    const void **out, fault *why);
void device_values_free(const void *on_device);

#endif
