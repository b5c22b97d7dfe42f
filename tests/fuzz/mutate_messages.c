/* Changing bytes seldom makes a well-formed request with other options or arrays. So every other
 * mutation decodes the request, changes some of its members, and encodes it again. */
#include "protocol/model/schema.h"
#include "tests/fuzz/frame_marks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

enum { MOST_BYTES = 8192 };

static const field request_fields[] = {
    FIELD_OF(message, atoms, FIELD_UINT64),
    FIELD_OF(message, type_count, FIELD_UINT64),
    FIELD_OF(message, table_count, FIELD_UINT64),
    FIELD_OF(message, table_points, FIELD_UINT64),
    FIELD_OF(message, table_spacing, FIELD_CHOICE, .words = spacing_words),
    FIELD_OF(message, table_fit, FIELD_CHOICE, .words = fit_words),
    FIELD_OF(message, max_probes, FIELD_UINT64),
    FIELD_OF(message, group_count, FIELD_UINT64),
    FIELD_OF(message, further_outputs, FIELD_BITS, .words = further_output_words),
    FIELD_OF(message, probe_count, FIELD_UINT64),
    FIELD_OF(message, systems, FIELD_UINT64),
    FIELD_OF(message, earlier_alpha, FIELD_REAL),
    FIELD_OF(message, earlier_cutoff, FIELD_REAL),
    FIELD_OF(message, lambda, FIELD_REAL),
    FIELD_OF(message, tolerance, FIELD_REAL),
    FIELD_OF(message, boundary, FIELD_CHOICE, .words = boundary_words),
    FIELD_OF(message, array_type, FIELD_CHOICE, .words = array_type_words),
    {0},
};

static unsigned random_state;

static size_t below(size_t limit) {
    return (size_t)rand_r(&random_state) % limit;
}

#define ANY_OF(list) (list)[below(sizeof(list) / sizeof *(list))]

static int32_t any_word(const word *words) {
    size_t count = 1;
    while (words[count].name)
        count++;
    return words[below(count)].value;
}

static void change_member(const field *table, void *record) {
    static const double reals[] = {0, 0, 1e-12, 1e-7, 0.5, 1, 2, 1e60, -1, INFINITY, NAN};
    static const int32_t integers[] = {0, 0, 1, 3, 8, 12, 4096, INT32_MAX, -1};
    /* The large ones wrap round to small sizes when multiplied. */
    static const uint64_t counts[] = {0, 1, 2, 4, 1025, 1ULL << 32, (1ULL << 61) + 2, UINT64_MAX};
    size_t count = 1;
    while (table[count].name)
        count++;
    const field *which = &table[below(count)];
    void *member = (char *)record + which->offset;
    const int32_t whole = which->words ? any_word(which->words) : ANY_OF(integers);
    for (int i = 0; i < field_elements(which); i++)
        if (which->kind == FIELD_REAL)
            ((double *)member)[i] = ANY_OF(reals);
        else if (which->kind == FIELD_UINT64)
            ((uint64_t *)member)[i] = ANY_OF(counts);
        else if (which->kind == FIELD_INT || which->words)
            ((int32_t *)member)[i] = whole;
}

static void change_array(message *request) {
    static const char zeros[160]; /* enough for two atoms' quadrupoles */
    request->array[below(ARRAY_NAMES)] =
        below(2) ? (span){0} : span_of(zeros, 4 * below(sizeof zeros / 4));
}

static size_t mutate_request(uint8_t *data, size_t size, size_t room) {
    const frames parts = frames_from_marked(data, size);
    message request;
    fault why;
    /* Changes may add an array each, and a message has only so many frames. */
    const size_t changes = 1 + below(3);
    if (parts.count + changes > MAX_FRAMES || request_decode(&parts, &request, &why) != COULOMB_OK)
        return 0;
    for (size_t i = 0; i < changes; i++)
        if (below(2))
            change_member(option_fields, &request.options);
        else if (below(2))
            change_member(request_fields, &request);
        else
            change_array(&request);
    encoded_message encoded;
    uint8_t marked[MOST_BYTES];
    request_encode(&request, &encoded);
    size = frames_to_marked(&encoded.parts, marked, room < MOST_BYTES ? room : MOST_BYTES);
    memcpy(data, marked, size);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    random_state = seed;
    const size_t changed = below(2) ? mutate_request(data, size, room) : 0;
    return changed ? changed : LLVMFuzzerMutate(data, size, room);
}
