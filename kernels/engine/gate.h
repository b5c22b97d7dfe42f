/* Where work waits for its turn on the device. The engine's caller may provide one for a system's
 * planning or for a batch, each of which holds one turn at a time. */
#ifndef KERNELS_ENGINE_GATE_H
#define KERNELS_ENGINE_GATE_H

#include <stdbool.h>

/* A GPU starts the kernels of a lower rank first, for as long as there are any. */
enum { RANKS = 5, BATCH_RANK = 2 };

typedef struct demand {
    double seconds; /* of the whole device, by the cost model */
    int rank;
} demand;

typedef struct gate gate;
struct gate {
    void (*enter)(gate *self, demand work); /* blocks */
    void (*leave)(gate *self);
    bool (*is_alone)(gate *self); /* if so, a turn may take on more work */
};

static inline void gate_enter(gate *optional, demand work) {
    if (optional)
        optional->enter(optional, work);
}

static inline void gate_leave(gate *optional) {
    if (optional)
        optional->leave(optional);
}

#endif
