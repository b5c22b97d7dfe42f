#include "protocol/validate.h"

#include "protocol/region.h"
#include "protocol/schema.h"

#include <inttypes.h>

static const size_t pair_bytes = 2 * sizeof(int32_t);

coulomb_status validate_counts(uint64_t atoms, uint64_t max_atoms, uint64_t listed_pairs,
                               fault *why) {
    if (atoms > max_atoms)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " atoms are past the limit of %" PRIu64, atoms,
                    max_atoms);
    if (listed_pairs > MAX_LISTED_PAIRS)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " listed pairs are past the limit of %d",
                    listed_pairs, MAX_LISTED_PAIRS);
    return COULOMB_OK;
}

static coulomb_status check_size(const message *any, array_name name, size_t expected, fault *why) {
    const span array = any->array[name];
    if (!array.data || array.size == expected)
        return COULOMB_OK;
    return FAIL(why, COULOMB_E_INVALID, "the array '%s' has the wrong length: %zu bytes, not %zu",
                array_name_text(name), array.size, expected);
}

coulomb_status validate_array_sizes(const message *any, uint64_t atoms, int32_t array_type,
                                    fault *why) {
    const size_t column = atoms * array_element_bytes(array_type);
    TRY(check_size(any, ARRAY_CELL, 9 * sizeof(double), why));
    TRY(check_size(any, ARRAY_POSITIONS, 3 * column, why));
    TRY(check_size(any, ARRAY_CHARGES, column, why));
    TRY(check_size(any, ARRAY_FORCES, 3 * column, why));
    return check_size(any, ARRAY_POTENTIALS, column, why);
}

static coulomb_status check_tolerance(const coulomb_options *options, int32_t array_type,
                                      fault *why) {
    double least = MIN_TOLERANCE;
    const char *condition = "double precision";
    if (options->precision == COULOMB_PRECISION_MIXED) {
        least = MIN_TOLERANCE_MIXED;
        condition = "mixed precision";
    } else if (array_type == COULOMB_FLOAT32) {
        least = MIN_TOLERANCE_FLOAT32;
        condition = "float32 arrays";
    }
    if (options->tolerance > 0 && options->tolerance < least)
        return FAIL(why, COULOMB_E_TOLERANCE,
                    "tolerance %g is unreachable: the least with %s is %g", options->tolerance,
                    condition, least);
    return COULOMB_OK;
}

static coulomb_status check_mesh_options(const coulomb_options *options, fault *why) {
    const int32_t *grid = options->grid;
    if (options->method == COULOMB_METHOD_EWALD && (grid[0] || options->order))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "method 'ewald' has no mesh, so it takes no %s",
                    grid[0] ? "grid" : "order");
    if ((int64_t)grid[0] * grid[1] * grid[2] > MAX_GRID_POINTS)
        return FAIL(why, COULOMB_E_LIMIT, "grid %d,%d,%d is past the limit of %d points", grid[0],
                    grid[1], grid[2], MAX_GRID_POINTS);
    for (int axis = 0; axis < 3; axis++)
        if (grid[axis] && grid[axis] < options->order)
            return FAIL(why, COULOMB_E_INVALID, "a grid of %d points is narrower than order %d",
                        grid[axis], options->order);
    return COULOMB_OK;
}

coulomb_status validate_create(const message *request, uint64_t max_atoms, fault *why) {
    const size_t pairs = request->array[ARRAY_PAIRS].size / pair_bytes;
    TRY(validate_counts(request->atoms, max_atoms, pairs, why));
    if (!word_name(array_type_words, request->array_type))
        return FAIL(why, COULOMB_E_UNSUPPORTED, "array_type %d is not supported",
                    request->array_type);
    if (!(request->coulomb_constant >= MIN_MAGNITUDE && request->coulomb_constant <= MAX_MAGNITUDE))
        return FAIL(why, COULOMB_E_INVALID, "coulomb_constant must be from %g to %g, not %g",
                    MIN_MAGNITUDE, MAX_MAGNITUDE, request->coulomb_constant);
    TRY(check_tolerance(&request->options, request->array_type, why));
    TRY(fields_check(option_fields, &request->options, why));
    TRY(check_mesh_options(&request->options, why));

    for (array_name name = ARRAY_CELL; name <= ARRAY_CHARGES; name++)
        if (!request->array[name].data && (name == ARRAY_CELL || request->atoms))
            return FAIL(why, COULOMB_E_INVALID, "the array '%s' is missing", array_name_text(name));
    TRY(validate_array_sizes(request, request->atoms, request->array_type, why));
    TRY(check_size(request, ARRAY_PAIRS, pairs * pair_bytes, why));
    return check_size(request, ARRAY_COULOMB_SCALES, pairs * sizeof(double), why);
}
