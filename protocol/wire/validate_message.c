#include "protocol/wire/validate_message.h"

#include "protocol/model/schema.h"

#include <inttypes.h>

coulomb_status validate_array_sizes(const message *any, const array_shape *shape, fault *why) {
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        const span array = any->array[name];
        const size_t expected = array_bytes(name, shape);
        if (array.data && array.size != expected)
            return FAIL(why, COULOMB_E_INVALID,
                        "the array '%s' has the wrong length: %zu bytes, not %zu",
                        array_kinds[name].name, array.size, expected);
    }
    return COULOMB_OK;
}

static coulomb_status check_present(const message *request, array_name name, fault *why) {
    return request->array[name].data || !request->atoms
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID, "the array '%s' is missing", array_kinds[name].name);
}

static coulomb_status check_tables(const message *request, fault *why) {
    const uint64_t tables = request->table_count, points = request->table_points;
    if (!word_name(spacing_words, request->table_spacing))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "table_spacing %d is not supported",
                    request->table_spacing);
    if (!word_name(fit_words, request->table_fit))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "table_fit %d is not supported",
                    request->table_fit);
    if (!request->type_count)
        return FAIL(why, COULOMB_E_INVALID, "vdw 'tabulated' needs a type_count");
    if (tables > MAX_TABLE_POINTS || points > MAX_TABLE_POINTS ||
        tables * points > MAX_TABLE_POINTS)
        return FAIL(why, COULOMB_E_LIMIT,
                    "%" PRIu64 " tables of %" PRIu64 " points are past the limit of %d in all",
                    tables, points, MAX_TABLE_POINTS);
    const unsigned least = request->table_fit == COULOMB_FIT_FORCES ? 4 : 2;
    if (tables && points < least)
        return FAIL(why, COULOMB_E_INVALID, "table_points must be %u or more, not %" PRIu64, least,
                    points);
    if (!tables && request->options.vdw_cutoff == 0)
        return FAIL(why, COULOMB_E_INVALID, "vdw 'tabulated' needs a table or a vdw_cutoff");
    if (request->array[ARRAY_TYPE_DISPERSIONS].data &&
        request->boundary != COULOMB_BOUNDARY_PERIODIC)
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "type_dispersions needs a cell that is periodic in 3 directions");
    for (array_name name = ARRAY_TABLE_INDICES; name <= ARRAY_TABLE_VALUES && tables; name++)
        if (!request->array[name].data)
            return FAIL(why, COULOMB_E_INVALID, "the array '%s' is missing",
                        array_kinds[name].name);
    return check_present(request, ARRAY_TYPES, why);
}

static coulomb_status check_vdw_arrays(const message *request, fault *why) {
    const span *array = request->array;
    const uint64_t types = request->type_count;
    const bool has_table = types || array[ARRAY_TYPES].data || array[ARRAY_TYPE_TABLE].data;
    const int32_t vdw = request->options.vdw;
    TRY(validate_vdw_arrays(message_shape(request).optional, vdw, why));
    if (vdw != COULOMB_VDW_TABULATED && (request->table_count || request->table_points ||
                                         request->table_spacing || request->table_fit))
        return FAIL(why, COULOMB_E_INVALID, "%s needs vdw 'tabulated'",
                    request->table_count     ? "table_count"
                    : request->table_points  ? "table_points"
                    : request->table_spacing ? "table_spacing"
                                             : "table_fit");
    if (vdw == COULOMB_VDW_NONE)
        return types ? FAIL(why, COULOMB_E_INVALID, "type_count needs the option vdw") : COULOMB_OK;
    if (has_table &&
        (array[ARRAY_SIGMAS].data || array[ARRAY_EPSILONS].data || request->options.combination))
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "a type table takes the place of sigmas, epsilons and combination");
    if (types > MAX_TYPES)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " types are past the limit of %d", types,
                    MAX_TYPES);
    if (vdw == COULOMB_VDW_TABULATED)
        return check_tables(request, why);
    if (array[ARRAY_VDW_PARAMETERS].data && !array[ARRAY_VDW_SCALES].data)
        return FAIL(why, COULOMB_E_INVALID, "the array 'vdw_parameters' needs 'vdw_scales'");
    TRY(check_present(request, has_table ? ARRAY_TYPES : ARRAY_SIGMAS, why));
    return check_present(request, has_table ? ARRAY_TYPE_TABLE : ARRAY_EPSILONS, why);
}

/* The engine may put it in the options' place, so it must be valid there. */
static coulomb_status check_earlier_split(const message *request, fault *why) {
    if (request->earlier_alpha == 0)
        return COULOMB_OK;
    coulomb_options options = request->options;
    options.alpha = request->earlier_alpha;
    options.cutoff = request->earlier_cutoff;
    return validate_options(&options, request->array_type, request->boundary, why);
}

static coulomb_status check_members(const message *request, fault *why) {
    const uint64_t members = request->members, most = message_patch_shape(request).atoms;
    if (!members &&
        (request->max_patch_atoms || request->member_timeout != 0 || request->earlier_token))
        return FAIL(why, COULOMB_E_INVALID, "%s needs members",
                    request->max_patch_atoms ? "max_patch_atoms"
                    : request->earlier_token ? "earlier_token"
                                             : "member_timeout");
    if (members > MAX_MEMBERS)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " members are past the limit of %d", members,
                    MAX_MEMBERS);
    if (members && request->max_probes)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "a system with members takes no probes");
    if (members && members * most < request->atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "%" PRIu64 " members with a max_patch_atoms of %" PRIu64
                    " cannot bring %" PRIu64 " atoms",
                    members, most, request->atoms);
    if (!(request->member_timeout >= 0))
        return FAIL(why, COULOMB_E_INVALID, "member_timeout must be positive, not %g",
                    request->member_timeout);
    return COULOMB_OK;
}

coulomb_status validate_create(const message *request, uint64_t max_atoms, fault *why) {
    const array_shape shape = message_shape(request);
    TRY(validate_counts(request->atoms, max_atoms, shape.pairs, why));
    TRY(validate_array_type(request->array_type, why));
    TRY(validate_boundary(request->boundary, why));
    const uint64_t most_probes = max_atoms < MAX_PROBES ? max_atoms : MAX_PROBES;
    if (request->max_probes > most_probes)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " probes are past the limit of %" PRIu64,
                    request->max_probes, most_probes);
    TRY(validate_coulomb_constant(request->coulomb_constant, why));
    TRY(validate_options(&request->options, request->array_type, request->boundary, why));
    TRY(check_earlier_split(request, why));
    TRY(check_members(request, why));
    TRY(validate_multipoles(&shape, &request->options, why));

    if (!request->array[ARRAY_CELL].data && request->boundary != COULOMB_BOUNDARY_OPEN)
        return FAIL(why, COULOMB_E_INVALID, "the array 'cell' is missing");
    TRY(check_present(request, ARRAY_POSITIONS, why));
    TRY(check_present(request, ARRAY_CHARGES, why));
    TRY(check_vdw_arrays(request, why));
    return validate_array_sizes(request, &shape, why);
}
