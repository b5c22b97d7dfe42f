#include "protocol/wire/batch.h"

#include "protocol/wire/region.h"
#include "protocol/wire/validate_message.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

const array_name batch_inputs[] = {ARRAY_ATOM_COUNTS,
                                   ARRAY_BOUNDARIES,
                                   ARRAY_CELLS,
                                   ARRAY_POSITIONS,
                                   ARRAY_CHARGES,
                                   ARRAY_WIDTHS,
                                   ARRAY_DIPOLES,
                                   ARRAY_QUADRUPOLES,
                                   ARRAY_PAIRS,
                                   ARRAY_COULOMB_SCALES,
                                   ARRAY_POSITION_DIRECTIONS,
                                   ARRAY_CHARGE_DIRECTIONS,
                                   ARRAY_WIDTH_DIRECTIONS,
                                   ARRAY_DIPOLE_DIRECTIONS,
                                   ARRAY_QUADRUPOLE_DIRECTIONS,
                                   ARRAY_CELL_DIRECTIONS};
const array_name batch_outputs[] = {ARRAY_FORCES,           ARRAY_POTENTIALS, ARRAY_ENERGIES,
                                    ARRAY_VIRIALS,          ARRAY_FIELDS,     ARRAY_FIELD_GRADIENTS,
                                    ARRAY_WIDTH_DERIVATIVES};

static bool has_input(const message *request, int number) {
    return number < PLAIN_INPUTS || request->inputs >> number & 1;
}

/* Without its arrays. */
static coulomb_batch batch_of(const message *request) {
    return (coulomb_batch){.size = sizeof(coulomb_batch),
                           .systems = request->systems,
                           .atoms = request->atoms,
                           .coulomb_constant = request->coulomb_constant,
                           .tolerance = request->tolerance,
                           .array_type = request->array_type,
                           .pair_count = request->pair_count,
                           .flags = request->flags,
                           .direction_count = (uint32_t)request->direction_count};
}

array_shape batch_shape(const message *request) {
    const coulomb_batch batch = batch_of(request);
    return shape_of_batch(&batch);
}

static coulomb_status check_further_inputs(const message *request, fault *why) {
    if (request->direction_count > MAX_BATCH_DIRECTIONS)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " directions are past the limit of %d",
                    request->direction_count, MAX_BATCH_DIRECTIONS);
    for (int i = PLAIN_INPUTS; i < BATCH_INPUTS; i++) {
        const array_kind *kind = &array_kinds[batch_inputs[i]];
        if (has_input(request, i) && kind->is_direction && !request->direction_count)
            return FAIL(why, COULOMB_E_INVALID, "the array '%s' needs direction_count", kind->name);
        if (!has_input(request, i) && batch_inputs[i] == ARRAY_PAIRS && request->pair_count)
            return FAIL(why, COULOMB_E_INVALID, "the array 'pairs' is missing");
    }
    return COULOMB_OK;
}

coulomb_status batch_check_header(const message *request, uint64_t max_atoms, fault *why) {
    if (request->systems > MAX_BATCH_SYSTEMS)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " systems are past a batch's limit of %d",
                    request->systems, MAX_BATCH_SYSTEMS);
    if (request->atoms > MAX_BATCH_ATOMS)
        return FAIL(why, COULOMB_E_LIMIT, "%" PRIu64 " atoms are past the limit of %d for a batch",
                    request->atoms, MAX_BATCH_ATOMS);
    TRY(validate_counts(request->atoms, max_atoms, request->pair_count, why));
    TRY(check_further_inputs(request, why));
    TRY(validate_array_type(request->array_type, why));
    TRY(validate_coulomb_constant(request->coulomb_constant, why));
    const coulomb_options options = {.tolerance = request->tolerance};
    return validate_options(&options, request->array_type, COULOMB_BOUNDARY_PERIODIC, why);
}

coulomb_status batch_check_inputs(const message *request, fault *why) {
    const array_shape shape = batch_shape(request);
    for (int i = 0; i < BATCH_INPUTS; i++) {
        const array_name name = batch_inputs[i];
        if (request->array[name].data && !has_input(request, i))
            return FAIL(why, COULOMB_E_INVALID, "the array '%s' is not among the 'inputs'",
                        array_kinds[name].name);
        /* Open systems need no cells. Any other is then refused as singular. */
        const bool is_optional = !has_input(request, i) || name == ARRAY_BOUNDARIES ||
                                 (name == ARRAY_CELLS && request->array[ARRAY_BOUNDARIES].data);
        if (!request->array[name].data && array_bytes(name, &shape) && !is_optional)
            return FAIL(why, COULOMB_E_INVALID, "the array '%s' is missing",
                        array_kinds[name].name);
    }
    return validate_array_sizes(request, &shape, why);
}

/* The region's end, if it holds no such array. */
static size_t offset_of(const message *request, array_name wanted) {
    const array_shape shape = batch_shape(request);
    size_t offset = 0;
    for (int is_plain = 1; is_plain >= 0; is_plain--)
        for (int i = 0; i < BATCH_INPUTS + BATCH_OUTPUTS; i++) {
            const int n = i - BATCH_INPUTS;
            const array_name name = n < 0 ? batch_inputs[i] : batch_outputs[n];
            if ((n < 0 ? i < PLAIN_INPUTS : n < PLAIN_OUTPUTS) != is_plain)
                continue;
            if (name == wanted)
                return offset;
            if (is_plain || (n < 0 ? has_input(request, i) : request->outputs >> n & 1))
                offset += array_padded(array_bytes(name, &shape));
        }
    return offset;
}

size_t batch_region_bytes(const message *request) {
    return offset_of(request, ARRAY_NAMES);
}

size_t batch_region_most_bytes(void) {
    return batch_region_bytes(&(message){.systems = MAX_BATCH_SYSTEMS,
                                         .atoms = MAX_BATCH_ATOMS,
                                         .pair_count = MAX_LISTED_PAIRS,
                                         .direction_count = MAX_BATCH_DIRECTIONS,
                                         .inputs = UINT32_MAX,
                                         .outputs = UINT32_MAX});
}

size_t batch_region_roomy_bytes(size_t needed) {
    const size_t granule = 1 << 16;
    return (needed + needed / 2) / granule * granule + granule;
}

coulomb_status batch_region_map(int fd, size_t bytes, batch_region *out, fault *why) {
    void *base = NULL;
    TRY(region_map_bytes(fd, bytes, &base, why));
    *out = (batch_region){base, bytes};
    return COULOMB_OK;
}

void batch_region_unmap(batch_region *mapped) {
    if (mapped->base)
        munmap(mapped->base, mapped->bytes);
    *mapped = (batch_region){0};
}

void *batch_region_array(const batch_region *mapped, const message *request, array_name name) {
    return mapped->base + offset_of(request, name);
}

void batch_region_store(const batch_region *mapped, const message *request) {
    const array_shape shape = batch_shape(request);
    for (int i = 0; i < BATCH_INPUTS; i++) {
        const array_name name = batch_inputs[i];
        if (!has_input(request, i))
            continue;
        void *place = batch_region_array(mapped, request, name);
        if (request->array[name].data)
            memcpy(place, request->array[name].data, array_bytes(name, &shape));
        else
            memset(place, 0, array_bytes(name, &shape));
    }
}

coulomb_batch batch_in_region(const batch_region *mapped, const message *request) {
    coulomb_batch batch = batch_of(request);
    for (int i = 0; i < BATCH_INPUTS; i++)
        if (has_input(request, i))
            array_put_in(IN_BATCH, &batch, batch_inputs[i],
                         batch_region_array(mapped, request, batch_inputs[i]));
    for (int n = 0; n < BATCH_OUTPUTS; n++)
        if (request->outputs >> n & 1)
            array_put_in(IN_BATCH, &batch, batch_outputs[n],
                         batch_region_array(mapped, request, batch_outputs[n]));
    return batch;
}
