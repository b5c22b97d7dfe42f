/* A batch whose arrays are on a GPU. */
#ifndef CLIENT_BATCH_ON_DEVICE_H
#define CLIENT_BATCH_ON_DEVICE_H

#include "kernels/engine/gpu_arrays.h"
#include "protocol/model/arrays.h"

/* Starts zeroed. A connection keeps it for as long as its engine is in this process. */
typedef struct batch_visit {
    const gpu_array_calls *calls;
    cuda_context *context;
    void *twins[ARRAY_NAMES]; /* on the host, for the batch in hand */
} batch_visit;

/* Checks the stream, and points the batch at twins of those lists that are on the GPU, which only
 * the host reads. The context is optional. batch_visit_end follows, whatever the outcome. */
coulomb_status batch_visit_begin(batch_visit *self, void *context, coulomb_batch *batch,
                                 fault *why);
void batch_visit_end(batch_visit *self, bool keeps_context);

/* These take a batch with its atoms counted. The first refuses what kernels could not use. */
coulomb_status batch_visit_check(const batch_visit *self, const coulomb_batch *batch, fault *why);

/* Makes it a batch of twins, for an engine that is elsewhere; and returns their outputs. */
coulomb_status batch_visit_download(batch_visit *self, coulomb_batch *batch, fault *why);
coulomb_status batch_visit_upload(const batch_visit *self, const coulomb_batch *on_device,
                                  fault *why);

#endif
