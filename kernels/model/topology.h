/* What stays the same about a system from plan to plan. */
#ifndef KERNELS_MODEL_TOPOLOGY_H
#define KERNELS_MODEL_TOPOLOGY_H

#include "kernels/engine/backend.h"
#include "kernels/model/sites.h"

enum {
    COULOMB_TERMS =
        COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED,
};

typedef struct topology {
    engine *owner;
    int atoms, max_probes;
    int32_t boundary;
    double coulomb_constant;
    coulomb_options options;   /* with the tolerance and the terms filled in */
    bool is_ewald;             /* it wants some term of an Ewald sum, or of the direct one */
    bool is_promised;          /* and the caller left something of that to choose */
    bool is_split_ours;        /* the caller sums some terms itself, with an alpha that we chose */
    bool sums_far_probes;      /* directly, so that the padded cell need not hold them */
    coulomb_description given; /* with copies of its pairs and parameters, and no other array */
    pair_origins origins;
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

/* Of a description with this topology's atoms and pairs. It has yet to be checked. */
static inline site_source topology_site_source(const topology *fixed,
                                               const coulomb_description *given) {
    return (site_source){.given = given,
                         .options = &fixed->options,
                         .listed = &fixed->listed,
                         .origins = &fixed->origins};
}

static inline bool has_vdw_mesh(const topology *fixed) {
    return fixed->options.vdw == COULOMB_VDW_PME && fixed->sites.charges.largest > 0;
}

static inline bool has_all_coulomb_terms(const coulomb_options *options) {
    return options->terms == COULOMB_TERMS_ALL || (options->terms & COULOMB_TERMS) == COULOMB_TERMS;
}

#endif
