/* Takes a batch in from its client. What has been read here is the engine's own, whatever the
 * client writes meanwhile. */
#ifndef KERNELS_BATCH_INTAKE_H
#define KERNELS_BATCH_INTAKE_H

#include "kernels/batch/plan.h"

/* Checks the atom counts and the boundaries. */
coulomb_status intake_outlines(const coulomb_batch *batch, batch_outline *out, fault *why);

/* Checks the pairs and files them, if there are any. Free the result whatever the outcome. */
coulomb_status intake_pairs(const coulomb_batch *batch, const batch_outline *outlines,
                            listed_pairs *out, fault *why);

typedef struct batch_traffic {
    batch_copies inputs, pairs, outputs;
} batch_traffic;

/* Gives the arrays their places in the back end's memory. Those on a GPU are read where they are.
 * Outputs wait there until all systems have succeeded. The pairs go by way of the mail. */
void intake_arrays(const coulomb_batch *batch, const listed_pairs *listed, arena *memory,
                   arena *mail, batch_arrays *out, batch_traffic *traffic);

#endif
