/* Imports and exports a caller's views apart from any step. Each waits for the views' stream. */
#ifndef KERNELS_CUDA_RUNTIME_VIEWS_H
#define KERNELS_CUDA_RUNTIME_VIEWS_H

#include "kernels/cuda/runtime/context.h"

coulomb_status views_import(cuda_context *context, const device_views *views, fault *why);
coulomb_status views_export(cuda_context *context, const device_views *views, fault *why);

#endif
