/* Turns a choice into what the stages read. */
#ifndef KERNELS_BATCH_PLAN_H
#define KERNELS_BATCH_PLAN_H

#include "kernels/batch/choice.h"

/* Hands out pieces of a block. Without a base it only adds their sizes up. */
typedef struct arena {
    char *base;
    size_t bytes;
} arena;

static inline void *arena_take(arena *self, size_t bytes) {
    char *piece = self->base ? self->base + self->bytes : NULL;
    self->bytes += (bytes + 63) & ~(size_t)63;
    return piece;
}

/* Sets all but its memory. */
void plan_make(const batch_terms *terms, const batch_subject *subject, const batch_choice *choice,
               batch_plan *out);

void plan_take_memory(const batch_work *work, int atoms, arena *zeroed, arena *rest,
                      batch_plan *plan);

/* Returns its number of rows of readings. */
int plan_count_tiles(const batch_plan *plan, int atoms, int32_t tiles[TILINGS]);

#endif
