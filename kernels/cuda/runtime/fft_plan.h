/* cuFFT's two plans for a mesh, made alike by the back end and by fft-compiler. */
#ifndef KERNELS_CUDA_RUNTIME_FFT_PLAN_H
#define KERNELS_CUDA_RUNTIME_FFT_PLAN_H

#include <cufft.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct fft_size {
    int32_t edge[3], is_double;
} fft_size;

typedef struct fft_pair {
    cufftHandle plan[2]; /* forward and backward */
    int created;
    size_t work_bytes;
} fft_pair;

/* Takes a zeroed pair. Call fft_pair_destroy whatever the outcome. */
static inline cufftResult fft_pair_make(fft_size size, fft_pair *pair) {
    const cufftType type[2] = {size.is_double ? CUFFT_D2Z : CUFFT_R2C,
                               size.is_double ? CUFFT_Z2D : CUFFT_C2R};
    cufftResult result = CUFFT_SUCCESS;
    for (int i = 0; i < 2 && result == CUFFT_SUCCESS; i++) {
        size_t bytes = 0;
        result = cufftCreate(&pair->plan[i]);
        pair->created += result == CUFFT_SUCCESS;
        if (result == CUFFT_SUCCESS)
            result = cufftSetAutoAllocation(pair->plan[i], 0);
        if (result == CUFFT_SUCCESS)
            result = cufftMakePlan3d(pair->plan[i], size.edge[0], size.edge[1], size.edge[2],
                                     type[i], &bytes);
        pair->work_bytes = bytes > pair->work_bytes ? bytes : pair->work_bytes;
    }
    return result;
}

static inline void fft_pair_destroy(const fft_pair *pair) {
    for (int i = 0; i < pair->created; i++)
        cufftDestroy(pair->plan[i]);
}

#endif
