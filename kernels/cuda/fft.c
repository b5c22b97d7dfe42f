#include "kernels/cuda/fft.h"

#include "kernels/cuda/runtime.h"

#include <cufft.h>
#include <stdlib.h>

struct fft_plans {
    pthread_mutex_t lock; /* a plan holds one stream and work area at a time */
    cufftHandle plan[2];
    int created;
    bool is_double;
    size_t work_bytes;
};

static pthread_rwlock_t captures = PTHREAD_RWLOCK_INITIALIZER;

void fft_begin_capture(void) {
    pthread_rwlock_rdlock(&captures);
}

void fft_end_capture(void) {
    pthread_rwlock_unlock(&captures);
}

static coulomb_status fft_status(cufftResult result, fault *why) {
    if (result == CUFFT_SUCCESS)
        return COULOMB_OK;
    TRY_CUDA(cudaGetLastError());
    return result == CUFFT_ALLOC_FAILED
               ? FAIL(why, COULOMB_E_MEMORY, "out of memory for an FFT plan")
               : FAIL(why, COULOMB_E_DEVICE, "cuFFT failed with error %d", (int)result);
}

static void destroy_plans(void *value) {
    fft_plans *plans = value;
    pthread_rwlock_wrlock(&captures);
    for (int i = 0; i < plans->created; i++)
        cufftDestroy(plans->plan[i]);
    pthread_rwlock_unlock(&captures);
    pthread_mutex_destroy(&plans->lock);
    free(plans);
}

static coulomb_status plan_both_ways(const int32_t edge[3], bool is_double, fft_plans *plans,
                                     fault *why) {
    plans->is_double = is_double;
    const cufftType type[2] = {is_double ? CUFFT_D2Z : CUFFT_R2C,
                               is_double ? CUFFT_Z2D : CUFFT_C2R};
    for (int i = 0; i < 2; i++) {
        size_t bytes = 0;
        TRY(fft_status(cufftCreate(&plans->plan[i]), why));
        plans->created++;
        TRY(fft_status(cufftSetAutoAllocation(plans->plan[i], 0), why));
        TRY(fft_status(cufftMakePlan3d(plans->plan[i], edge[0], edge[1], edge[2], type[i], &bytes),
                       why));
        plans->work_bytes = bytes > plans->work_bytes ? bytes : plans->work_bytes;
    }
    return COULOMB_OK;
}

static coulomb_status make_plans(cache_key key, const void *source, void **value, fault *why) {
    (void)source;
    fft_plans *plans = calloc(1, sizeof *plans);
    if (!plans)
        return FAIL_MEMORY(why);
    pthread_mutex_init(&plans->lock, NULL);
    const coulomb_status status =
        plan_both_ways(key.part, key.part[3] == COULOMB_PRECISION_DOUBLE, plans, why);
    if (status == COULOMB_OK)
        *value = plans;
    else
        destroy_plans(plans);
    return status;
}

static cache plan_cache = {.lock = PTHREAD_MUTEX_INITIALIZER,
                           .make = make_plans,
                           .destroy = destroy_plans,
                           .idle_limit = 64};

coulomb_status fft_acquire(const int grid[3], int32_t precision, fft_plans **out, fault *why) {
    const cache_key key = {{grid[0], grid[1], grid[2], precision}};
    void *value = NULL;
    TRY(cache_acquire(&plan_cache, key, NULL, &value, why));
    *out = value;
    return COULOMB_OK;
}

void fft_release(fft_plans *plans) {
    cache_release(&plan_cache, plans);
}

size_t fft_work_bytes(const fft_plans *plans) {
    return plans->work_bytes;
}

static cufftResult execute(const fft_plans *plans, fft_direction direction, void *grid,
                           void *spectrum) {
    const cufftHandle plan = plans->plan[direction];
    if (direction == FFT_FORWARD)
        return plans->is_double ? cufftExecD2Z(plan, grid, spectrum)
                                : cufftExecR2C(plan, grid, spectrum);
    return plans->is_double ? cufftExecZ2D(plan, spectrum, grid)
                            : cufftExecC2R(plan, spectrum, grid);
}

coulomb_status fft_capture(fft_plans *plans, fft_direction direction, void *grid, void *spectrum,
                           void *work_area, cudaStream_t stream, fault *why) {
    const cufftHandle plan = plans->plan[direction];
    pthread_mutex_lock(&plans->lock);
    cufftResult result = cufftSetStream(plan, stream);
    if (result == CUFFT_SUCCESS)
        result = cufftSetWorkArea(plan, work_area);
    if (result == CUFFT_SUCCESS)
        result = execute(plans, direction, grid, spectrum);
    cufftSetStream(plan, NULL); /* the plan outlives this stream */
    pthread_mutex_unlock(&plans->lock);
    return fft_status(result, why);
}

cache_counts fft_count(void) {
    return cache_count(&plan_cache);
}

void fft_clear(void) {
    cache_clear(&plan_cache);
}
