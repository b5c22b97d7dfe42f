/* Checks the caller's listed pairs, and files them under their atoms. */
#ifndef KERNELS_MODEL_LISTING_H
#define KERNELS_MODEL_LISTING_H

#include "kernels/engine/job.h"

/* Gives them their Coulomb scales; *origin gets each entry's number in the request. Call
 * listing_free and free *origin whatever the outcome. */
coulomb_status listing_make(const coulomb_description *given, listed_pairs *out, int32_t **origin,
                            fault *why);
void listing_free(listed_pairs *listed);

static inline double scale_of(const double *scales, size_t pair) {
    return scales ? scales[pair] : 0;
}

/* The pair's own sigma and epsilon, or NULL. */
static inline const double *own_vdw_of(const coulomb_description *given, size_t pair) {
    const double *own = given->vdw_parameters ? given->vdw_parameters + 2 * pair : NULL;
    return own && !(isnan(own[0]) && isnan(own[1])) ? own : NULL;
}

#endif
