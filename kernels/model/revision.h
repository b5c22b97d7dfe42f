/* Gives a topology new Lennard-Jones parameters and scales, and redoes only what they reach. */
#ifndef KERNELS_MODEL_REVISION_H
#define KERNELS_MODEL_REVISION_H

#include "kernels/model/topology.h"

typedef struct revision {
    bool has_new_sites; /* in new arrays, so no job that was made before can run again */
    changed_parts changed;
} revision;

/* The arrays are aligned, and may hold anything. On failure the topology is unchanged. */
coulomb_status topology_revise(topology *fixed, const coulomb_parameters *given, revision *out,
                               fault *why);

#endif
