/* Reads a batch's systems from the client's memory, and checks them. Whatever is written there
 * meanwhile, what comes out is finite and within the limits. */
#ifndef KERNELS_BATCH_INTAKE_H
#define KERNELS_BATCH_INTAKE_H

#include "kernels/batch/part.h"
#include "kernels/batch/request.h"

typedef struct surveyed_system {
    batch_system sum;
    double terms;
    double middle;  /* a slab's, along its normal */
    int first_atom; /* in the batch */
} surveyed_system;

/* Checks all but the atoms' own numbers, and chooses the parameters of every system. */
coulomb_status intake_survey(const batch_request *request, surveyed_system *out, fault *why);

/* Empties the part, and points its results at those of this system and the following. */
void intake_begin_part(const batch_request *request, const surveyed_system *first, int number,
                       batch_part *part);

/* Checks the system's atoms, and appends it to a part that has room for it. */
coulomb_status intake_load(const batch_request *request, const surveyed_system *system, int number,
                           batch_part *part, fault *why);

#endif
