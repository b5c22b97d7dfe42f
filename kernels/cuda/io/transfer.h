/* Launchers that move a caller's views, on their stream. Valid in C and CUDA. */
#ifndef KERNELS_CUDA_IO_TRANSFER_H
#define KERNELS_CUDA_IO_TRANSFER_H

#include "kernels/engine/device_views.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A bad index map lowers the problem, which is on the device. */
cudaError_t launch_import(const device_views *views, step_problem *problem);
cudaError_t launch_export(const device_views *views);

#ifdef __cplusplus
}
#endif

#endif
