#include "protocol/wire/record_codec.h"

#include <string.h>

static bool is_sent(const field *which, const void *record, direction way) {
    return way == DIRECTION_REPLY || !field_is_default(which, record);
}

size_t record_entry_count(const field *table, const void *record, direction way) {
    size_t count = 0;
    for (; table->name; table++)
        count += is_sent(table, record, way);
    return count;
}

void pack_text(msgpack_packer *packer, const char *text) {
    msgpack_pack_str(packer, strlen(text));
    msgpack_pack_str_body(packer, text, strlen(text));
}

static void pack_bits(msgpack_packer *packer, const word *words, uint32_t bits) {
    const char *names[32];
    size_t count = 0;
    for (; words->name; words++)
        if (words->value && (bits & (uint32_t)words->value) == (uint32_t)words->value) {
            names[count++] = words->name;
            bits &= ~(uint32_t)words->value;
        }
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++)
        pack_text(packer, names[i]);
}

static void pack_value(msgpack_packer *packer, const field *which, const void *member,
                       direction way) {
    switch (which->kind) {
    case FIELD_REAL:
    case FIELD_INT:
        if (which->count)
            msgpack_pack_array(packer, (size_t)which->count);
        for (int i = 0; i < field_elements(which); i++)
            if (which->kind == FIELD_REAL)
                msgpack_pack_double(packer, ((const double *)member)[i]);
            else
                msgpack_pack_int32(packer, ((const int32_t *)member)[i]);
        break;
    case FIELD_UINT64:
        msgpack_pack_uint64(packer, *(const uint64_t *)member);
        break;
    case FIELD_BOOL:
        (*(const bool *)member ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case FIELD_CHOICE: {
        const char *name = word_name(which->words, *(const int32_t *)member);
        pack_text(packer, name ? name : "unknown");
        break;
    }
    case FIELD_BITS:
        pack_bits(packer, which->words, *(const uint32_t *)member);
        break;
    case FIELD_TEXT:
        pack_text(packer, member);
        break;
    case FIELD_RECORD:
        msgpack_pack_map(packer, record_entry_count(which->members, member, way));
        record_pack_entries(packer, which->members, member, way);
        break;
    }
}

void record_pack_entries(msgpack_packer *packer, const field *table, const void *record,
                         direction way) {
    for (; table->name; table++)
        if (is_sent(table, record, way)) {
            pack_text(packer, table->name);
            pack_value(packer, table, (const char *)record + table->offset, way);
        }
}

static coulomb_status wrong_type(const field *which, const char *expected, fault *why) {
    return FAIL(why, COULOMB_E_PROTOCOL, "the value of '%s' must be %s", which->name, expected);
}

static coulomb_status read_number(const field *which, const msgpack_object *value, void *member,
                                  int index, fault *why) {
    double number = 0;
    const bool whole = which->kind == FIELD_INT;
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        number = (double)value->via.u64;
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        number = (double)value->via.i64;
    else if (!whole &&
             (value->type == MSGPACK_OBJECT_FLOAT64 || value->type == MSGPACK_OBJECT_FLOAT32))
        number = value->via.f64;
    else
        return wrong_type(which, whole ? "an integer" : "a number", why);
    if (!whole)
        ((double *)member)[index] = number;
    else if (number >= INT32_MIN && number <= INT32_MAX)
        ((int32_t *)member)[index] = (int32_t)number;
    else
        return wrong_type(which, "a 32-bit integer", why);
    return COULOMB_OK;
}

static coulomb_status read_numbers(const field *which, const msgpack_object *value, void *member,
                                   fault *why) {
    if (!which->count)
        return read_number(which, value, member, 0, why);
    if (value->type != MSGPACK_OBJECT_ARRAY || value->via.array.size != (uint32_t)which->count)
        return FAIL(why, COULOMB_E_PROTOCOL, "the value of '%s' must be a list of %d numbers",
                    which->name, which->count);
    for (int i = 0; i < which->count; i++)
        TRY(read_number(which, &value->via.array.ptr[i], member, i, why));
    return COULOMB_OK;
}

static coulomb_status read_word(const field *which, const msgpack_object *value, int32_t *out,
                                direction way, fault *why) {
    if (value->type != MSGPACK_OBJECT_STR)
        return wrong_type(which, which->kind == FIELD_BITS ? "a list of strings" : "a string", why);
    *out = 0;
    fault unknown;
    const coulomb_status status = field_word_value(which, value->via.str.ptr, value->via.str.size,
                                                   out, way == DIRECTION_REPLY ? &unknown : why);
    return way == DIRECTION_REPLY ? COULOMB_OK : status;
}

static coulomb_status read_bits(const field *which, const msgpack_object *value, uint32_t *bits,
                                direction way, fault *why) {
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return wrong_type(which, "a list of strings", why);
    *bits = 0;
    for (uint32_t i = 0; i < value->via.array.size; i++) {
        int32_t more = 0;
        TRY(read_word(which, &value->via.array.ptr[i], &more, way, why));
        if (more == 0 && way == DIRECTION_REQUEST) { /* the word for everything */
            *bits = 0;
            break;
        }
        *bits |= (uint32_t)more;
    }
    return COULOMB_OK;
}

static coulomb_status read_text(const field *which, const msgpack_object *value, char *text,
                                fault *why) {
    if (value->type != MSGPACK_OBJECT_STR)
        return wrong_type(which, "a string", why);
    const size_t room = (size_t)which->count - 1;
    const size_t length = value->via.str.size < room ? value->via.str.size : room;
    if (length)
        memcpy(text, value->via.str.ptr, length);
    text[length] = '\0';
    return COULOMB_OK;
}

coulomb_status field_read(const field *which, const msgpack_object *value, void *record,
                          direction way, fault *why) {
    void *member = (char *)record + which->offset;
    switch (which->kind) {
    case FIELD_REAL:
    case FIELD_INT:
        return read_numbers(which, value, member, why);
    case FIELD_UINT64:
        if (value->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
            return wrong_type(which, "an integer that is not negative", why);
        *(uint64_t *)member = value->via.u64;
        break;
    case FIELD_BOOL:
        if (value->type != MSGPACK_OBJECT_BOOLEAN)
            return wrong_type(which, "true or false", why);
        *(bool *)member = value->via.boolean;
        break;
    case FIELD_CHOICE:
        return read_word(which, value, member, way, why);
    case FIELD_BITS:
        return read_bits(which, value, member, way, why);
    case FIELD_TEXT:
        return read_text(which, value, member, why);
    case FIELD_RECORD:
        if (value->type != MSGPACK_OBJECT_MAP)
            return wrong_type(which, "a map", why);
        for (uint32_t i = 0; i < value->via.map.size; i++)
            TRY(record_read_entry(which->members, &value->via.map.ptr[i], member, way, why));
        break;
    }
    return COULOMB_OK;
}

coulomb_status record_read_entry(const field *table, const msgpack_object_kv *entry, void *record,
                                 direction way, fault *why) {
    if (entry->key.type != MSGPACK_OBJECT_STR)
        return FAIL(why, COULOMB_E_PROTOCOL, "a key in the header is not a string");
    const msgpack_object_str *key = &entry->key.via.str;
    const field *which = field_find(table, key->ptr, key->size);
    if (which)
        return field_read(which, &entry->val, record, way, why);
    if (way == DIRECTION_REPLY)
        return COULOMB_OK;
    return FAIL(why, COULOMB_E_UNSUPPORTED, "the key '%s' is not supported here",
                excerpt_of(key->ptr, key->size).text);
}
