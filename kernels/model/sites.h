/* Checks the caller's Lennard-Jones parameters, and turns them into that channel's sites. */
#ifndef KERNELS_MODEL_SITES_H
#define KERNELS_MODEL_SITES_H

#include "kernels/engine/job.h"

/* Takes what listing_make gave. Call sites_free whatever the outcome. */
coulomb_status sites_make(const system_request *request, const listed_pairs *listed,
                          const int32_t *origin, vdw_sites *out, fault *why);
void sites_free(vdw_sites *sites);

#endif
