#include "kernels/plan/tables.h"

#include "kernels/plan/bspline.h"
#include "kernels/plan/gaussian.h"

#include <stdlib.h>

/* A key is the kind, then the precision of a curve or the order of a window, then a grid's edge. */
enum { TABLE_SMOOTH, TABLE_FILTER, TABLE_WINDOW, TABLE_DECONVOLUTION };

static table *new_table(cache_key key, size_t count) {
    const size_t lines = (sizeof(table) + count * sizeof(double)) / alignof(table) + 1;
    table *made = aligned_alloc(alignof(table), lines * alignof(table));
    if (made)
        *made = (table){.key = key, .count = count};
    return made;
}

static table *make_curve(cache_key key, const curve_function *function) {
    const bool is_mixed = key.part[1] == COULOMB_PRECISION_MIXED;
    const int terms = is_mixed ? CURVE_TERMS(float) : CURVE_TERMS(double);
    const int pieces = is_mixed ? 512 : 256;
    table *made = new_table(key, (size_t)2 * terms * (pieces + 1));
    if (!made)
        return NULL;
    made->range = function->range;
    made->pieces_per_unit = pieces / function->range;
    curve_fit(function, pieces, terms, made->value);
    return made;
}

static coulomb_status make_table(cache_key key, const void *source, void **value, fault *why) {
    (void)source;
    const int kind = key.part[0], order = key.part[1], edge = key.part[2];
    table *made = NULL;
    if (kind == TABLE_SMOOTH || kind == TABLE_FILTER)
        made = make_curve(key, kind == TABLE_SMOOTH ? &gaussian_smooth : &gaussian_filter);
    else
        made = new_table(key, (size_t)(kind == TABLE_WINDOW ? order * (order + 1) : edge));
    if (!made)
        return FAIL_MEMORY(why);
    if (kind == TABLE_WINDOW)
        bspline_window(order, made->value);
    if (kind == TABLE_DECONVOLUTION)
        bspline_deconvolution(order, edge, made->value);
    *value = made;
    return COULOMB_OK;
}

static cache tables = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .make = make_table, .destroy = free, .idle_limit = 256};

static coulomb_status acquire(int kind, int first, int second, const table **out, fault *why) {
    void *value = NULL;
    TRY(cache_acquire(&tables, (cache_key){{kind, first, second}}, NULL, &value, why));
    *out = value;
    return COULOMB_OK;
}

coulomb_status tables_acquire_split(job_channel *work, int32_t precision, fault *why) {
    TRY(acquire(TABLE_SMOOTH, precision, 0, &work->smooth, why));
    return acquire(TABLE_FILTER, precision, 0, &work->filter, why);
}

coulomb_status tables_acquire_mesh(job_channel *work, fault *why) {
    TRY(acquire(TABLE_WINDOW, work->order, 0, &work->window, why));
    for (int axis = 0; axis < 3; axis++)
        TRY(acquire(TABLE_DECONVOLUTION, work->order, work->grid[axis], &work->deconvolution[axis],
                    why));
    return COULOMB_OK;
}

void tables_release(const job_channel *work) {
    cache_release(&tables, work->smooth);
    cache_release(&tables, work->filter);
    cache_release(&tables, work->window);
    for (int axis = 0; axis < 3; axis++)
        cache_release(&tables, work->deconvolution[axis]);
}

cache_counts tables_count(void) {
    return cache_count(&tables);
}

void tables_clear(void) {
    cache_clear(&tables);
}
