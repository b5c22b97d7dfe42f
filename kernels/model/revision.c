#include "kernels/model/revision.h"

#include "protocol/model/validate.h"

#include <stdlib.h>

/* Rows are compared so many at a time, until some differ. */
enum { ROWS_AT_ONCE = 256 };

/* A change that has not taken effect yet. */
typedef struct draft {
    coulomb_description merged;    /* points at the caller's arrays where those differ */
    index_range rows[ARRAY_NAMES]; /* that differ */
    void *added[ARRAY_NAMES];      /* room for the arrays that the topology lacks */
    site_source source;
    site_edits edits;
    bool edits_sites;
    vdw_sites fresh; /* for when the old ones cannot follow */
} draft;

static coulomb_status check_names(const topology *fixed, const coulomb_parameters *given,
                                  fault *why) {
    array_set brought = 0;
    for (array_name name = STEP_ARRAYS; name < ARRAY_NAMES; name++)
        brought |= array_in(IN_PARAMETERS, given, name) ? ARRAY_BIT(name) : 0;
    TRY(validate_vdw_arrays(brought, fixed->options.vdw, why));
    if (given->type_dispersions && !fixed->given.type_dispersions)
        return FAIL(why, COULOMB_E_INVALID,
                    "type_dispersions needs a system that was created with them");
    if (fixed->given.type_count && (given->sigmas || given->epsilons))
        return FAIL(why, COULOMB_E_INVALID,
                    "a system with a type table takes no sigmas or epsilons");
    if (!fixed->given.type_count && (given->types || given->type_table))
        return FAIL(why, COULOMB_E_INVALID,
                    "types and type_table need a system that was created with a type table");
    if (fixed->given.pair_count && given->vdw_parameters && !given->vdw_scales &&
        !fixed->given.vdw_scales)
        return FAIL(why, COULOMB_E_INVALID, "the array 'vdw_parameters' needs 'vdw_scales'");
    return COULOMB_OK;
}

static size_t row_bytes(array_name name) {
    return array_bytes(
        name, &(array_shape){.atoms = 1, .pairs = 1, .types = 1, .tables = 1, .table_points = 1});
}

static index_range differing_rows(const char *old, const char *given, int count, size_t size) {
    index_range rows = {0, count};
    for (int stride = ROWS_AT_ONCE; old && stride > 0; stride /= ROWS_AT_ONCE) {
        const size_t bytes = (size_t)stride * size;
        while (rows.end - rows.first >= stride &&
               memcmp(old + rows.first * size, given + rows.first * size, bytes) == 0)
            rows.first += stride;
        while (rows.end - rows.first >= stride &&
               memcmp(old + rows.end * size - bytes, given + rows.end * size - bytes, bytes) == 0)
            rows.end -= stride;
    }
    return range_is_empty(rows) ? (index_range){0} : rows;
}

static coulomb_status merge(const topology *fixed, const coulomb_parameters *given, draft *out,
                            fault *why) {
    const array_shape shape = shape_of_description(&fixed->given);
    for (array_name name = STEP_ARRAYS; name < ARRAY_NAMES; name++) {
        const void *old = array_in(IN_DESCRIPTION, &fixed->given, name),
                   *theirs = array_in(IN_PARAMETERS, given, name);
        if (theirs)
            out->rows[name] =
                differing_rows(old, theirs, (int)array_rows(name, &shape), row_bytes(name));
        if (range_is_empty(out->rows[name]))
            continue;
        array_put_in(IN_DESCRIPTION, &out->merged, name, theirs);
        if (!old && !(out->added[name] = malloc(array_bytes(name, &shape))))
            return FAIL_MEMORY(why);
    }
    return COULOMB_OK;
}

static index_range atoms_of_pairs(const coulomb_description *given, index_range pairs) {
    int least = (int)given->atoms, most = -1;
    for (int k = 2 * pairs.first; k < 2 * pairs.end; k++) {
        least = given->pairs[k] < least ? given->pairs[k] : least;
        most = given->pairs[k] > most ? given->pairs[k] : most;
    }
    return most < 0 ? (index_range){0} : (index_range){least, most + 1};
}

static index_range tables_of_points(const coulomb_description *given, index_range points) {
    const int each = (int)given->table_points;
    return range_is_empty(points) ? points
                                  : (index_range){points.first / each, (points.end - 1) / each + 1};
}

static site_edits edits_of(const draft *change) {
    const index_range *rows = change->rows;
    site_edits edits = {
        .atoms =
            range_around(range_around(rows[ARRAY_SIGMAS], rows[ARRAY_EPSILONS]), rows[ARRAY_TYPES]),
        .pairs = range_around(rows[ARRAY_VDW_SCALES], rows[ARRAY_VDW_PARAMETERS]),
        .tables = range_around(rows[ARRAY_TABLE_RANGES],
                               tables_of_points(&change->merged, rows[ARRAY_TABLE_VALUES])),
    };
    for (array_set names = ARRAY_BIT(ARRAY_TYPE_TABLE) | TABLE_ARRAYS; names;)
        edits.has_new_table |= !range_is_empty(rows[array_set_take(&names)]);
    if (edits.has_new_table)
        edits.atoms = (index_range){0, (int)change->merged.atoms};
    edits.pair_atoms = atoms_of_pairs(&change->merged, edits.pairs);
    return edits;
}

/* Does all that can fail. */
static coulomb_status prepare(const topology *fixed, const coulomb_parameters *given, draft *change,
                              revision *out, fault *why) {
    TRY(check_names(fixed, given, why));
    TRY(merge(fixed, given, change, why));
    const site_edits edits = change->edits = edits_of(change);
    if (!range_is_empty(edits.pairs) || !range_is_empty(change->rows[ARRAY_COULOMB_SCALES]))
        TRY(listing_check(&change->merged, &fixed->origins, why));
    change->edits_sites =
        edits.has_new_table || !range_is_empty(edits.atoms) || !range_is_empty(edits.pairs);
    if (!change->edits_sites)
        return COULOMB_OK;
    change->source = topology_site_source(fixed, &change->merged);
    TRY(sites_check(&change->source, !range_is_empty(edits.tables), why));
    out->has_new_sites = !sites_can_follow(&fixed->sites, &change->source, &edits);
    return out->has_new_sites ? sites_make(&change->source, &fixed->sites, &change->fresh, why)
                              : COULOMB_OK;
}

static void keep_rows(draft *change, array_name name, coulomb_description *kept) {
    const index_range rows = change->rows[name];
    if (range_is_empty(rows))
        return;
    if (change->added[name])
        array_put_in(IN_DESCRIPTION, kept, name, change->added[name]);
    change->added[name] = NULL;
    const size_t size = row_bytes(name), skipped = rows.first * size;
    memcpy((char *)array_in(IN_DESCRIPTION, kept, name) + skipped,
           (char *)array_in(IN_DESCRIPTION, &change->merged, name) + skipped,
           (size_t)(rows.end - rows.first) * size);
}

static void commit(topology *fixed, draft *change, revision *out) {
    for (array_name name = STEP_ARRAYS; name < ARRAY_NAMES; name++)
        keep_rows(change, name, &fixed->given);
    const index_range rescaled = atoms_of_pairs(&fixed->given, change->rows[ARRAY_COULOMB_SCALES]);
    out->changed.listed[CHANNEL_COULOMB] =
        listing_rescale(&fixed->given, &fixed->origins, rescaled, &fixed->listed);
    if (out->has_new_sites) {
        sites_free(&fixed->sites);
        fixed->sites = change->fresh;
        change->fresh = (vdw_sites){0};
    } else if (change->edits_sites) {
        sites_follow(&fixed->sites, &change->source, &change->edits, &out->changed);
    }
}

coulomb_status topology_revise(topology *fixed, const coulomb_parameters *given, revision *out,
                               fault *why) {
    draft change = {.merged = fixed->given};
    *out = (revision){0};
    const coulomb_status status = prepare(fixed, given, &change, out, why);
    if (status == COULOMB_OK)
        commit(fixed, &change, out);
    for (array_name name = STEP_ARRAYS; name < ARRAY_NAMES; name++)
        free(change.added[name]);
    sites_free(&change.fresh);
    return status;
}
