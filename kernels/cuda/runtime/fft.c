#include "kernels/cuda/runtime/fft.h"

#include <stdlib.h>

struct fft_plans {
    pthread_mutex_t lock; /* a plan holds one stream and work area at a time */
    fft_pair pair;
    bool is_double;
};

void fft_begin_capture(device_context *device) {
    pthread_rwlock_rdlock(&device->captures);
}

void fft_end_capture(device_context *device) {
    pthread_rwlock_unlock(&device->captures);
}

static coulomb_status fft_status(cufftResult result, fault *why) {
    if (result == CUFFT_SUCCESS)
        return COULOMB_OK;
    TRY_CUDA(cudaGetLastError());
    return result == CUFFT_ALLOC_FAILED
               ? FAIL(why, COULOMB_E_MEMORY, "out of memory for an FFT plan")
               : FAIL(why, COULOMB_E_DEVICE, "cuFFT failed with error %d", (int)result);
}

static void destroy_plans(void *owner, void *value) {
    device_context *device = owner;
    fft_plans *plans = value;
    pthread_rwlock_wrlock(&device->captures);
    fft_pair_destroy(&plans->pair);
    pthread_rwlock_unlock(&device->captures);
    pthread_mutex_destroy(&plans->lock);
    free(plans);
}

typedef struct fft_order {
    device_context *device;
    fft_size size;
} fft_order;

static coulomb_status make_plans(cache_key key, const void *source, void **value, fault *why) {
    const fft_order *order = source;
    (void)key;
    fft_plans *plans = calloc(1, sizeof *plans);
    if (!plans)
        return FAIL_MEMORY(why);
    pthread_mutex_init(&plans->lock, NULL);
    plans->is_double = order->size.is_double;
    const coulomb_status status = fft_status(fft_pair_make(order->size, &plans->pair), why);
    if (status == COULOMB_OK)
        *value = plans;
    else
        destroy_plans(order->device, plans);
    return status;
}

cache fft_new_cache(device_context *device) {
    return (cache){.lock = PTHREAD_MUTEX_INITIALIZER,
                   .make = make_plans,
                   .destroy = destroy_plans,
                   .owner = device,
                   .idle_limit = 64};
}

coulomb_status fft_acquire(device_context *device, const int grid[3], int32_t precision,
                           bool has_company, fft_plans **out, fault *why) {
    const cache_key key = {{grid[0], grid[1], grid[2], precision}};
    void *value = NULL;
    const fft_size size = {{grid[0], grid[1], grid[2]}, precision == COULOMB_PRECISION_DOUBLE};
    if (has_company && !cache_holds(&device->fft_plans, key))
        fft_helper_compile(&device->compiler, device->context.device, size);
    TRY(cache_acquire(&device->fft_plans, key, &(fft_order){device, size}, &value, why));
    *out = value;
    return COULOMB_OK;
}

void fft_release(device_context *device, fft_plans *plans) {
    cache_release(&device->fft_plans, plans);
}

size_t fft_work_bytes(const fft_plans *plans) {
    return plans->pair.work_bytes;
}

static cufftResult execute(const fft_plans *plans, fft_direction direction, void *grid,
                           void *spectrum) {
    const cufftHandle plan = plans->pair.plan[direction];
    if (direction == FFT_FORWARD)
        return plans->is_double ? cufftExecD2Z(plan, grid, spectrum)
                                : cufftExecR2C(plan, grid, spectrum);
    return plans->is_double ? cufftExecZ2D(plan, spectrum, grid)
                            : cufftExecC2R(plan, spectrum, grid);
}

coulomb_status fft_capture(fft_plans *plans, fft_direction direction, void *grid, void *spectrum,
                           void *work_area, cudaStream_t stream, fault *why) {
    const cufftHandle plan = plans->pair.plan[direction];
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
