#include "kernels/model/topology.h"

#include "kernels/engine/context.h"
#include "kernels/model/listing.h"
#include "kernels/model/sites.h"
#include "protocol/model/bounds.h"

#include <stdlib.h>

static const atomic_bool never;

coulomb_status topology_init(topology *out, engine *owner, const system_request *request,
                             fault *why) {
    const coulomb_options *given = &request->options;
    owner->systems++;
    *out = (topology){
        .owner = owner,
        .atoms = (int)request->description.atoms,
        .max_probes = request->io.max_probes,
        .boundary = request->description.boundary,
        .coulomb_constant = request->description.coulomb_constant,
        .options = *given,
        .cancelled = request->cancelled ? request->cancelled : &never,
        .device_quota =
            request->device_quota ? request->device_quota : &owner->device_memory.entrance,
        .pinned_quota =
            request->pinned_quota ? request->pinned_quota : &owner->pinned_memory.entrance,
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
    coulomb_status status = listing_make(&request->description, &out->listed, &origin, why);
    if (status == COULOMB_OK && given->vdw != COULOMB_VDW_NONE)
        status = sites_make(request, &out->listed, origin, &out->sites, why);
    free(origin);
    out->has_vdw_mesh = given->vdw == COULOMB_VDW_PME && out->sites.charges.largest > 0;
    return status;
}

void topology_free(topology *fixed) {
    fixed->owner->systems--;
    listing_free(&fixed->listed);
    sites_free(&fixed->sites);
}
