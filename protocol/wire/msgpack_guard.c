#include "protocol/wire/msgpack_guard.h"

/* What follows a tag: a big-endian count, then bytes or values for each unit of that count. */
typedef struct shape {
    uint64_t count;
    unsigned count_bytes, bytes_each, values_each;
} shape;

static bool shape_of(uint8_t tag, shape *out) {
    if (tag <= 0x7f || tag >= 0xe0 || tag == 0xc0 || tag == 0xc2 || tag == 0xc3)
        *out = (shape){0};
    else if (tag <= 0x8f)
        *out = (shape){.count = tag & 0x0fU, .values_each = 2};
    else if (tag <= 0x9f)
        *out = (shape){.count = tag & 0x0fU, .values_each = 1};
    else if (tag <= 0xbf)
        *out = (shape){.count = tag & 0x1fU, .bytes_each = 1};
    else if (tag >= 0xca && tag <= 0xd3) /* floats and integers */
        *out = (shape){.count = 1U << (tag & 3U), .bytes_each = 1};
    else if (tag >= 0xd9 && tag <= 0xdb)
        *out = (shape){.count_bytes = 1U << (tag - 0xd9), .bytes_each = 1};
    else if (tag >= 0xdc)
        *out = (shape){.count_bytes = 2U << (tag & 1U), .values_each = tag <= 0xdd ? 1 : 2};
    else
        return false;
    return true;
}

bool msgpack_is_one_value(const uint8_t *bytes, size_t size) {
    uint64_t at = 0;
    for (uint64_t values_owed = 1; values_owed; values_owed--) {
        shape next;
        if (at >= size || !shape_of(bytes[at++], &next) || next.count_bytes > size - at)
            return false;
        for (unsigned i = 0; i < next.count_bytes; i++)
            next.count = next.count << 8 | bytes[at++];
        at += next.count * next.bytes_each;
        values_owed += next.count * next.values_each;
    }
    return at == size;
}
