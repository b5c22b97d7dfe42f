#include "kernels/cpu/fft.h"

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

/* FFTW has one planner for the process, and it is not thread-safe. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static void destroy_plans(void *owner, void *value) {
    fft_plans *plans = value;
    (void)owner;
    pthread_mutex_lock(&planner);
    fftw_destroy_plan(plans->forward);
    fftw_destroy_plan(plans->backward);
    pthread_mutex_unlock(&planner);
    free(plans);
}

/* Estimating times nothing, so the bits of a result do not depend on the machine's load. */
static coulomb_status make_plans(cache_key key, const void *source, void **value, fault *why) {
    const fft_arrays *arrays = source;
    const int *n = key.part;
    fft_plans *plans = malloc(sizeof *plans);
    if (!plans)
        return FAIL_MEMORY(why);
    pthread_mutex_lock(&planner);
    fftw_plan_with_nthreads(
        (double)n[0] * n[1] * n[2] < points_worth_threads ? 1 : omp_get_max_threads());
    plans->forward = fftw_plan_dft_r2c(3, n, arrays->points, arrays->spectrum, FFTW_ESTIMATE);
    plans->backward = fftw_plan_dft_c2r(3, n, arrays->spectrum, arrays->points, FFTW_ESTIMATE);
    fftw_plan_with_nthreads(1); /* FFTW's default, for a host that uses it too */
    pthread_mutex_unlock(&planner);
    if (!plans->forward || !plans->backward) {
        destroy_plans(NULL, plans);
        return FAIL(why, COULOMB_E_DEVICE, "FFTW cannot plan grid %d,%d,%d", n[0], n[1], n[2]);
    }
    *value = plans;
    return COULOMB_OK;
}

cache fft_new_cache(void) {
    return (cache){.lock = PTHREAD_MUTEX_INITIALIZER,
                   .make = make_plans,
                   .destroy = destroy_plans,
                   .idle_limit = 64};
}

bool fft_start(void) {
    pthread_mutex_lock(&planner);
    const bool has_started = fftw_init_threads() != 0;
    pthread_mutex_unlock(&planner);
    return has_started;
}

coulomb_status fft_acquire(cache *store, const int grid[3], double *points, double (*spectrum)[2],
                           fft_plans **out, fault *why) {
    const fft_arrays arrays = {points, spectrum};
    void *value = NULL;
    TRY(cache_acquire(store, (cache_key){{grid[0], grid[1], grid[2]}}, &arrays, &value, why));
    *out = value;
    return COULOMB_OK;
}

void fft_release(cache *store, fft_plans *plans) {
    cache_release(store, plans);
}

void fft_forward(const fft_plans *plans, double *points, double (*spectrum)[2]) {
    fftw_execute_dft_r2c(plans->forward, points, spectrum);
}

void fft_backward(const fft_plans *plans, double (*spectrum)[2], double *points) {
    fftw_execute_dft_c2r(plans->backward, spectrum, points);
}
