/* The rungs of one split and order, from the coarsest mesh to the finest. */
#ifndef KERNELS_TABLES_LADDER_H
#define KERNELS_TABLES_LADDER_H

#include "kernels/tables/window_rungs.h"

#include <stdbool.h>

typedef struct ladder {
    const window_rung *first, *last;
} ladder;

/* Call once, before the others. */
void ladders_prepare(void);

ladder ladder_of(bool is_prolate, int order);

/* The most accurate rung that so fine a mesh serves, or else the first. */
const window_rung *ladder_rung(ladder rungs, double fineness);

/* About the highest power of the spacing with which a rung's error grows on a coarser mesh. */
static inline int rung_steepness(const window_rung *rung) {
    return 2 * rung->order + 2;
}

#endif
