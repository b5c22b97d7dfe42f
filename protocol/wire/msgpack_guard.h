#ifndef PROTOCOL_WIRE_MSGPACK_GUARD_H
#define PROTOCOL_WIRE_MSGPACK_GUARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the bytes are exactly one msgpack value, every count backed by data, without the bin and
 * ext types. msgpack-c reserves memory for whatever a count claims and takes no limit. */
bool msgpack_is_one_value(const uint8_t *bytes, size_t size);

#endif
