/* Checks the caller's listed pairs, and files them under their atoms. */
#ifndef KERNELS_MODEL_LISTING_H
#define KERNELS_MODEL_LISTING_H

#include "kernels/engine/job.h"

/* Leads back to the pairs' numbers in the description. */
typedef struct pair_origins {
    int32_t *of_entry;
    int32_t *of_pair; /* the one that stands for it: itself, unless it is listed twice */
} pair_origins;

/* Gives them their Coulomb scales. Free both outputs whatever the outcome. */
coulomb_status listing_make(const coulomb_description *given, listed_pairs *out,
                            pair_origins *origins, fault *why);
void listing_free(listed_pairs *listed);
void listing_free_origins(pair_origins *origins);

/* Checks the scales, and that a pair which is listed twice is listed alike. */
coulomb_status listing_check(const coulomb_description *given, const pair_origins *origins,
                             fault *why);

/* Takes the Coulomb scales of those atoms' pairs anew, and returns their entries. */
index_range listing_rescale(const coulomb_description *given, const pair_origins *origins,
                            index_range atoms, listed_pairs *listed);

static inline double scale_of(const double *scales, size_t pair) {
    return scales ? scales[pair] : 0;
}

/* The pair's own sigma and epsilon, or NULL. */
static inline const double *own_vdw_of(const coulomb_description *given, size_t pair) {
    const double *own = given->vdw_parameters ? given->vdw_parameters + 2 * pair : NULL;
    return own && !(isnan(own[0]) && isnan(own[1])) ? own : NULL;
}

#endif
