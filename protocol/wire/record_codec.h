/* Converts between a struct that a field table describes and the entries of a msgpack map. */
#ifndef PROTOCOL_WIRE_RECORD_CODEC_H
#define PROTOCOL_WIRE_RECORD_CODEC_H

#include "protocol/model/fields.h"

#include <msgpack.h>

/* Requests leave defaults out, so that an older daemon takes them, and are refused for an unknown
 * key. Replies hold every field, and an older client passes over what it does not know. */
typedef enum direction { DIRECTION_REQUEST, DIRECTION_REPLY } direction;

size_t record_entry_count(const field *table, const void *record, direction way);
void record_pack_entries(msgpack_packer *packer, const field *table, const void *record,
                         direction way);
void pack_text(msgpack_packer *packer, const char *text);

coulomb_status record_read_entry(const field *table, const msgpack_object_kv *entry, void *record,
                                 direction way, fault *why);
coulomb_status field_read(const field *which, const msgpack_object *value, void *record,
                          direction way, fault *why);

#endif
