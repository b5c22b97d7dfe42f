/* Messages, from the bytes of a stream to the daemon's region. Each input is read as a stream, and
 * again as one message's marked frames. Whatever decodes must encode and decode to the same. */
#include "protocol/wire/batch.h"
#include "protocol/wire/framing.h"
#include "protocol/wire/region.h"
#include "protocol/wire/validate_message.h"
#include "tests/fuzz/faults.h"
#include "tests/fuzz/frame_marks.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ATOMS = 1000 };

typedef struct codec {
    coulomb_status (*decode)(const frames *, message *, fault *);
    bool (*encode)(const message *, encoded_message *);
} codec;

static bool is_same_span(span a, span b) {
    return a.size == b.size && !a.data == !b.data &&
           (!a.data || memcmp(a.data, b.data, a.size) == 0);
}

static void clear_after_end(char *text, size_t room) {
    const size_t length = strnlen(text, room);
    REQUIRE(length < room);
    memset(text + length, 0, room - length);
}

/* Leaves only what can be compared as bytes. */
static void flatten(message *any) {
    clear_after_end(any->error.text, sizeof any->error.text);
    clear_after_end(any->server.version, sizeof any->server.version);
    clear_after_end(any->server.device, sizeof any->server.device);
    memset(any->array, 0, sizeof any->array);
    /* A request leaves out a zero of either sign. */
    const double minus_zero = -0.0;
    for (char *word = (char *)any; word < (char *)(any + 1); word += sizeof minus_zero)
        if (is_same_span((span){word, sizeof minus_zero}, (span){&minus_zero, sizeof minus_zero}))
            memset(word, 0, sizeof minus_zero);
}

static bool decodes(codec way, const frames *parts, message *out) {
    if (!PASSES(way.decode(parts, out, &why)))
        return false;
    encoded_message encoded;
    message first, second;
    REQUIRE(way.encode(out, &encoded));
    REQUIRE(PASSES(way.decode(&encoded.parts, &second, &why)));
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        REQUIRE(is_same_span(out->array[name], second.array[name]));
    flatten(memcpy(&first, out, sizeof first));
    flatten(&second);
    REQUIRE(is_same_span((span){&first, sizeof first}, (span){&second, sizeof second}));
    return true;
}

static void store(array_shape shape, const step_inputs *inputs) {
    region memory;
    REQUIRE(PASSES(region_map(-1, shape, &memory, &why)));
    region_store_inputs(&memory, inputs);
    region_unmap(&memory);
}

static void require_length(const message *request, array_name name, size_t size) {
    REQUIRE(!request->array[name].data || request->array[name].size == size);
}

/* The engine takes these lengths on trust. */
static void require_parameter_lengths(const message *request, size_t atoms, size_t pairs,
                                      size_t types) {
    require_length(request, ARRAY_COULOMB_SCALES, 8 * pairs);
    require_length(request, ARRAY_VDW_SCALES, 8 * pairs);
    require_length(request, ARRAY_VDW_PARAMETERS, 16 * pairs);
    require_length(request, ARRAY_SIGMAS, 8 * atoms);
    require_length(request, ARRAY_EPSILONS, 8 * atoms);
    require_length(request, ARRAY_TYPES, 4 * atoms);
    require_length(request, ARRAY_TYPE_TABLE, 16 * types * types);
}

static void require_table_lengths(const message *request, size_t types, size_t tables,
                                  size_t points) {
    REQUIRE(tables <= MAX_TABLE_POINTS && points <= MAX_TABLE_POINTS &&
            tables * points <= MAX_TABLE_POINTS && (!tables || points >= 2));
    require_length(request, ARRAY_TABLE_INDICES, 4 * types * types);
    require_length(request, ARRAY_TABLE_RANGES, 16 * tables);
    require_length(request, ARRAY_TABLE_VALUES, 16 * tables * points);
    require_length(request, ARRAY_TYPE_DISPERSIONS, 8 * types);
}

static void require_multipole_lengths(const message *request, size_t atoms, size_t groups,
                                      int32_t array_type) {
    const size_t column = atoms * (array_type == COULOMB_FLOAT32 ? 4 : 8);
    require_length(request, ARRAY_WIDTHS, column);
    require_length(request, ARRAY_DIPOLES, 3 * column);
    require_length(request, ARRAY_QUADRUPOLES, 9 * column);
    require_length(request, ARRAY_ELECTRONEGATIVITIES, column);
    require_length(request, ARRAY_HARDNESSES, column);
    require_length(request, ARRAY_POLARIZABILITIES, column);
    require_length(request, ARRAY_GROUPS, 4 * atoms);
    require_length(request, ARRAY_GROUP_CHARGES, 8 * groups);
    require_length(request, ARRAY_GROUP_POTENTIALS, 8 * groups);
    require_length(request, ARRAY_TOTAL_CHARGE, 8);
    require_length(request, ARRAY_EXTERNAL_FIELD, 24);
}

static void take_create(const message *request) {
    if (!PASSES(validate_create(request, MOST_ATOMS, &why)))
        return;
    const step_inputs inputs = message_inputs(request);
    store(message_shape(request), &inputs);

    const size_t atoms = request->atoms, types = request->type_count;
    const size_t pairs = request->array[ARRAY_PAIRS].size / 8;
    REQUIRE(atoms <= MOST_ATOMS && types <= MAX_TYPES);
    REQUIRE(!atoms || (inputs.arrays.of[ARRAY_POSITIONS] && inputs.arrays.of[ARRAY_CHARGES]));
    REQUIRE(request->group_count <= atoms);
    require_multipole_lengths(request, atoms, request->group_count, request->array_type);
    require_length(request, ARRAY_PAIRS, 8 * pairs);
    require_parameter_lengths(request, atoms, pairs, types);
    require_table_lengths(request, types, request->table_count, request->table_points);
}

static void take_parameters(const message *request) {
    const array_shape shape = {.atoms = 2, .pairs = 1, .types = 1, .tables = 1, .table_points = 2};
    if (!PASSES(validate_array_sizes(request, &shape, &why)))
        return;
    require_parameter_lengths(request, shape.atoms, shape.pairs, shape.types);
    require_table_lengths(request, shape.types, shape.tables, shape.table_points);
}

static void take_step(const message *request, array_shape shape) {
    const step_inputs inputs = message_inputs(request);
    const array_shape brought = shape_of_step(&shape, inputs.atoms, inputs.probe_count);
    if (!PASSES(validate_step(&inputs, &shape, &why)) ||
        !PASSES(validate_array_sizes(request, &brought, &why)))
        return;
    require_multipole_lengths(request, brought.atoms, shape.groups, shape.array_type);
    store(shape, &inputs);
}

static void take_batch(const message *request) {
    if (!PASSES(batch_check_header(request, MOST_ATOMS, &why)))
        return;
    const size_t bytes = batch_region_bytes(request);
    REQUIRE(bytes <= batch_region_most_bytes() && bytes <= batch_region_roomy_bytes(bytes));
    if (!PASSES(batch_check_inputs(request, &why)))
        return;
    const batch_region memory = {malloc(bytes + 1), bytes};
    REQUIRE(memory.base);
    batch_region_store(&memory, request);
    const span counts = request->array[ARRAY_ATOM_COUNTS];
    for (size_t system = 0; system < counts.size / sizeof(int32_t); system++) {
        const int32_t *stored = batch_region_array(&memory, request, ARRAY_ATOM_COUNTS);
        if (!PASSES(batch_check_atom_count(stored[system], &why)))
            REQUIRE(batch_blame_system((int)system, &why) != COULOMB_OK);
    }
    free(memory.base);
}

static void take_request(const message *request) {
    if (request->type == MESSAGE_CREATE)
        take_create(request);
    if (request->type == MESSAGE_PARAMETERS)
        take_parameters(request);
    if (request->type == MESSAGE_BATCH)
        take_batch(request);
    if (request->type == MESSAGE_STEP) {
        take_step(request,
                  (array_shape){.atoms = 2, .probes = 2, .optional = ARRAY_BIT(ARRAY_CHARGES_B)});
        take_step(request, (array_shape){.atoms = 4, .array_type = COULOMB_FLOAT32});
        take_step(request, (array_shape){.atoms = 3, .optional = ~0ULL});
        take_step(request, (array_shape){.atoms = 2, .optional = MULTIPOLE_ARRAYS, .groups = 2});
    }
}

/* Each frame gets a block of its own, so that a read past its end is noticed. */
static void take_message(const frames *joined) {
    frames parts = {.count = joined->count};
    for (size_t i = 0; i < parts.count; i++) {
        const span frame = joined->frame[i];
        char *block = malloc(frame.size + 1);
        REQUIRE(block);
        parts.frame[i] = (span){memcpy(block + 1, frame.data, frame.size), frame.size};
    }
    message decoded;
    if (decodes((codec){request_decode, request_encode}, &parts, &decoded))
        take_request(&decoded);
    decodes((codec){reply_decode, reply_encode}, &parts, &decoded);
    for (size_t i = 0; i < parts.count; i++)
        free((char *)parts.frame[i].data - 1);
}

static void require_framed_as(const frames *parts, const uint8_t *start, const uint8_t *end) {
    frame_prefix prefix;
    const size_t prefix_size = frame_prefix_of(parts, &prefix);
    REQUIRE(prefix_size + frames_bytes(parts) == (size_t)(end - start));
    REQUIRE(memcmp(&prefix, start, prefix_size) == 0);
    start += prefix_size;
    for (size_t i = 0; i < parts->count; start += parts->frame[i++].size)
        REQUIRE(memcmp(parts->frame[i].data, start, parts->frame[i].size) == 0);
}

static void read_as_stream(const uint8_t *next, const uint8_t *end) {
    const size_t most_at_once = 1 + (size_t)(end - next) % 61;
    const uint64_t most_bytes = (end - next) % 2 ? MAX_HEADER_BYTES : 0;
    frame_reader reader = {0};
    for (const uint8_t *start = next; next < end;) {
        reader.most_bytes = most_bytes;
        size_t bytes = 0;
        void *space = frame_reader_space(&reader, &bytes);
        REQUIRE(bytes > 0);
        bytes = bytes < most_at_once ? bytes : most_at_once;
        bytes = bytes < (size_t)(end - next) ? bytes : (size_t)(end - next);
        memcpy(space, next, bytes);
        next += bytes;
        frames parts;
        bool is_complete = false;
        if (!PASSES(frame_reader_advance(&reader, bytes, &parts, &is_complete, &why)))
            break;
        if (!is_complete)
            continue;
        REQUIRE(!most_bytes || frames_bytes(&parts) <= most_bytes);
        require_framed_as(&parts, start, next);
        take_message(&parts);
        frame_reader_reset(&reader);
        start = next;
    }
    frame_reader_reset(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_as_stream(data, data + size);
    const frames marked = frames_from_marked(data, size);
    take_message(&marked);
    return 0;
}
