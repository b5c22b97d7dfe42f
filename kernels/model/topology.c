#include "kernels/model/topology.h"

#include "kernels/engine/context.h"
#include "kernels/model/pair_tables.h"
#include "protocol/model/bounds.h"

#include <stdlib.h>

static const atomic_bool never;

static coulomb_status keep_description(const coulomb_description *given, coulomb_description *out,
                                       fault *why) {
    *out = (coulomb_description){.atoms = given->atoms,
                                 .pair_count = given->pair_count,
                                 .type_count = given->type_count,
                                 .table_count = given->table_count,
                                 .table_points = given->table_points,
                                 .table_spacing = given->table_spacing,
                                 .table_fit = given->table_fit};
    const array_shape shape = shape_of_description(out);
    for (array_name name = STEP_ARRAYS; name < ARRAY_NAMES; name++) {
        const void *theirs = array_in(IN_DESCRIPTION, given, name);
        if (!theirs || !array_bytes(name, &shape))
            continue;
        void *ours = malloc(array_bytes(name, &shape));
        if (!ours)
            return FAIL_MEMORY(why);
        array_copy(name, &shape, ours, theirs);
        array_put_in(IN_DESCRIPTION, out, name, ours);
    }
    return COULOMB_OK;
}

/* Tables, unlike other parameters, may be large whatever the atoms and listed pairs. */
static coulomb_status admit_tables(topology *fixed, const coulomb_description *given, fault *why) {
    TRY(fixed->pinned_quota->take(fixed->pinned_quota, pair_tables_bytes(given), why));
    fixed->table_bytes = pair_tables_bytes(given);
    if (fixed->options.vdw_cutoff == 0)
        fixed->options.vdw_cutoff = array_largest_cutoff(given->table_ranges, given->table_count);
    return COULOMB_OK;
}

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
        .multipole_arrays = request->shape.optional & MULTIPOLE_ARRAYS,
        .groups = (int)request->shape.groups,
        .cancelled = request->cancelled ? request->cancelled : &never,
        .device_quota =
            request->device_quota ? request->device_quota : &owner->device_memory.entrance,
        .pinned_quota =
            request->pinned_quota ? request->pinned_quota : &owner->pinned_memory.entrance,
        .turns = request->turns,
    };
    out->amplification = has_solver(out) ? USUAL_AMPLIFICATION : 0;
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

    if (given->vdw == COULOMB_VDW_TABULATED)
        TRY(admit_tables(out, &request->description, why));
    TRY(keep_description(&request->description, &out->given, why));
    TRY(listing_make(&out->given, &out->listed, &out->origins, why));
    if (given->vdw == COULOMB_VDW_NONE)
        return COULOMB_OK;
    site_source source = topology_site_source(out, &out->given);
    TRY(sites_check(&source, true, why));
    return sites_make(&source, &(vdw_sites){0}, &out->sites, why);
}

bool topology_learn(topology *fixed, step_problem problem, int32_t precision) {
    if (PROBLEM_KIND(problem) == PROBLEM_AMPLIFIED) {
        fixed->amplification = 2.0 * PROBLEM_ATOM(problem);
        return true;
    }
    if (PROBLEM_KIND(problem) != PROBLEM_STALLED || precision != COULOMB_PRECISION_MIXED ||
        fixed->options.precision != COULOMB_PRECISION_AUTO)
        return false;
    return fixed->needs_doubles = true;
}

void topology_free(topology *fixed) {
    fixed->owner->systems--;
    for (array_name name = STEP_ARRAYS; name < ARRAY_NAMES; name++)
        free(array_in(IN_DESCRIPTION, &fixed->given, name));
    listing_free_origins(&fixed->origins);
    listing_free(&fixed->listed);
    sites_free(&fixed->sites);
    if (fixed->table_bytes)
        fixed->pinned_quota->give_back(fixed->pinned_quota, fixed->table_bytes);
}
