/* How work on a batch learns that its client has gone. */
#ifndef KERNELS_BATCH_CANCELLATION_H
#define KERNELS_BATCH_CANCELLATION_H

#include "kernels/engine/engine.h"

static inline bool batch_is_cancelled(const batch_request *request) {
    return atomic_load_explicit(request->cancelled, memory_order_relaxed);
}

#define FAIL_CANCELLED_BATCH(why) FAIL(why, COULOMB_E_STATE, "the batch was cancelled")

#endif
