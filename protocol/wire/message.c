#include "protocol/wire/message.h"

#include "protocol/model/schema.h"
#include "protocol/wire/batch.h"
#include "protocol/wire/msgpack_guard.h"
#include "protocol/wire/record_codec.h"

#include <inttypes.h>
#include <string.h>

static const word type_words[] = {
    {"hello", MESSAGE_HELLO},   {"create", MESSAGE_CREATE},
    {"step", MESSAGE_STEP},     {"destroy", MESSAGE_DESTROY},
    {"status", MESSAGE_STATUS}, {"reserve", MESSAGE_RESERVE},
    {"batch", MESSAGE_BATCH},   {"join", MESSAGE_JOIN},
    {"error", MESSAGE_ERROR},   {0},
};

static const word array_words[] = {
    {"cell", ARRAY_CELL},
    {"positions", ARRAY_POSITIONS},
    {"charges", ARRAY_CHARGES},
    {"charges_b", ARRAY_CHARGES_B},
    {"pairs", ARRAY_PAIRS},
    {"coulomb_scales", ARRAY_COULOMB_SCALES},
    {"sigmas", ARRAY_SIGMAS},
    {"epsilons", ARRAY_EPSILONS},
    {"types", ARRAY_TYPES},
    {"type_table", ARRAY_TYPE_TABLE},
    {"vdw_scales", ARRAY_VDW_SCALES},
    {"vdw_parameters", ARRAY_VDW_PARAMETERS},
    {"forces", ARRAY_FORCES},
    {"potentials", ARRAY_POTENTIALS},
    {"probe_positions", ARRAY_PROBE_POSITIONS},
    {"probe_fields", ARRAY_PROBE_FIELDS},
    {"probe_potentials", ARRAY_PROBE_POTENTIALS},
    {"report", ARRAY_REPORT},
    {"atom_counts", ARRAY_ATOM_COUNTS},
    {"boundaries", ARRAY_BOUNDARIES},
    {"cells", ARRAY_CELLS},
    {"energies", ARRAY_ENERGIES},
    {"virials", ARRAY_VIRIALS},
    {"indices", ARRAY_INDICES},
    {0},
};

static const word output_words[] = {
    {"forces", BATCH_FORCES},
    {"potentials", BATCH_POTENTIALS},
    {"energies", BATCH_ENERGIES},
    {"virials", BATCH_VIRIALS},
    {0},
};

/* The id comes first, so that an error about the type can still be addressed. */
static const field envelope_fields[] = {
    FIELD_OF(message, id, FIELD_UINT64),
    FIELD_OF(message, type, FIELD_CHOICE, .words = type_words),
    {0},
};

static const field array_field = {.name = "array", .kind = FIELD_CHOICE, .words = array_words};
static const char array_list_key[] = "arrays";

static const field no_fields[] = {{0}};

static const field hello_request[] = {
    FIELD_OF(message, protocol, FIELD_INT),
    FIELD_OF(message, region, FIELD_INT),
    {0},
};

static const field hello_reply[] = {
    FIELD_OF(message, protocol, FIELD_INT),
    FIELD_OF(message, region, FIELD_INT),
    FIELD_OF(message, server, FIELD_RECORD, .members = server_info_fields),
    FIELD_OF(message, load, FIELD_REAL),
    {0},
};

static const field create_request[] = {
    FIELD_OF(message, atoms, FIELD_UINT64),
    FIELD_OF(message, type_count, FIELD_UINT64),
    FIELD_OF(message, max_probes, FIELD_UINT64),
    FIELD_OF(message, boundary, FIELD_CHOICE, .words = boundary_words),
    FIELD_OF(message, array_type, FIELD_CHOICE, .words = array_type_words),
    FIELD_OF(message, coulomb_constant, FIELD_REAL),
    FIELD_OF(message, shared, FIELD_BOOL),
    FIELD_OF(message, options, FIELD_RECORD, .members = option_fields),
    FIELD_OF(message, earlier_alpha, FIELD_REAL),
    FIELD_OF(message, earlier_cutoff, FIELD_REAL),
    FIELD_OF(message, members, FIELD_UINT64),
    FIELD_OF(message, max_patch_atoms, FIELD_UINT64),
    FIELD_OF(message, member_timeout, FIELD_REAL),
    FIELD_OF(message, earlier_token, FIELD_UINT64),
    {0},
};

static const field create_reply[] = {
    FIELD_OF(message, system, FIELD_UINT64),
    FIELD_OF(message, plan, FIELD_RECORD, .members = plan_fields),
    {0},
};

static const field join_request[] = {
    FIELD_OF(message, system, FIELD_UINT64),
    FIELD_OF(message, member, FIELD_UINT64),
    FIELD_OF(message, shared, FIELD_BOOL),
    {0},
};

static const field join_reply[] = {
    FIELD_OF(message, system, FIELD_UINT64),
    FIELD_OF(message, atoms, FIELD_UINT64),
    FIELD_OF(message, array_type, FIELD_CHOICE, .words = array_type_words),
    FIELD_OF(message, charge_states, FIELD_INT),
    FIELD_OF(message, members, FIELD_UINT64),
    FIELD_OF(message, max_patch_atoms, FIELD_UINT64),
    FIELD_OF(message, plan, FIELD_RECORD, .members = plan_fields),
    {0},
};

static const field step_request[] = {
    FIELD_OF(message, system, FIELD_UINT64),
    FIELD_OF(message, atoms, FIELD_UINT64),
    FIELD_OF(message, sequence, FIELD_UINT64),
    FIELD_OF(message, flags, FIELD_BITS, .words = step_flag_words),
    FIELD_OF(message, potentials, FIELD_BOOL),
    FIELD_OF(message, lambda, FIELD_REAL),
    FIELD_OF(message, probe_count, FIELD_UINT64),
    {0},
};

static const field step_reply[] = {
    FIELD_OF(message, result, FIELD_RECORD, .members = result_fields),
    FIELD_OF(message, plan, FIELD_RECORD, .members = plan_fields),
    {0},
};

static const field destroy_request[] = {FIELD_OF(message, system, FIELD_UINT64), {0}};

static const field status_request[] = {FIELD_OF(message, timings, FIELD_BOOL), {0}};

static const field reserve_fields[] = {FIELD_OF(message, bytes, FIELD_UINT64), {0}};

static const field batch_fields[] = {
    FIELD_OF(message, systems, FIELD_UINT64),
    FIELD_OF(message, atoms, FIELD_UINT64),
    FIELD_OF(message, array_type, FIELD_CHOICE, .words = array_type_words),
    FIELD_OF(message, coulomb_constant, FIELD_REAL),
    FIELD_OF(message, tolerance, FIELD_REAL),
    FIELD_OF(message, outputs, FIELD_BITS, .words = output_words),
    FIELD_OF(message, shared, FIELD_BOOL),
    {0},
};

static const field error_reply[] = {
    {"status", offsetof(message, error.status), .kind = FIELD_CHOICE, .words = status_words},
    {"message", offsetof(message, error.text), .kind = FIELD_TEXT, .count = FAULT_TEXT_BYTES},
    {0},
};

enum {
    STEP_INPUTS = 1 << ARRAY_CELL | 1 << ARRAY_POSITIONS | 1 << ARRAY_CHARGES |
                  1 << ARRAY_CHARGES_B | 1 << ARRAY_PROBE_POSITIONS | 1 << ARRAY_INDICES,
    CREATE_INPUTS = (1 << ARRAY_FORCES) - 1,
    BATCH_ARRAYS = 1 << ARRAY_ATOM_COUNTS | 1 << ARRAY_BOUNDARIES | 1 << ARRAY_CELLS |
                   1 << ARRAY_POSITIONS | 1 << ARRAY_CHARGES,
};

_Static_assert(ARRAY_NAMES < 32, "a set of arrays is the bits of an int");
_Static_assert(1 + ARRAY_FORCES <= MAX_FRAMES, "a create may have all arrays before the forces");

static const struct {
    const field *fields[2]; /* by direction */
    unsigned request_arrays;
} layouts[] = {
    [MESSAGE_HELLO] = {{hello_request, hello_reply}, 0},
    [MESSAGE_CREATE] = {{create_request, create_reply}, CREATE_INPUTS},
    [MESSAGE_STEP] = {{step_request, step_reply}, STEP_INPUTS},
    [MESSAGE_DESTROY] = {{destroy_request, no_fields}, 0},
    [MESSAGE_STATUS] = {{status_request, no_fields}, 0},
    [MESSAGE_RESERVE] = {{reserve_fields, reserve_fields}, 0},
    [MESSAGE_BATCH] = {{batch_fields, no_fields}, BATCH_ARRAYS},
    [MESSAGE_JOIN] = {{join_request, join_reply}, 0},
    [MESSAGE_ERROR] = {{no_fields, error_reply}, 0},
};

coulomb_status frames_check_size(uint64_t bytes, uint64_t most_bytes, fault *why) {
    return bytes <= most_bytes ? COULOMB_OK
                               : FAIL(why, COULOMB_E_LIMIT,
                                      "a message of %" PRIu64 " bytes is past the limit of %" PRIu64
                                      " (max-message-bytes)",
                                      bytes, most_bytes);
}

const char *array_name_text(array_name name) {
    return word_name(array_words, (int32_t)name);
}

region_shape message_shape(const message *request) {
    return (region_shape){request->atoms, request->max_probes, request->array_type,
                          request->array[ARRAY_CHARGES_B].data != NULL, false};
}

region_shape message_patch_shape(const message *any) {
    const bool is_bounded = any->max_patch_atoms && any->max_patch_atoms < any->atoms;
    return (region_shape){.atoms = is_bounded ? any->max_patch_atoms : any->atoms,
                          .array_type = any->array_type,
                          .has_state_b = any->array[ARRAY_CHARGES_B].data || any->charge_states > 1,
                          .is_patch = true};
}

region_inputs message_inputs(const message *request) {
    const span *array = request->array;
    return (region_inputs){.cell = array[ARRAY_CELL].data,
                           .positions = array[ARRAY_POSITIONS].data,
                           .charges = array[ARRAY_CHARGES].data,
                           .charges_b = array[ARRAY_CHARGES_B].data,
                           .probe_positions = array[ARRAY_PROBE_POSITIONS].data,
                           .indices = array[ARRAY_INDICES].data,
                           .atoms = request->atoms,
                           .probe_count = request->probe_count,
                           .sequence = request->sequence,
                           .lambda = request->lambda,
                           .wants_potentials = request->potentials};
}

static int append_to_header(void *target, const char *bytes, size_t size) {
    encoded_message *out = target;
    out->is_cut_short |= size > sizeof out->header - out->header_size;
    if (out->is_cut_short)
        return -1;
    memcpy(out->header + out->header_size, bytes, size);
    out->header_size += size;
    return 0;
}

static bool encode(const message *source, direction way, encoded_message *out) {
    out->header_size = 0;
    out->is_cut_short = false;
    out->parts.count = 1;
    out->parts.frame[0] = (span){out->header, 0};
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        if (!source->array[name].data)
            continue;
        if (out->parts.count == MAX_FRAMES)
            return false;
        out->parts.frame[out->parts.count++] = source->array[name];
    }

    const field *body = layouts[source->type].fields[way];
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, append_to_header);
    msgpack_pack_map(&packer, record_entry_count(envelope_fields, source, way) +
                                  record_entry_count(body, source, way) + 1);
    record_pack_entries(&packer, envelope_fields, source, way);
    record_pack_entries(&packer, body, source, way);
    pack_text(&packer, array_list_key);
    msgpack_pack_array(&packer, out->parts.count - 1);
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        if (source->array[name].data)
            pack_text(&packer, array_name_text(name));
    out->parts.frame[0].size = out->header_size;
    return !out->is_cut_short;
}

bool request_encode(const message *request, encoded_message *out) {
    return encode(request, DIRECTION_REQUEST, out);
}

bool reply_encode(const message *reply, encoded_message *out) {
    return encode(reply, DIRECTION_REPLY, out);
}

static bool has_key(const msgpack_object_kv *entry, const char *key) {
    return entry->key.type == MSGPACK_OBJECT_STR && entry->key.via.str.size == strlen(key) &&
           memcmp(entry->key.via.str.ptr, key, strlen(key)) == 0;
}

static coulomb_status attach_arrays(const msgpack_object *names, const frames *parts, direction way,
                                    message *out, fault *why) {
    if (names && names->type != MSGPACK_OBJECT_ARRAY)
        return FAIL(why, COULOMB_E_PROTOCOL, "the value of 'arrays' must be a list of strings");
    const size_t count = names ? names->via.array.size : 0;
    if (count != parts->count - 1)
        return FAIL(why, COULOMB_E_PROTOCOL, "the header names %zu arrays, but %zu follow it",
                    count, parts->count - 1);
    for (size_t i = 0; i < count; i++) {
        int32_t name = 0;
        fault unknown;
        if (field_read(&array_field, &names->via.array.ptr[i], &name, DIRECTION_REQUEST,
                       &unknown)) {
            if (way == DIRECTION_REPLY)
                continue;
            *why = unknown;
            return unknown.status;
        }
        if (out->array[name].data)
            return FAIL(why, COULOMB_E_PROTOCOL, "the array '%s' is sent twice",
                        array_name_text(name));
        if (way == DIRECTION_REQUEST && !(layouts[out->type].request_arrays >> name & 1))
            return FAIL(why, COULOMB_E_UNSUPPORTED, "a %s request takes no array '%s'",
                        word_name(type_words, out->type), array_name_text(name));
        out->array[name] = span_of(parts->frame[i + 1].data, parts->frame[i + 1].size);
    }
    return COULOMB_OK;
}

static coulomb_status read_header(const msgpack_object *header, const frames *parts, direction way,
                                  message *out, fault *why) {
    if (header->type != MSGPACK_OBJECT_MAP)
        return FAIL(why, COULOMB_E_PROTOCOL, "the header is not a map");
    const msgpack_object_kv *entries = header->via.map.ptr;
    const uint32_t count = header->via.map.size;
    for (const field *each = envelope_fields; each->name; each++)
        for (uint32_t i = 0; i < count; i++)
            if (has_key(&entries[i], each->name))
                TRY(field_read(each, &entries[i].val, out, way, why));
    if (!out->type)
        return FAIL(why, COULOMB_E_PROTOCOL, "the header has no type");

    /* A later client does not know yet whom it greets. */
    const direction strictness = out->type == MESSAGE_HELLO ? DIRECTION_REPLY : way;
    const msgpack_object *array_names = NULL;
    for (uint32_t i = 0; i < count; i++)
        if (has_key(&entries[i], array_list_key))
            array_names = &entries[i].val;
        else if (!has_key(&entries[i], "id") && !has_key(&entries[i], "type"))
            TRY(record_read_entry(layouts[out->type].fields[way], &entries[i], out, strictness,
                                  why));
    return attach_arrays(array_names, parts, way, out, why);
}

static coulomb_status decode(const frames *parts, direction way, message *out, fault *why) {
    *out = (message){0};
    if (parts->count == 0 || parts->count > MAX_FRAMES)
        return FAIL(why, COULOMB_E_PROTOCOL, "a message has 1 to %d frames", MAX_FRAMES);
    const span header = parts->frame[0];
    if (header.size > MAX_HEADER_BYTES)
        return FAIL(why, COULOMB_E_LIMIT, "the header has %zu bytes; the limit is %d", header.size,
                    MAX_HEADER_BYTES);
    if (!msgpack_is_one_value(header.data, header.size))
        return FAIL(why, COULOMB_E_PROTOCOL, "the header is truncated or malformed msgpack");

    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    size_t offset = 0;
    const coulomb_status status =
        msgpack_unpack_next(&unpacked, header.data, header.size, &offset) == MSGPACK_UNPACK_SUCCESS
            ? read_header(&unpacked.data, parts, way, out, why)
            : FAIL(why, COULOMB_E_PROTOCOL, "the header is malformed or nested too deeply");
    msgpack_unpacked_destroy(&unpacked);
    return status;
}

coulomb_status request_decode(const frames *parts, message *out, fault *why) {
    return decode(parts, DIRECTION_REQUEST, out, why);
}

coulomb_status reply_decode(const frames *parts, message *out, fault *why) {
    TRY(decode(parts, DIRECTION_REPLY, out, why));
    if (out->type == MESSAGE_ERROR && out->error.status == COULOMB_OK)
        out->error.status = COULOMB_E_PROTOCOL; /* a status newer than this library */
    return COULOMB_OK;
}
