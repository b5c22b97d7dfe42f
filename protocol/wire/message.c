#include "protocol/wire/message.h"

#include "protocol/model/schema.h"
#include "protocol/wire/msgpack_guard.h"
#include "protocol/wire/record_codec.h"

#include <inttypes.h>
#include <string.h>

static const word type_words[] = {
    {"hello", MESSAGE_HELLO},           {"create", MESSAGE_CREATE}, {"step", MESSAGE_STEP},
    {"destroy", MESSAGE_DESTROY},       {"status", MESSAGE_STATUS}, {"reserve", MESSAGE_RESERVE},
    {"batch", MESSAGE_BATCH},           {"join", MESSAGE_JOIN},     {"share", MESSAGE_SHARE},
    {"parameters", MESSAGE_PARAMETERS}, {"error", MESSAGE_ERROR},   {0},
};

/* These two follow batch_outputs and batch_inputs. */
static const word output_words[] = {
    {"forces", 1 << 0},
    {"potentials", 1 << 1},
    {"energies", 1 << 2},
    {"virials", 1 << 3},
    {"fields", 1 << 4},
    {"field_gradients", 1 << 5},
    {"width_derivatives", 1 << 6},
    {0},
};

static const word input_words[] = {
    {"widths", 1 << 5},
    {"dipoles", 1 << 6},
    {"quadrupoles", 1 << 7},
    {"pairs", 1 << 8},
    {"coulomb_scales", 1 << 9},
    {"position_directions", 1 << 10},
    {"charge_directions", 1 << 11},
    {"width_directions", 1 << 12},
    {"dipole_directions", 1 << 13},
    {"quadrupole_directions", 1 << 14},
    {"cell_directions", 1 << 15},
    {0},
};

/* These follow further_input_bits. */
#define FURTHER_INPUT(name) (1 << ((name)-ARRAY_WIDTHS))
static const word further_input_words[] = {
    {"widths", FURTHER_INPUT(ARRAY_WIDTHS)},
    {"dipoles", FURTHER_INPUT(ARRAY_DIPOLES)},
    {"quadrupoles", FURTHER_INPUT(ARRAY_QUADRUPOLES)},
    {"electronegativities", FURTHER_INPUT(ARRAY_ELECTRONEGATIVITIES)},
    {"hardnesses", FURTHER_INPUT(ARRAY_HARDNESSES)},
    {"groups", FURTHER_INPUT(ARRAY_GROUPS)},
    {"group_charges", FURTHER_INPUT(ARRAY_GROUP_CHARGES)},
    {"group_potentials", FURTHER_INPUT(ARRAY_GROUP_POTENTIALS)},
    {"total_charge", FURTHER_INPUT(ARRAY_TOTAL_CHARGE)},
    {"polarizabilities", FURTHER_INPUT(ARRAY_POLARIZABILITIES)},
    {"external_field", FURTHER_INPUT(ARRAY_EXTERNAL_FIELD)},
    {0},
};

static const word batch_flag_words[] = {
    {"one_type", COULOMB_BATCH_ONE_TYPE},
    {"gradients", COULOMB_BATCH_GRADIENTS},
    {0},
};

/* The id comes first, so that an error about the type can still be addressed. */
static const field envelope_fields[] = {
    FIELD_OF(message, id, FIELD_UINT64),
    FIELD_OF(message, type, FIELD_CHOICE, .words = type_words),
    {0},
};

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
    FIELD_OF(message, table_count, FIELD_UINT64),
    FIELD_OF(message, table_points, FIELD_UINT64),
    FIELD_OF(message, table_spacing, FIELD_CHOICE, .words = spacing_words),
    FIELD_OF(message, table_fit, FIELD_CHOICE, .words = fit_words),
    FIELD_OF(message, max_probes, FIELD_UINT64),
    FIELD_OF(message, group_count, FIELD_UINT64),
    {"outputs", offsetof(message, further_outputs), FIELD_BITS, .words = further_output_words},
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
    {"inputs", offsetof(message, further_inputs), FIELD_BITS, .words = further_input_words},
    {"outputs", offsetof(message, further_outputs), FIELD_BITS, .words = further_output_words},
    FIELD_OF(message, group_count, FIELD_UINT64),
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
    {"outputs", offsetof(message, further_outputs), FIELD_BITS, .words = further_output_words},
    FIELD_OF(message, lambda, FIELD_REAL),
    FIELD_OF(message, probe_count, FIELD_UINT64),
    {0},
};

static const field step_reply[] = {
    FIELD_OF(message, result, FIELD_RECORD, .members = result_fields),
    FIELD_OF(message, plan, FIELD_RECORD, .members = plan_fields),
    {0},
};

static const field system_alone[] = {FIELD_OF(message, system, FIELD_UINT64), {0}};

static const field status_request[] = {FIELD_OF(message, timings, FIELD_BOOL), {0}};

static const field reserve_fields[] = {FIELD_OF(message, bytes, FIELD_UINT64), {0}};

static const field batch_fields[] = {
    FIELD_OF(message, systems, FIELD_UINT64),
    FIELD_OF(message, atoms, FIELD_UINT64),
    FIELD_OF(message, array_type, FIELD_CHOICE, .words = array_type_words),
    FIELD_OF(message, coulomb_constant, FIELD_REAL),
    FIELD_OF(message, tolerance, FIELD_REAL),
    FIELD_OF(message, outputs, FIELD_BITS, .words = output_words),
    FIELD_OF(message, inputs, FIELD_BITS, .words = input_words),
    FIELD_OF(message, flags, FIELD_BITS, .words = batch_flag_words),
    FIELD_OF(message, pair_count, FIELD_UINT64),
    FIELD_OF(message, direction_count, FIELD_UINT64),
    FIELD_OF(message, shared, FIELD_BOOL),
    {0},
};

static const field error_reply[] = {
    {"status", offsetof(message, error.status), .kind = FIELD_CHOICE, .words = status_words},
    {"message", offsetof(message, error.text), .kind = FIELD_TEXT, .count = FAULT_TEXT_BYTES},
    {0},
};

static const struct {
    const field *fields[2]; /* by direction */
    bool takes_arrays;      /* a request has the inputs of this public struct */
    array_holder holder;
} layouts[] = {
    [MESSAGE_HELLO] = {.fields = {hello_request, hello_reply}},
    [MESSAGE_CREATE] = {{create_request, create_reply}, true, IN_DESCRIPTION},
    [MESSAGE_STEP] = {{step_request, step_reply}, true, IN_STEP},
    [MESSAGE_DESTROY] = {.fields = {system_alone, no_fields}},
    [MESSAGE_STATUS] = {.fields = {status_request, no_fields}},
    [MESSAGE_RESERVE] = {.fields = {reserve_fields, reserve_fields}},
    [MESSAGE_BATCH] = {{batch_fields, no_fields}, true, IN_BATCH},
    [MESSAGE_JOIN] = {.fields = {join_request, join_reply}},
    [MESSAGE_SHARE] = {.fields = {system_alone, reserve_fields}},
    [MESSAGE_PARAMETERS] = {{system_alone, no_fields}, true, IN_PARAMETERS},
    [MESSAGE_ERROR] = {.fields = {no_fields, error_reply}},
};

static bool takes_array(int32_t type, array_name name) {
    return layouts[type].takes_arrays && array_kinds[name].offset[layouts[type].holder] &&
           !array_kinds[name].is_output;
}

coulomb_status frames_check_size(uint64_t bytes, uint64_t most_bytes, fault *why) {
    return bytes <= most_bytes ? COULOMB_OK
                               : FAIL(why, COULOMB_E_LIMIT,
                                      "a message of %" PRIu64 " bytes is past the limit of %" PRIu64
                                      " (max-message-bytes)",
                                      bytes, most_bytes);
}

array_shape message_shape(const message *request) {
    const size_t pair_bytes = array_bytes(ARRAY_PAIRS, &(array_shape){.pairs = 1});
    array_shape shape = {.atoms = request->atoms,
                         .probes = request->max_probes,
                         .array_type = request->array_type,
                         .optional = arrays_of_outputs(request->further_outputs) |
                                     (array_set)request->further_inputs << ARRAY_WIDTHS,
                         .pairs = request->array[ARRAY_PAIRS].size / pair_bytes,
                         .types = request->type_count,
                         .groups = request->group_count,
                         .tables = request->table_count,
                         .table_points = request->table_points};
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        shape.optional |= request->array[name].data ? ARRAY_BIT(name) : 0;
    shape.optional |= shape_has(&shape, ARRAY_HARDNESSES) ? ARRAY_BIT(ARRAY_SOLVED_CHARGES) : 0;
    shape.optional |=
        shape_has(&shape, ARRAY_POLARIZABILITIES) ? ARRAY_BIT(ARRAY_SOLVED_DIPOLES) : 0;
    return shape;
}

coulomb_description message_description(const message *request) {
    coulomb_description description = {.size = sizeof description,
                                       .atoms = request->atoms,
                                       .coulomb_constant = request->coulomb_constant,
                                       .pair_count = message_shape(request).pairs,
                                       .array_type = request->array_type,
                                       .boundary = request->boundary,
                                       .type_count = request->type_count,
                                       .max_probes = request->max_probes,
                                       .outputs = request->further_outputs,
                                       .group_count = request->group_count,
                                       .table_count = request->table_count,
                                       .table_points = request->table_points,
                                       .table_spacing = request->table_spacing,
                                       .table_fit = request->table_fit};
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        array_put_in(IN_DESCRIPTION, &description, name, request->array[name].data);
    return description;
}

coulomb_parameters message_parameters(const message *request) {
    coulomb_parameters given = {.size = sizeof given};
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        array_put_in(IN_PARAMETERS, &given, name, request->array[name].data);
    return given;
}

array_shape message_patch_shape(const message *any) {
    const bool is_bounded = any->max_patch_atoms && any->max_patch_atoms < any->atoms;
    return (array_shape){.atoms = is_bounded ? any->max_patch_atoms : any->atoms,
                         .array_type = any->array_type,
                         .optional = message_shape(any).optional | ARRAY_BIT(ARRAY_INDICES) |
                                     (any->charge_states > 1 ? ARRAY_BIT(ARRAY_CHARGES_B) : 0),
                         .groups = any->group_count};
}

step_inputs message_inputs(const message *request) {
    step_inputs inputs = {.atoms = request->atoms,
                          .probe_count = request->probe_count,
                          .sequence = request->sequence,
                          .lambda = request->lambda};
    const array_set wanted = arrays_of_outputs(request->further_outputs) |
                             (request->potentials ? ARRAY_BIT(ARRAY_POTENTIALS) : 0);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        inputs.arrays.of[name] = wanted & ARRAY_BIT(name) ? "" : (void *)request->array[name].data;
    return inputs;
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
            pack_text(&packer, array_kinds[name].name);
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
    word words[ARRAY_NAMES + 1] = {{0}};
    for (array_name name = 0; name < ARRAY_NAMES; name++)
        words[name] = (word){array_kinds[name].name, (int32_t)name};
    const field array_field = {.name = "array", .kind = FIELD_CHOICE, .words = words};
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
                        array_kinds[name].name);
        if (way == DIRECTION_REQUEST && !takes_array(out->type, name))
            return FAIL(why, COULOMB_E_UNSUPPORTED, "a %s request takes no array '%s'",
                        word_name(type_words, out->type), array_kinds[name].name);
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
