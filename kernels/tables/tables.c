#include "kernels/tables/tables.h"

#include "kernels/math/p3m.h"
#include "kernels/tables/bspline.h"
#include "kernels/tables/split.h"
#include "kernels/tables/window.h"
#include "protocol/model/bounds.h"

#include <stdlib.h>

/* A key is the kind; then a curve's precision and bandwidth, or a window's name and a grid's edge.
 */
enum { TABLE_SMOOTH, TABLE_FILTER, TABLE_WINDOW, TABLE_DECONVOLUTION, TABLE_ALIASES };

/* Bandwidths are whole numbers of these. */
static const double bandwidth_step = 1.0 / 16;

static table *new_table(cache_key key, size_t count) {
    const size_t lines = (sizeof(table) + count * sizeof(double)) / alignof(table) + 1;
    table *made = aligned_alloc(alignof(table), lines * alignof(table));
    if (made)
        *made = (table){.key = key, .count = count};
    return made;
}

static table *make_curve(cache_key key, const parameters *values) {
    const split parts = split_of(bandwidth_of(values));
    const curve_function *function = key.part[0] == TABLE_SMOOTH ? &parts.smooth : &parts.filter;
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

static table *make_window(cache_key key, const parameters *values) {
    table *made = new_table(key, (size_t)values->order * (values->order + 1));
    if (made && values->rung)
        window_of_rung(values->rung, made->value);
    else if (made)
        bspline_window(values->order, made->value);
    return made;
}

static table *make_axis(cache_key key, const parameters *values) {
    const int edge = key.part[2];
    const bool has_aliases = key.part[0] == TABLE_ALIASES;
    table *made = new_table(key, (size_t)(has_aliases ? ALIAS_COLUMNS * (edge / 2 + 1) : edge));
    if (made && has_aliases)
        bspline_aliases(values->order, edge, made->value);
    else if (made && values->rung)
        window_deconvolution(values->rung, edge, made->value);
    else if (made)
        bspline_deconvolution(values->order, edge, made->value);
    return made;
}

static coulomb_status make_table(cache_key key, const void *source, void **value, fault *why) {
    const int kind = key.part[0];
    *value = kind == TABLE_SMOOTH || kind == TABLE_FILTER ? make_curve(key, source)
             : kind == TABLE_WINDOW                       ? make_window(key, source)
                                                          : make_axis(key, source);
    return *value ? COULOMB_OK : FAIL_MEMORY(why);
}

static void destroy_table(void *owner, void *value) {
    (void)owner;
    free(value);
}

cache tables_new_cache(void) {
    return (cache){.lock = PTHREAD_MUTEX_INITIALIZER,
                   .make = make_table,
                   .destroy = destroy_table,
                   .idle_limit = 256};
}

static coulomb_status acquire(cache *tables, cache_key key, const parameters *values,
                              const table **out, fault *why) {
    void *value = NULL;
    TRY(cache_acquire(tables, key, values, &value, why));
    *out = value;
    return COULOMB_OK;
}

coulomb_status tables_acquire_split(cache *tables, job_channel *work, const parameters *values,
                                    fault *why) {
    const int steps = (int)(bandwidth_of(values) / bandwidth_step);
    TRY(acquire(tables, (cache_key){{TABLE_SMOOTH, values->precision, steps}}, values,
                &work->smooth, why));
    return acquire(tables, (cache_key){{TABLE_FILTER, values->precision, steps}}, values,
                   &work->filter, why);
}

coulomb_status tables_acquire_mesh(cache *tables, job_channel *work, const parameters *values,
                                   fault *why) {
    const int name =
        values->rung ? MAX_ORDER + 1 + (int)(values->rung - window_rungs) : values->order;
    const int kind = work->is_optimal ? TABLE_ALIASES : TABLE_DECONVOLUTION;
    TRY(acquire(tables, (cache_key){{TABLE_WINDOW, name}}, values, &work->window, why));
    for (int axis = 0; axis < 3; axis++)
        TRY(acquire(tables, (cache_key){{kind, name, work->grid[axis]}}, values,
                    &work->deconvolution[axis], why));
    return COULOMB_OK;
}

void tables_release(cache *tables, const job_channel *work) {
    cache_release(tables, work->smooth);
    cache_release(tables, work->filter);
    cache_release(tables, work->window);
    for (int axis = 0; axis < 3; axis++)
        cache_release(tables, work->deconvolution[axis]);
}
