/* The memory and the lane that one thread's batches reuse. */
#ifndef KERNELS_BATCH_WORKSPACE_H
#define KERNELS_BATCH_WORKSPACE_H

#include "kernels/engine/context.h"

/* The first lasts for a batch, and the others for one turn. Only the last is on the host. */
enum { BLOCK_OF_ARRAYS, BLOCK_OF_SUMS, BLOCK_OF_MAIL, BLOCKS };

typedef struct workspace {
    engine *owner;
    batch_lane *lane;
    batch_client client; /* of the batch in hand */
    struct {
        char *base;
        size_t bytes, charged;
    } block[BLOCKS];
} workspace;

/* workspace_end follows, whatever the outcome. The stream is optional. */
coulomb_status workspace_begin(workspace *self, const batch_client *client, void *const *stream,
                               fault *why);
void workspace_end(workspace *self);
void workspace_free(workspace *self);

/* No work may be using the block. What it held is lost. */
coulomb_status workspace_reserve(workspace *self, int block, size_t bytes, char **out, fault *why);

#endif
