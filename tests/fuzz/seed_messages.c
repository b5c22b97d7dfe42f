/* Writes a valid message of each kind into the working directory, as a stream and as marked frames.
 */
#include "protocol/wire/batch.h"
#include "protocol/wire/framing.h"
#include "protocol/wire/region.h"
#include "protocol/wire/validate_message.h"
#include "tests/fuzz/frame_marks.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static const char zeros[256];

#define ARRAY(name, bytes) .array[ARRAY_##name] = {zeros, bytes}
#define TWO_ATOMS                                                                                  \
    .type = MESSAGE_CREATE, .atoms = 2, .coulomb_constant = 1, ARRAY(POSITIONS, 48),               \
    ARRAY(CHARGES, 16)

static const message requests[] = {
    {.type = MESSAGE_HELLO, .id = 1, .protocol = PROTOCOL_VERSION, .region = REGION_VERSION},
    {TWO_ATOMS, ARRAY(CELL, 72), ARRAY(CHARGES_B, 16), .max_probes = 2, .shared = true,
     .options = {.tolerance = 1e-5,
                 .method = COULOMB_METHOD_P3M,
                 .grid = {8, 8, 8},
                 .order = 4,
                 .differentiation = COULOMB_DIFFERENTIATION_IK,
                 .precision = COULOMB_PRECISION_MIXED}},
    {TWO_ATOMS, ARRAY(CELL, 72), ARRAY(SIGMAS, 16), ARRAY(EPSILONS, 16), ARRAY(PAIRS, 8),
     ARRAY(COULOMB_SCALES, 8), ARRAY(VDW_SCALES, 8), ARRAY(VDW_PARAMETERS, 16),
     .options = {.vdw = COULOMB_VDW_FORCE_SWITCH,
                 .vdw_cutoff = 2,
                 .vdw_switch = 1,
                 .tail_correction = COULOMB_ON,
                 .combination = COULOMB_COMBINATION_GEOMETRIC}},
    {TWO_ATOMS, ARRAY(CELL, 72), ARRAY(TYPES, 8), ARRAY(TYPE_TABLE, 16), .type_count = 1,
     .boundary = COULOMB_BOUNDARY_SLAB_C,
     .options = {.vdw = COULOMB_VDW_CUTOFF,
                 .vdw_cutoff = 2,
                 .alpha = 1,
                 .terms = COULOMB_TERM_MESH | COULOMB_TERM_VDW}},
    {TWO_ATOMS, ARRAY(CELL, 72), ARRAY(TYPES, 8), ARRAY(TABLE_INDICES, 16), ARRAY(TABLE_RANGES, 32),
     ARRAY(TABLE_VALUES, 96), ARRAY(TYPE_DISPERSIONS, 16), .type_count = 2, .table_count = 2,
     .table_points = 3, .table_spacing = COULOMB_SPACING_GEOMETRIC,
     .options = {.vdw = COULOMB_VDW_TABULATED}},
    {TWO_ATOMS, .boundary = COULOMB_BOUNDARY_OPEN,
     .options = {.method = COULOMB_METHOD_REACTION_FIELD, .cutoff = 2, .rf_epsilon = 78}},
    {TWO_ATOMS, ARRAY(CELL, 72), ARRAY(WIDTHS, 16), ARRAY(DIPOLES, 48), ARRAY(QUADRUPOLES, 144),
     ARRAY(POLARIZABILITIES, 16), .boundary = COULOMB_BOUNDARY_WIRE_C,
     .further_outputs = COULOMB_OUTPUT_FIELD_GRADIENTS | COULOMB_OUTPUT_WIDTH_DERIVATIVES},
    {TWO_ATOMS, ARRAY(CELL, 72), ARRAY(ELECTRONEGATIVITIES, 16), ARRAY(HARDNESSES, 16),
     ARRAY(GROUPS, 8), ARRAY(GROUP_CHARGES, 16), ARRAY(GROUP_POTENTIALS, 16),
     ARRAY(TOTAL_CHARGE, 8), ARRAY(EXTERNAL_FIELD, 24), .group_count = 2,
     .options.max_iterations = 50},
    {.type = MESSAGE_STEP,
     ARRAY(DIPOLES, 48),
     ARRAY(GROUPS, 8),
     ARRAY(GROUP_CHARGES, 16),
     .further_outputs = COULOMB_OUTPUT_FIELDS},
    {.type = MESSAGE_STEP, ARRAY(CELL, 72), ARRAY(POSITIONS, 48), ARRAY(CHARGES, 16), .system = 1},
    {.type = MESSAGE_STEP,
     ARRAY(CHARGES_B, 16),
     ARRAY(PROBE_POSITIONS, 24),
     .probe_count = 1,
     .lambda = 0.5,
     .potentials = true,
     .flags = COULOMB_STEP_ENERGY},
    {.type = MESSAGE_BATCH,
     ARRAY(ATOM_COUNTS, 4),
     ARRAY(BOUNDARIES, 4),
     ARRAY(CELLS, 72),
     ARRAY(POSITIONS, 24),
     ARRAY(CHARGES, 8),
     .systems = 1,
     .atoms = 2,
     .coulomb_constant = 1,
     .array_type = COULOMB_FLOAT32,
     .tolerance = 1e-3,
     .outputs = 9},
    {.type = MESSAGE_BATCH,
     ARRAY(ATOM_COUNTS, 4),
     ARRAY(CELLS, 72),
     ARRAY(POSITIONS, 48),
     ARRAY(CHARGES, 16),
     ARRAY(PAIRS, 8),
     ARRAY(CELL_DIRECTIONS, 144),
     .systems = 1,
     .atoms = 2,
     .pair_count = 1,
     .direction_count = 2,
     .coulomb_constant = 1,
     .flags = COULOMB_BATCH_GRADIENTS,
     .inputs = 1 << 8 | 1 << 15,
     .outputs = 127},
    {TWO_ATOMS, ARRAY(CELL, 72), .members = 2, .max_patch_atoms = 1, .member_timeout = 5},
    {.type = MESSAGE_JOIN, .system = 1, .member = 1},
    {.type = MESSAGE_STEP, ARRAY(POSITIONS, 24), ARRAY(INDICES, 4), .atoms = 1, .sequence = 1},
    {.type = MESSAGE_PARAMETERS, ARRAY(EPSILONS, 16), ARRAY(VDW_PARAMETERS, 16), .system = 1},
    {.type = MESSAGE_PARAMETERS, ARRAY(TABLE_RANGES, 16), ARRAY(TABLE_VALUES, 32), .system = 1},
    {.type = MESSAGE_RESERVE, .bytes = 4096},
    {.type = MESSAGE_DESTROY, .system = 1},
    {.type = MESSAGE_STATUS},
};

static const message replies[] = {
    {.type = MESSAGE_HELLO, .server = {.version = "1.0", .device = "CPU"}},
    {.type = MESSAGE_CREATE, .system = 1},
    {.type = MESSAGE_STEP, ARRAY(FORCES, 48), .result.notes = COULOMB_NOTE_CHECKED},
    {.type = MESSAGE_STEP, ARRAY(FORCES, 48), ARRAY(SOLVED_CHARGES, 16), .result.iterations = 9},
    {.type = MESSAGE_STATUS, ARRAY(REPORT, 2)},
    {.type = MESSAGE_ERROR, .error = {COULOMB_E_LIMIT, "too much"}},
};

static void write_seed(span first, const frames *pieces) {
    static int written;
    char name[32];
    snprintf(name, sizeof name, "seed-%d", written++);
    FILE *file = fopen(name, "wb");
    REQUIRE(file);
    fwrite(first.data, 1, first.size, file);
    for (size_t i = 0; i < pieces->count; i++)
        fwrite(pieces->frame[i].data, 1, pieces->frame[i].size, file);
    REQUIRE(fclose(file) == 0);
}

static void write_both_ways(const frames *parts) {
    frame_prefix prefix;
    uint8_t marked[MAX_HEADER_BYTES];
    write_seed((span){&prefix, frame_prefix_of(parts, &prefix)}, parts);
    write_seed((span){marked, frames_to_marked(parts, marked, sizeof marked)}, &(frames){0});
}

int main(void) {
    encoded_message encoded;
    fault why;
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        const message *request = &requests[i];
        REQUIRE(request->type != MESSAGE_CREATE || validate_create(request, 2, &why) == COULOMB_OK);
        request_encode(request, &encoded);
        write_both_ways(&encoded.parts);
    }
    for (size_t i = 0; i < sizeof replies / sizeof *replies; i++) {
        reply_encode(&replies[i], &encoded);
        write_both_ways(&encoded.parts);
    }
    write_both_ways(&(frames){0});
    return 0;
}
