/* Coefficient tables in device memory, shared by all systems. */
#ifndef KERNELS_CUDA_DEVICE_TABLES_H
#define KERNELS_CUDA_DEVICE_TABLES_H

#include "kernels/job.h"

coulomb_status device_table_acquire(const table *source, int32_t precision, const void **out,
                                    fault *why);

/* Accepts NULL. */
void device_table_release(const void *on_device);

void device_tables_clear(void);

#endif
