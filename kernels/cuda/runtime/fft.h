/* Cached cuFFT plans. A plan is only ever captured into graphs, each with its own arrays and work
 * area, so any number of systems can share it. */
#ifndef KERNELS_CUDA_RUNTIME_FFT_H
#define KERNELS_CUDA_RUNTIME_FFT_H

#include "kernels/cuda/runtime/device.h"

typedef struct fft_plans fft_plans;
typedef enum fft_direction { FFT_FORWARD, FFT_BACKWARD } fft_direction;

cache fft_new_cache(device_context *device);

/* With company, a new size takes longer, but stalls nobody. */
coulomb_status fft_acquire(device_context *device, const int grid[3], int32_t precision,
                           bool has_company, fft_plans **out, fault *why);

/* Accepts NULL. The graphs that captured the plans must be gone. */
void fft_release(device_context *device, fft_plans *plans);

size_t fft_work_bytes(const fft_plans *plans);

/* Neither direction normalises. */
coulomb_status fft_capture(fft_plans *plans, fft_direction direction, void *grid, void *spectrum,
                           void *work_area, cudaStream_t stream, fault *why);

/* Under compute-sanitizer, destroying a plan spoils any capture on another thread. So a capture
 * goes between these two, and a plan waits for it. */
void fft_begin_capture(device_context *device);
void fft_end_capture(device_context *device);

#endif
