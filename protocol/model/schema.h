/* The tables that describe the structs and constants of coulomb_types.h. */
#ifndef PROTOCOL_MODEL_SCHEMA_H
#define PROTOCOL_MODEL_SCHEMA_H

#include "protocol/model/fields.h"

extern const word status_words[];
extern const word backend_words[];
extern const word array_type_words[];
extern const word boundary_words[];
extern const word further_output_words[];
extern const word method_words[];
extern const word precision_words[];
extern const word vdw_words[];
extern const word spacing_words[], fit_words[];
extern const word step_flag_words[];

extern const field option_fields[];
extern const field plan_fields[];
extern const field result_fields[];
extern const field server_info_fields[];

/* A table entry for the member of that name. */
#define FIELD_OF(type, member, ...)                                                                \
    { .name = #member, .offset = offsetof(type, member), .kind = __VA_ARGS__ }

#endif
