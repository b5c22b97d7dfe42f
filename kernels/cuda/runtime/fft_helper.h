/* cuFFT compiles code for a new size under a lock that stalls every stream of the process. So
 * another process, fft-compiler, plans the size first, and this one finds the code on disk. */
#ifndef KERNELS_CUDA_RUNTIME_FFT_HELPER_H
#define KERNELS_CUDA_RUNTIME_FFT_HELPER_H

#include "kernels/cuda/runtime/fft_plan.h"

#include <pthread.h>
#include <sys/types.h>

typedef struct fft_helper {
    pthread_mutex_t lock;
    pid_t process; /* or 0 */
    int requests, answers;
} fft_helper;

/* Blocks until the helper has planned the size. If it cannot, planning here works all the same. */
void fft_helper_compile(fft_helper *self, int device, fft_size size);

/* Ends the helper, whose context takes memory on the GPU. The next size starts another. */
void fft_helper_stop(fft_helper *self);

#endif
