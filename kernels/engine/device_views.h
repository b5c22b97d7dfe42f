/* A step's arrays in the caller's own GPU memory. Valid in CUDA. */
#ifndef KERNELS_ENGINE_DEVICE_VIEWS_H
#define KERNELS_ENGINE_DEVICE_VIEWS_H

#include "kernels/engine/step.h"
#include "protocol/model/views.h"

/* All its pointers are on the GPU. */
typedef struct index_map {
    const int32_t *given; /* NULL once it has been imported */
    int32_t *kept;        /* a checked copy, or NULL if the step has no map */
    uint32_t *seen;       /* for each atom: the stamp of the last map that named it */
    uint32_t stamp;
    int rows;
} index_map;

typedef struct device_views {
    void *stream;
    index_map map;
    step_problem *refusal; /* on the GPU, for an import that no step follows */
    array_moves in, out;
} device_views;

/* GPU memory that another process can map. */
typedef struct shared_block {
    void *base; /* NULL if there is none */
    size_t bytes;
} shared_block;

#endif
