/* Describes a struct's members as data, so that one table drives encoding, range checks and flags.
 */
#ifndef PROTOCOL_MODEL_FIELDS_H
#define PROTOCOL_MODEL_FIELDS_H

#include "protocol/model/fault.h"

#include <stdbool.h>

typedef enum field_kind {
    FIELD_REAL,   /* double, or count of them */
    FIELD_INT,    /* int32_t, or count of them */
    FIELD_UINT64, /* uint64_t */
    FIELD_BOOL,   /* bool */
    FIELD_CHOICE, /* int32_t, one of words */
    FIELD_BITS,   /* uint32_t, any of words */
    FIELD_TEXT,   /* char[count], terminated */
    FIELD_RECORD, /* a struct, described by members */
} field_kind;

typedef struct word {
    const char *name;
    int32_t value;
} word;

/* Tables of fields and of words end with an entry that has no name. */
typedef struct field {
    const char *name;
    size_t offset;
    field_kind kind;
    int count;       /* 0 for a scalar */
    double min, max; /* of a number that is set; unchecked if both are 0 */
    const word *words;
    const struct field *members;
    const char *help;
} field;

const field *field_find(const field *table, const char *name, size_t length);
int field_elements(const field *which);

/* Whether the member is zero, which selects its default. */
bool field_is_default(const field *which, const void *record);

/* Checks each member that is not zero against its range or its words. */
coulomb_status fields_check(const field *table, const void *record, fault *why);

/* Sets a number, choice or set of bits from text; lists are separated by commas. */
coulomb_status field_parse(const field *which, const char *text, void *record, fault *why);

/* Looks a word up among the field's, or says which there are. */
coulomb_status field_word_value(const field *which, const char *name, size_t length, int32_t *value,
                                fault *why);

/* NULL if no word has this value. */
const char *word_name(const word *words, int32_t value);

#endif
