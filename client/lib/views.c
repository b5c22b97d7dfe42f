#include "client/lib/views.h"

#include <inttypes.h>
#include <stdlib.h>

/* So that no place overflows. */
static const int64_t longest_stride = 1LL << 32;

static coulomb_status check_type(array_name name, const coulomb_view *view, int32_t array_type,
                                 fault *why) {
    const array_kind *kind = &array_kinds[name];
    if (view->type == COULOMB_FIXED64
            ? name != ARRAY_FORCES
            : view->type != COULOMB_FLOAT64 && view->type != COULOMB_FLOAT32)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the view of '%s' cannot have the type %d",
                    kind->name, view->type);
    const int32_t lossless = kind->is_output ? COULOMB_FLOAT64 : COULOMB_FLOAT32;
    if (view->type != COULOMB_FIXED64 && view->type != array_type && view->type != lossless)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "the view of '%s' holds %s, and the system's arrays %s: that would round them",
                    kind->name, kind->is_output ? "float32" : "float64",
                    kind->is_output ? "float64" : "float32");
    if (view->flags & ~(kind->is_output ? (uint32_t)COULOMB_VIEW_ADD : 0))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the view of '%s' cannot have the flags %#x",
                    kind->name, view->flags);
    if ((uintptr_t)view->data % array_element_bytes(view->type))
        return FAIL(why, COULOMB_E_INVALID, "the view of '%s' is not aligned as its elements are",
                    kind->name);
    return COULOMB_OK;
}

static coulomb_status settle_strides(array_name name, uint64_t rows, coulomb_view *view,
                                     fault *why) {
    const array_kind *kind = &array_kinds[name];
    view->row_stride = view->row_stride ? view->row_stride : kind->width;
    view->column_stride = view->column_stride ? view->column_stride : 1;
    if (view->row_stride < -longest_stride || view->row_stride > longest_stride ||
        view->column_stride < -longest_stride || view->column_stride > longest_stride)
        return FAIL(why, COULOMB_E_LIMIT, "a stride of '%s' is past the limit of %" PRId64,
                    kind->name, longest_stride);
    const int64_t row = llabs(view->row_stride), column = llabs(view->column_stride);
    if (rows > 1 && row <= (kind->width - 1) * column && (uint64_t)((column - 1) / row) < rows - 1)
        return FAIL(why, COULOMB_E_INVALID,
                    "the strides of '%s', %" PRId64 " and %" PRId64 ", make its rows overlap",
                    kind->name, view->row_stride, view->column_stride);
    return COULOMB_OK;
}

coulomb_status views_read(const coulomb_views *theirs, array_holder kind, const void *holder,
                          const array_shape *shape, array_views *out, fault *why) {
    out->named = 0;
    if (!theirs)
        return COULOMB_OK;
    coulomb_views given;
    TRY(struct_import(theirs, &given, sizeof given, "coulomb_views", why));
    if (given.reserved ||
        (given.memory != COULOMB_MEMORY_DEVICE && given.memory != COULOMB_MEMORY_HOST))
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "views in memory %d, with reserved %u, are not supported", given.memory,
                    given.reserved);
    if ((uintptr_t)given.index_map % sizeof *given.index_map)
        return FAIL(why, COULOMB_E_INVALID, "the index map is not aligned as its elements are");
    out->shape = *shape;
    out->memory = given.memory;
    out->stream = given.stream;
    out->index_map = given.index_map;
    for (array_set rest = arrays_in_views(&given); rest;) {
        const array_name name = array_set_take(&rest);
        const size_t *offset = array_kinds[name].offset;
        coulomb_view *view = &out->of[name];
        *view = *(const coulomb_view *)((const char *)&given + offset[IN_VIEWS]);
        if (!offset[kind])
            return FAIL(why, COULOMB_E_INVALID, "a description takes no view of '%s'",
                        array_kinds[name].name);
        if (array_in(kind, holder, name))
            return FAIL(why, COULOMB_E_INVALID, "'%s' is given both by a pointer and in a view",
                        array_kinds[name].name);
        TRY(check_type(name, view, shape->array_type, why));
        TRY(settle_strides(name, array_rows(name, shape), view, why));
        out->named |= ARRAY_BIT(name);
    }
    return COULOMB_OK;
}

array_set views_with_rows(const array_views *views, bool are_outputs) {
    array_set found = 0;
    for (array_set rest = arrays_among(views->named, are_outputs); rest;) {
        const array_name name = array_set_take(&rest);
        found |= array_rows(name, &views->shape) ? ARRAY_BIT(name) : 0;
    }
    return found;
}

array_moves views_moves(const array_views *views, bool are_outputs, const step_arrays *ours) {
    array_moves moves = {.array_type = views->shape.array_type};
    for (array_set rest = views_with_rows(views, are_outputs); rest;) {
        const array_name name = array_set_take(&rest);
        moves.of[moves.count++] =
            (array_move){views->of[name], ours->of[name], (int32_t)array_rows(name, &views->shape),
                         (int16_t)array_kinds[name].width,
                         views->index_map && array_kinds[name].row == PER_ATOM};
    }
    return moves;
}

span views_extent(const array_views *views, array_name name) {
    const coulomb_view *view = &views->of[name];
    const int64_t element = (int64_t)array_element_bytes(view->type);
    const int64_t down = view->row_stride * ((int64_t)array_rows(name, &views->shape) - 1),
                  across = view->column_stride * (array_kinds[name].width - 1);
    const int64_t lowest = (down < 0 ? down : 0) + (across < 0 ? across : 0);
    return (span){(const char *)view->data + element * lowest,
                  (size_t)(element * (llabs(down) + llabs(across) + 1))};
}
