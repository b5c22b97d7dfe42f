#include "protocol/wire/validate.h"

#include "protocol/model/schema.h"

#include <inttypes.h>

static const size_t pair_bytes = 2 * sizeof(int32_t);

coulomb_status validate_counts(uint64_t atoms, uint64_t max_atoms, uint64_t listed_pairs,
                               fault *why) {
    if (atoms > max_atoms)
        return FAIL(why, COULOMB_E_LIMIT,
                    "%" PRIu64 " atoms are past the limit of %" PRIu64 " (max-atoms)", atoms,
                    max_atoms);
    if (listed_pairs > MAX_LISTED_PAIRS)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " listed pairs are past the limit of %d",
                    listed_pairs, MAX_LISTED_PAIRS);
    return COULOMB_OK;
}

coulomb_status validate_array_type(int32_t array_type, fault *why) {
    if (!word_name(array_type_words, array_type))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "array_type %d is not supported", array_type);
    return COULOMB_OK;
}

coulomb_status validate_boundary(int32_t boundary, fault *why) {
    if (!word_name(boundary_words, boundary))
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "boundary %d is not supported: a system is periodic in 3, 2 or no directions",
                    boundary);
    return COULOMB_OK;
}

coulomb_status validate_coulomb_constant(double coulomb_constant, fault *why) {
    if (!(coulomb_constant >= MIN_MAGNITUDE && coulomb_constant <= MAX_MAGNITUDE))
        return FAIL(why, COULOMB_E_INVALID, "coulomb_constant must be from %g to %g, not %g",
                    MIN_MAGNITUDE, MAX_MAGNITUDE, coulomb_constant);
    return COULOMB_OK;
}

coulomb_status validate_length(const message *any, array_name name, size_t expected, fault *why) {
    const span array = any->array[name];
    if (!array.data || array.size == expected)
        return COULOMB_OK;
    return FAIL(why, COULOMB_E_INVALID, "the array '%s' has the wrong length: %zu bytes, not %zu",
                array_name_text(name), array.size, expected);
}

coulomb_status validate_step_flags(uint32_t flags, uint32_t known, fault *why) {
    return flags & ~known ? FAIL(why, COULOMB_E_UNSUPPORTED, "step flags %#x are not supported",
                                 flags & ~known)
                          : COULOMB_OK;
}

static coulomb_status check_whole(const region_inputs *inputs, uint64_t atoms, fault *why) {
    if (inputs->indices || inputs->sequence)
        return FAIL(why, COULOMB_E_INVALID, "%s needs a system that was created with members",
                    inputs->indices ? "the array 'indices'" : "a sequence");
    if (inputs->atoms && inputs->atoms != atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "the arrays have the wrong length: %" PRIu64
                    " atoms, not the system's %" PRIu64,
                    inputs->atoms, atoms);
    return COULOMB_OK;
}

static coulomb_status check_patch(const region_inputs *inputs, uint64_t most_atoms, fault *why) {
    if (inputs->atoms > most_atoms)
        return FAIL(why, COULOMB_E_LIMIT,
                    "a patch of %" PRIu64 " atoms is past the system's max_patch_atoms of %" PRIu64,
                    inputs->atoms, most_atoms);
    if (inputs->atoms && !(inputs->indices && inputs->positions))
        return FAIL(why, COULOMB_E_INVALID, "a patch needs the array '%s'",
                    inputs->indices ? "positions" : "indices");
    return COULOMB_OK;
}

coulomb_status validate_step(const region_inputs *inputs, const region_shape *shape, fault *why) {
    TRY((shape->is_patch ? check_patch : check_whole)(inputs, shape->atoms, why));
    if (!shape->has_state_b && (inputs->charges_b || inputs->lambda != 0))
        return FAIL(why, COULOMB_E_INVALID, "%s needs a system that was created with charges_b",
                    inputs->charges_b ? "a step's charges_b" : "lambda");
    if (!(inputs->lambda >= 0 && inputs->lambda <= 1))
        return FAIL(why, COULOMB_E_INVALID, "lambda must be from 0 to 1, not %g", inputs->lambda);
    if (inputs->probe_count > shape->max_probes)
        return FAIL(why, COULOMB_E_LIMIT,
                    "%" PRIu64 " probes are past the system's max_probes of %" PRIu64,
                    inputs->probe_count, shape->max_probes);
    if (inputs->probe_count && !inputs->probe_positions)
        return FAIL(why, COULOMB_E_INVALID, "the array 'probe_positions' is missing");
    return COULOMB_OK;
}

coulomb_status validate_array_sizes(const message *any, const region_shape *shape, uint64_t probes,
                                    fault *why) {
    const size_t element = array_element_bytes(shape->array_type), column = shape->atoms * element;
    TRY(validate_length(any, ARRAY_CELL, 9 * sizeof(double), why));
    TRY(validate_length(any, ARRAY_POSITIONS, 3 * column, why));
    TRY(validate_length(any, ARRAY_CHARGES, column, why));
    TRY(validate_length(any, ARRAY_CHARGES_B, column, why));
    TRY(validate_length(any, ARRAY_PROBE_POSITIONS, 3 * probes * element, why));
    TRY(validate_length(any, ARRAY_PROBE_FIELDS, 3 * probes * element, why));
    TRY(validate_length(any, ARRAY_PROBE_POTENTIALS, probes * element, why));
    TRY(validate_length(any, ARRAY_INDICES, shape->atoms * sizeof(int32_t), why));
    TRY(validate_length(any, ARRAY_FORCES, 3 * column, why));
    return validate_length(any, ARRAY_POTENTIALS, column, why);
}

static coulomb_status check_present(const message *request, array_name name, fault *why) {
    return request->array[name].data || !request->atoms
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_INVALID, "the array '%s' is missing", array_name_text(name));
}

static coulomb_status check_vdw_arrays(const message *request, size_t pairs, fault *why) {
    const span *array = request->array;
    const uint64_t atoms = request->atoms, types = request->type_count;
    const bool has_table = types || array[ARRAY_TYPES].data || array[ARRAY_TYPE_TABLE].data;
    if (request->options.vdw == COULOMB_VDW_NONE) {
        for (array_name name = ARRAY_SIGMAS; name <= ARRAY_VDW_PARAMETERS; name++)
            if (array[name].data)
                return FAIL(why, COULOMB_E_INVALID, "the array '%s' needs the option vdw",
                            array_name_text(name));
        return types ? FAIL(why, COULOMB_E_INVALID, "type_count needs the option vdw") : COULOMB_OK;
    }
    if (has_table &&
        (array[ARRAY_SIGMAS].data || array[ARRAY_EPSILONS].data || request->options.combination))
        return FAIL(why, COULOMB_E_UNSUPPORTED,
                    "a type table takes the place of sigmas, epsilons and combination");
    if (types > MAX_TYPES)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " types are past the limit of %d", types,
                    MAX_TYPES);
    if (array[ARRAY_VDW_PARAMETERS].data && !array[ARRAY_VDW_SCALES].data)
        return FAIL(why, COULOMB_E_INVALID, "the array 'vdw_parameters' needs 'vdw_scales'");
    TRY(check_present(request, has_table ? ARRAY_TYPES : ARRAY_SIGMAS, why));
    TRY(check_present(request, has_table ? ARRAY_TYPE_TABLE : ARRAY_EPSILONS, why));
    TRY(validate_length(request, ARRAY_SIGMAS, atoms * sizeof(double), why));
    TRY(validate_length(request, ARRAY_EPSILONS, atoms * sizeof(double), why));
    TRY(validate_length(request, ARRAY_TYPES, atoms * sizeof(int32_t), why));
    TRY(validate_length(request, ARRAY_TYPE_TABLE, 2 * types * types * sizeof(double), why));
    TRY(validate_length(request, ARRAY_VDW_SCALES, pairs * sizeof(double), why));
    return validate_length(request, ARRAY_VDW_PARAMETERS, 2 * pairs * sizeof(double), why);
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
    const size_t pairs = request->array[ARRAY_PAIRS].size / pair_bytes;
    TRY(validate_counts(request->atoms, max_atoms, pairs, why));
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

    if (!request->array[ARRAY_CELL].data && request->boundary != COULOMB_BOUNDARY_OPEN)
        return FAIL(why, COULOMB_E_INVALID, "the array 'cell' is missing");
    TRY(check_present(request, ARRAY_POSITIONS, why));
    TRY(check_present(request, ARRAY_CHARGES, why));
    const region_shape shape = message_shape(request);
    TRY(validate_array_sizes(request, &shape, 0, why));
    TRY(validate_length(request, ARRAY_PAIRS, pairs * pair_bytes, why));
    TRY(validate_length(request, ARRAY_COULOMB_SCALES, pairs * sizeof(double), why));
    return check_vdw_arrays(request, pairs, why);
}
