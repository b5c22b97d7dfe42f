#include "kernels/model/topology.h"

#include "kernels/model/listing.h"
#include "kernels/model/sites.h"

#include <stdlib.h>

static atomic_int alive;

int topologies_alive(void) {
    return alive;
}

coulomb_status topology_init(topology *out, const system_request *request, fault *why) {
    const coulomb_options *given = &request->options;
    alive++;
    *out = (topology){
        .atoms = request->atoms,
        .max_probes = request->io.max_probes,
        .boundary = request->boundary,
        .coulomb_constant = request->coulomb_constant,
        .options = *given,
        .cancelled = request->cancelled,
        .device_quota = request->device_quota,
        .pinned_quota = request->pinned_quota,
        .turns = request->turns,
    };
    coulomb_options *options = &out->options;
    if (given->tolerance == 0)
        options->tolerance = DEFAULT_TOLERANCE;
    if (given->terms == COULOMB_TERMS_ALL)
        options->terms = COULOMB_TERMS | COULOMB_TERM_VDW;
    if (given->vdw == COULOMB_VDW_NONE)
        options->terms &= COULOMB_TERMS;
    out->is_ewald = (options->terms & COULOMB_TERMS) && given->method != COULOMB_METHOD_CUTOFF &&
                    given->method != COULOMB_METHOD_REACTION_FIELD;
    out->is_promised = out->is_ewald && !(given->alpha != 0 && given->grid[0] && given->order);
    out->is_split_ours = !has_all_coulomb_terms(options) && given->alpha == 0;

    out->sums_far_probes = out->boundary == COULOMB_BOUNDARY_OPEN && out->is_ewald &&
                           has_all_coulomb_terms(options) &&
                           (double)out->atoms * out->max_probes <= MAX_DIRECT_TERMS;

    int32_t *origin = NULL;
    coulomb_status status = listing_make(request, &out->listed, &origin, why);
    if (status == COULOMB_OK && given->vdw != COULOMB_VDW_NONE)
        status = sites_make(request, &out->listed, origin, &out->sites, why);
    free(origin);
    out->has_vdw_mesh = given->vdw == COULOMB_VDW_PME && out->sites.charges.largest > 0;
    return status;
}

void topology_free(topology *fixed) {
    alive--;
    listing_free(&fixed->listed);
    sites_free(&fixed->sites);
}
