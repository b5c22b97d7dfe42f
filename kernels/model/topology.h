/* What stays the same about a system from plan to plan. */
#ifndef KERNELS_MODEL_TOPOLOGY_H
#define KERNELS_MODEL_TOPOLOGY_H

#include "kernels/engine/backend.h"
#include "kernels/model/sites.h"

enum {
    COULOMB_TERMS =
        COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED,
};

/* Of an error by a solver. Liquids and electrodes stay below it. */
enum { USUAL_AMPLIFICATION = 3 };

typedef struct topology {
    engine *owner;
    int atoms, max_probes;
    int32_t boundary;
    double coulomb_constant;
    coulomb_options options;    /* with the tolerance and the terms filled in */
    bool is_ewald;              /* it wants some term of an Ewald sum, or of the direct one */
    bool is_promised;           /* and the caller left something of that to choose */
    bool is_split_ours;         /* the caller sums some terms itself, with an alpha that we chose */
    bool sums_far_probes;       /* directly, so that the padded cell need not hold them */
    array_set multipole_arrays; /* that it has */
    int groups;
    /* What a solver has been seen to need; see topology_learn. */
    double amplification;
    bool needs_doubles;
    coulomb_description given; /* with copies of its pairs and parameters, and no other array */
    pair_origins origins;
    listed_pairs listed;
    vdw_sites sites;
    uint64_t table_bytes; /* charged to the pinned quota */
    const atomic_bool *cancelled;
    quota *device_quota, *pinned_quota;
    gate *turns;
} topology;

/* Call topology_free whatever the outcome. */
coulomb_status topology_init(topology *out, engine *owner, const system_request *request,
                             fault *why);
void topology_free(topology *fixed);

/* Takes note of a solver's PROBLEM_AMPLIFIED or PROBLEM_STALLED in a plan of that precision.
 * Returns whether a new plan can help. */
bool topology_learn(topology *fixed, step_problem problem, int32_t precision);

static inline bool has_any(const topology *fixed, array_name a, array_name b) {
    return fixed->multipole_arrays & (ARRAY_BIT(a) | ARRAY_BIT(b));
}

static inline bool has_solver(const topology *fixed) {
    return has_any(fixed, ARRAY_SOLVED_CHARGES, ARRAY_SOLVED_DIPOLES);
}

static inline int multipole_rank(const topology *fixed) {
    return fixed->multipole_arrays & ARRAY_BIT(ARRAY_QUADRUPOLES)
               ? 2
               : has_any(fixed, ARRAY_DIPOLES, ARRAY_SOLVED_DIPOLES);
}

/* The highest that any output takes. */
static inline int window_derivatives(const topology *fixed) {
    const int rank = multipole_rank(fixed);
    return rank == 0 && (fixed->multipole_arrays & ARRAY_BIT(ARRAY_FIELD_GRADIENTS)) ? 2 : rank + 1;
}

/* Of the tolerance, for the sums. A solver feeds their error back into its solution. */
static inline double solver_share(const topology *fixed) {
    return 1 / (1 + fixed->amplification / 3);
}

/* Of a description with this topology's atoms and pairs. It has yet to be checked. */
static inline site_source topology_site_source(const topology *fixed,
                                               const coulomb_description *given) {
    return (site_source){.given = given,
                         .options = &fixed->options,
                         .listed = &fixed->listed,
                         .origins = &fixed->origins,
                         .of_tables = fixed->sites.of_tables};
}

static inline bool has_vdw_mesh(const topology *fixed) {
    return (fixed->options.vdw == COULOMB_VDW_PME || fixed->given.type_dispersions) &&
           fixed->sites.charges.largest > 0;
}

static inline bool has_all_coulomb_terms(const coulomb_options *options) {
    return options->terms == COULOMB_TERMS_ALL || (options->terms & COULOMB_TERMS) == COULOMB_TERMS;
}

#endif
