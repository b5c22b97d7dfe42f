#include "protocol/model/validate.h"

#include "protocol/model/schema.h"

#include <inttypes.h>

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
                    "boundary %d is not supported: it has a bit for each of 3 cell vectors",
                    boundary);
    return COULOMB_OK;
}

coulomb_status validate_coulomb_constant(double coulomb_constant, fault *why) {
    if (!(coulomb_constant >= MIN_MAGNITUDE && coulomb_constant <= MAX_MAGNITUDE))
        return FAIL(why, COULOMB_E_INVALID, "coulomb_constant must be from %g to %g, not %g",
                    MIN_MAGNITUDE, MAX_MAGNITUDE, coulomb_constant);
    return COULOMB_OK;
}

coulomb_status validate_vdw_arrays(array_set brought, int32_t vdw, fault *why) {
    const array_set analytic = ARRAY_BIT(ARRAY_SIGMAS) | ARRAY_BIT(ARRAY_EPSILONS) |
                               ARRAY_BIT(ARRAY_TYPE_TABLE) | ARRAY_BIT(ARRAY_VDW_PARAMETERS);
    while (brought) {
        const array_name name = array_set_take(&brought);
        const char *array = array_kinds[name].name;
        if (vdw != COULOMB_VDW_TABULATED && (ARRAY_BIT(name) & TABLE_ARRAYS))
            return FAIL(why, COULOMB_E_INVALID, "the array '%s' needs vdw 'tabulated'", array);
        if (vdw == COULOMB_VDW_TABULATED && (ARRAY_BIT(name) & analytic))
            return FAIL(why, COULOMB_E_UNSUPPORTED, "vdw 'tabulated' takes no array '%s'", array);
        if (vdw == COULOMB_VDW_NONE && array_kinds[name].needs_vdw)
            return FAIL(why, COULOMB_E_INVALID, "the array '%s' needs the option vdw", array);
    }
    return COULOMB_OK;
}

coulomb_status validate_step_flags(uint32_t flags, uint32_t known, fault *why) {
    return flags & ~known ? FAIL(why, COULOMB_E_UNSUPPORTED, "step flags %#x are not supported",
                                 flags & ~known)
                          : COULOMB_OK;
}

static coulomb_status check_whole(const step_inputs *inputs, uint64_t atoms, fault *why) {
    if (inputs->arrays.of[ARRAY_INDICES] || inputs->sequence)
        return FAIL(why, COULOMB_E_INVALID, "%s needs a system that was created with members",
                    inputs->arrays.of[ARRAY_INDICES] ? "the array 'indices'" : "a sequence");
    if (inputs->atoms && inputs->atoms != atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "the arrays have the wrong length: %" PRIu64
                    " atoms, not the system's %" PRIu64,
                    inputs->atoms, atoms);
    return COULOMB_OK;
}

static coulomb_status check_patch(const step_inputs *inputs, uint64_t most_atoms, fault *why) {
    if (inputs->atoms > most_atoms)
        return FAIL(why, COULOMB_E_LIMIT,
                    "a patch of %" PRIu64 " atoms is past the system's max_patch_atoms of %" PRIu64,
                    inputs->atoms, most_atoms);
    if (inputs->atoms && !(inputs->arrays.of[ARRAY_INDICES] && inputs->arrays.of[ARRAY_POSITIONS]))
        return FAIL(why, COULOMB_E_INVALID, "a patch needs the array '%s'",
                    inputs->arrays.of[ARRAY_INDICES] ? "positions" : "indices");
    return COULOMB_OK;
}

static coulomb_status refuse_absent(array_name name, fault *why) {
    const char *array = array_kinds[name].name;
    const char *source = name == ARRAY_SOLVED_CHARGES   ? "hardnesses"
                         : name == ARRAY_SOLVED_DIPOLES ? "polarizabilities"
                                                        : array;
    return FAIL(why, COULOMB_E_INVALID, "a step's %s needs a system that was created with %s%s",
                array, source, ARRAY_BIT(name) & FURTHER_OUTPUTS ? " among its outputs" : "");
}

coulomb_status validate_step(const step_inputs *inputs, const array_shape *shape, fault *why) {
    TRY((shape_is_patch(shape) ? check_patch : check_whole)(inputs, shape->atoms, why));
    const array_set lacking = arrays_lacking(&inputs->arrays, shape);
    if (lacking)
        return refuse_absent(array_set_first(lacking), why);
    if (inputs->lambda != 0 && !shape_has(shape, ARRAY_CHARGES_B))
        return FAIL(why, COULOMB_E_INVALID,
                    "lambda needs a system that was created with charges_b");
    if (!(inputs->lambda >= 0 && inputs->lambda <= 1))
        return FAIL(why, COULOMB_E_INVALID, "lambda must be from 0 to 1, not %g", inputs->lambda);
    if (inputs->probe_count > shape->probes)
        return FAIL(why, COULOMB_E_LIMIT,
                    "%" PRIu64 " probes are past the system's max_probes of %" PRIu64,
                    inputs->probe_count, shape->probes);
    if (inputs->probe_count && !inputs->arrays.of[ARRAY_PROBE_POSITIONS])
        return FAIL(why, COULOMB_E_INVALID, "the array 'probe_positions' is missing");
    return COULOMB_OK;
}

coulomb_status batch_check_atom_count(int32_t atoms, fault *why) {
    if (atoms < 0)
        return FAIL(why, COULOMB_E_INVALID, "its atom count is %d", atoms);
    if (atoms > MAX_BATCH_ATOMS)
        return FAIL(why, COULOMB_E_LIMIT, "%d atoms are past the limit of %d for a batch", atoms,
                    MAX_BATCH_ATOMS);
    return COULOMB_OK;
}

coulomb_status batch_blame_system(int number, fault *why) {
    const fault cause = *why;
    return FAIL(why, cause.status, "system %d: %.360s", number, cause.text);
}
