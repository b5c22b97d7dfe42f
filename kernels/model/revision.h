/* Gives a topology new Lennard-Jones parameters and scales, and redoes only what they reach. */
#ifndef KERNELS_MODEL_REVISION_H
#define KERNELS_MODEL_REVISION_H

#include "kernels/model/topology.h"

typedef struct revision {
    bool has_new_sites; /* in new arrays, so no job that was made before can run again */
    changed_parts changed;
} revision;

static inline bool revision_touches_sites(const revision *done) {
    const changed_parts *parts = &done->changed;
    return done->has_new_sites || !range_is_empty(parts->sites) || !range_is_empty(parts->table) ||
           !range_is_empty(parts->cubics) || !range_is_empty(parts->listed[CHANNEL_VDW]);
}

/* The arrays are aligned, and may hold anything. On failure the topology is unchanged. */
coulomb_status topology_revise(topology *fixed, const coulomb_parameters *given, revision *out,
                               fault *why);

#endif
