/* A batch as the engine works on it, and how that work learns that its client has gone. */
#ifndef KERNELS_BATCH_REQUEST_H
#define KERNELS_BATCH_REQUEST_H

#include "kernels/engine/engine.h"

/* The arrays are as in coulomb_batch. */
typedef struct batch_request {
    int systems, atoms;
    int32_t array_type;
    double coulomb_constant, tolerance;
    const int32_t *atom_counts, *boundaries;
    const double *cells;
    const void *positions, *charges;
    void *forces, *potentials;
    double *energies, *virials;
    const atomic_bool *cancelled; /* once set, the batch gives up early */
    gate *turns;                  /* optional */
} batch_request;

static inline bool batch_is_cancelled(const batch_request *request) {
    return atomic_load_explicit(request->cancelled, memory_order_relaxed);
}

#define FAIL_CANCELLED_BATCH(why) FAIL(why, COULOMB_E_STATE, "the batch was cancelled")

#endif
