#include "kernels/tables/ladder.h"

#include "protocol/model/bounds.h"

static ladder ladders[2][MAX_ORDER + 1];

void ladders_prepare(void) {
    for (const window_rung *rung = window_rungs; rung < window_rungs + window_rung_count; rung++) {
        ladder *own = &ladders[rung->bandwidth != 0][rung->order];
        own->first = own->first ? own->first : rung;
        own->last = rung;
    }
}

ladder ladder_of(bool is_prolate, int order) {
    return ladders[is_prolate][order];
}

const window_rung *ladder_rung(ladder rungs, double fineness) {
    const window_rung *rung = rungs.first;
    while (rung < rungs.last && rung[1].fineness <= fineness * (1 + 1e-9))
        rung++;
    return rung;
}
