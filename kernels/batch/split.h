/* Chooses the Ewald parameters of a batch's system from formulas alone, in well under a
 * microsecond. They depend on nothing but the system and the tolerance. */
#ifndef KERNELS_BATCH_SPLIT_H
#define KERNELS_BATCH_SPLIT_H

#include "kernels/batch/part.h"
#include "protocol/model/fault.h"

typedef struct split_request {
    int atoms;
    double tolerance;
    double cell[9]; /* checked; a slab's third vector is along its normal, and of any length */
    bool is_slab;
    double thickness; /* a slab's, from its lowest atom to its highest */
} split_request;

/* Sets all of *out but its uniform potential, which it gives for a net charge of 1, and its place
 * in a part. *terms is the work that the limits count. */
coulomb_status split_choose(const split_request *request, batch_system *out, double *terms,
                            fault *why);

batch_system split_of_open_system(int atoms, double *terms);

#endif
