/* What stays the same about a system from plan to plan. */
#ifndef KERNELS_MODEL_TOPOLOGY_H
#define KERNELS_MODEL_TOPOLOGY_H

#include "kernels/engine/backend.h"

enum {
    COULOMB_TERMS =
        COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED,
};

typedef struct topology {
    engine *owner;
    int atoms, max_probes;
    int32_t boundary;
    double coulomb_constant;
    coulomb_options options; /* with the tolerance and the terms filled in */
    bool is_ewald;           /* it wants some term of an Ewald sum, or of the direct one */
    bool is_promised;        /* and the caller left something of that to choose */
    bool is_split_ours;      /* the caller sums some terms itself, with an alpha that we chose */
    bool has_vdw_mesh;
    bool sums_far_probes; /* directly, so that the padded cell need not hold them */
    listed_pairs listed;
    vdw_sites sites;
    const atomic_bool *cancelled;
    quota *device_quota, *pinned_quota;
    gate *turns;
} topology;

/* Call topology_free whatever the outcome. */
coulomb_status topology_init(topology *out, engine *owner, const system_request *request,
                             fault *why);
void topology_free(topology *fixed);

static inline bool has_all_coulomb_terms(const coulomb_options *options) {
    return options->terms == COULOMB_TERMS_ALL || (options->terms & COULOMB_TERMS) == COULOMB_TERMS;
}

#endif
