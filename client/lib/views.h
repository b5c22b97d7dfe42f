/* Checks a caller's views. */
#ifndef CLIENT_VIEWS_H
#define CLIENT_VIEWS_H

#include "client/lib/api.h"
#include "protocol/model/views.h"
#include "protocol/wire/message.h"

typedef struct array_views {
    array_set named; /* the rest means nothing if this is empty */
    array_shape shape;
    int32_t memory;
    void *stream;
    const int32_t *index_map;
    coulomb_view of[STEP_ARRAYS]; /* of those named, with their strides filled in */
} array_views;

/* Takes those of a description or a step, which is the holder. They may be NULL. */
coulomb_status views_read(const coulomb_views *theirs, array_holder kind, const void *holder,
                          const array_shape *shape, array_views *out, fault *why);

/* The inputs or the outputs that are named, and have rows. */
array_set views_with_rows(const array_views *views, bool are_outputs);

/* Between those and our arrays. */
array_moves views_moves(const array_views *views, bool are_outputs, const step_arrays *ours);

/* The bytes from its lowest element to the end of its highest. It has rows. */
span views_extent(const array_views *views, array_name name);

static inline bool views_want_fixed_point(const array_views *views) {
    return (views->named & ARRAY_BIT(ARRAY_FORCES)) &&
           views->of[ARRAY_FORCES].type == COULOMB_FIXED64;
}

#endif
