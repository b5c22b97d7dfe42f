/* Cached FFTW plans. One pair serves any arrays aligned to 64 bytes, from any thread. */
#ifndef KERNELS_CPU_FFT_H
#define KERNELS_CPU_FFT_H

#include "kernels/engine/engine.h"

typedef struct fft_plans fft_plans;

bool fft_start(void);
void fft_clear(void);
void fft_stop(void);
cache_counts fft_count(void);

coulomb_status fft_acquire(const int grid[3], double *points, double (*spectrum)[2],
                           fft_plans **out, fault *why);

/* Accepts NULL. */
void fft_release(fft_plans *plans);

/* Neither normalises, and the backward one spoils the spectrum. */
void fft_forward(const fft_plans *plans, double *points, double (*spectrum)[2]);
void fft_backward(const fft_plans *plans, double (*spectrum)[2], double *points);

#endif
