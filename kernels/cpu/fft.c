#include "kernels/cpu/fft.h"

#include "kernels/engine/cache.h"

#include <fftw3.h>
#include <omp.h>
#include <stdlib.h>

/* A smaller transform ends before other threads have woken. */
static const double points_worth_threads = 32768;

struct fft_plans {
    fftw_plan forward, backward;
};

typedef struct fft_arrays {
    double *points;
    fftw_complex *spectrum;
} fft_arrays;

static void destroy_plans(void *value) {
    fft_plans *plans = value;
    fftw_destroy_plan(plans->forward);
    fftw_destroy_plan(plans->backward);
    free(plans);
}

/* FFTW's planner is not thread-safe; the cache's lock guards it. Estimating times nothing, so the
 * bits of a result do not depend on the machine's load. */
static coulomb_status make_plans(cache_key key, const void *source, void **value, fault *why) {
    const fft_arrays *arrays = source;
    const int *n = key.part;
    fft_plans *plans = malloc(sizeof *plans);
    if (!plans)
        return FAIL_MEMORY(why);
    fftw_plan_with_nthreads(
        (double)n[0] * n[1] * n[2] < points_worth_threads ? 1 : omp_get_max_threads());
    plans->forward = fftw_plan_dft_r2c(3, n, arrays->points, arrays->spectrum, FFTW_ESTIMATE);
    plans->backward = fftw_plan_dft_c2r(3, n, arrays->spectrum, arrays->points, FFTW_ESTIMATE);
    if (!plans->forward || !plans->backward) {
        destroy_plans(plans);
        return FAIL(why, COULOMB_E_DEVICE, "FFTW cannot plan grid %d,%d,%d", n[0], n[1], n[2]);
    }
    *value = plans;
    return COULOMB_OK;
}

static cache plan_cache = {.lock = PTHREAD_MUTEX_INITIALIZER,
                           .make = make_plans,
                           .destroy = destroy_plans,
                           .idle_limit = 64};

bool fft_start(void) {
    return fftw_init_threads() != 0;
}

void fft_clear(void) {
    cache_clear(&plan_cache);
}

void fft_stop(void) {
    fft_clear();
    fftw_cleanup_threads();
}

cache_counts fft_count(void) {
    return cache_count(&plan_cache);
}

coulomb_status fft_acquire(const int grid[3], double *points, double (*spectrum)[2],
                           fft_plans **out, fault *why) {
    const fft_arrays arrays = {points, spectrum};
    void *value = NULL;
    TRY(cache_acquire(&plan_cache, (cache_key){{grid[0], grid[1], grid[2]}}, &arrays, &value, why));
    *out = value;
    return COULOMB_OK;
}

void fft_release(fft_plans *plans) {
    cache_release(&plan_cache, plans);
}

void fft_forward(const fft_plans *plans, double *points, double (*spectrum)[2]) {
    fftw_execute_dft_r2c(plans->forward, points, spectrum);
}

void fft_backward(const fft_plans *plans, double (*spectrum)[2], double *points) {
    fftw_execute_dft_c2r(plans->backward, spectrum, points);
}
