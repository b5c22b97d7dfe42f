/* Pinned memory for the arrays of sums that are only measured. */
#ifndef KERNELS_ENGINE_SCRATCH_H
#define KERNELS_ENGINE_SCRATCH_H

#include "kernels/model/topology.h"

typedef struct scratch {
    job_io io;           /* of one state, without probes */
    size_t column_bytes; /* one value for each atom */
    const topology *fixed;
    size_t charged_bytes;
} scratch;

/* Has room for all the topology's atoms. Call scratch_close whatever the outcome. */
coulomb_status scratch_open(const topology *fixed, int32_t array_type, array_set optional,
                            scratch *out, fault *why);

/* Accepts one that is all zeros. */
void scratch_close(scratch *self);

#endif
