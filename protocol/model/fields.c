#include "protocol/model/fields.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool spells(const char *name, const char *bytes, size_t length) {
    return strlen(name) == length && memcmp(name, bytes, length) == 0;
}

const field *field_find(const field *table, const char *name, size_t length) {
    for (; table->name; table++)
        if (spells(table->name, name, length))
            return table;
    return NULL;
}

int field_elements(const field *which) {
    return which->count ? which->count : 1;
}

const char *word_name(const word *words, int32_t value) {
    for (; words->name; words++)
        if (words->value == value)
            return words->name;
    return NULL;
}

coulomb_status field_word_value(const field *which, const char *name, size_t length, int32_t *value,
                                fault *why) {
    char known[160] = "";
    for (const word *each = which->words; each->name; each++) {
        if (spells(each->name, name, length)) {
            *value = each->value;
            return COULOMB_OK;
        }
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", each->name);
    }
    return FAIL(why, COULOMB_E_UNSUPPORTED, "%s '%s' is not supported; the choices are: %s",
                which->name, excerpt_of(name, length).text, known);
}

static double number_at(const field *which, const void *member, int index) {
    return which->kind == FIELD_REAL ? ((const double *)member)[index]
                                     : (double)((const int32_t *)member)[index];
}

bool field_is_default(const field *which, const void *record) {
    const void *member = (const char *)record + which->offset;
    switch (which->kind) {
    case FIELD_UINT64:
        return *(const uint64_t *)member == 0;
    case FIELD_BOOL:
        return !*(const bool *)member;
    case FIELD_TEXT:
        return *(const char *)member == '\0';
    case FIELD_RECORD:
        for (const field *each = which->members; each->name; each++)
            if (!field_is_default(each, member))
                return false;
        return true;
    default:
        for (int i = 0; i < field_elements(which); i++)
            if (number_at(which, member, i) != 0)
                return false;
        return true;
    }
}

static coulomb_status check_number(const field *which, double value, fault *why) {
    if ((which->min == 0 && which->max == 0) || (value >= which->min && value <= which->max))
        return COULOMB_OK;
    if (isinf(which->max))
        return FAIL(why, COULOMB_E_INVALID, "%s must be at least %g, not %g", which->name,
                    which->min, value);
    if (which->kind == FIELD_REAL && which->min > 0 && !(value > 0 && value < which->min))
        return FAIL(why, COULOMB_E_INVALID, "%s must be above 0 and at most %g, not %g",
                    which->name, which->max, value);
    return FAIL(why, COULOMB_E_INVALID, "%s must be from %g to %g, not %g", which->name, which->min,
                which->max, value);
}

static coulomb_status check_words(const field *which, int32_t value, fault *why) {
    uint32_t known_bits = 0;
    for (const word *each = which->words; each->name; each++)
        known_bits |= (uint32_t)each->value;
    const bool known = which->kind == FIELD_BITS ? !((uint32_t)value & ~known_bits)
                                                 : word_name(which->words, value) != NULL;
    return known ? COULOMB_OK
                 : FAIL(why, COULOMB_E_UNSUPPORTED, "%s %d is not supported", which->name, value);
}

coulomb_status fields_check(const field *table, const void *record, fault *why) {
    for (const field *each = table; each->name; each++) {
        const void *member = (const char *)record + each->offset;
        if (field_is_default(each, record))
            continue;
        if (each->words)
            TRY(check_words(each, *(const int32_t *)member, why));
        else if (each->kind == FIELD_REAL || each->kind == FIELD_INT)
            for (int i = 0; i < field_elements(each); i++)
                TRY(check_number(each, number_at(each, member, i), why));
    }
    return COULOMB_OK;
}

static coulomb_status parse_words(const field *which, const char *text, int32_t *out, fault *why) {
    int32_t all = 0;
    bool means_everything = false;
    do {
        const size_t length = which->kind == FIELD_BITS ? strcspn(text, ",") : strlen(text);
        int32_t value = 0;
        TRY(field_word_value(which, text, length, &value, why));
        all |= value;
        means_everything |= value == 0;
        text += length;
    } while (*text++ == ',');
    *out = means_everything ? 0 : all;
    return COULOMB_OK;
}

static coulomb_status parse_numbers(const field *which, const char *text, locale_t plain, void *out,
                                    fault *why) {
    const int count = field_elements(which);
    const bool whole = which->kind == FIELD_INT;
    const char *rest = text;
    for (int i = 0; i < count; i++) {
        char *end = NULL;
        const double value = strtod_l(rest, &end, plain);
        if (end == rest || *end != (i + 1 < count ? ',' : '\0') || (whole && value != rint(value)))
            return FAIL(why, COULOMB_E_INVALID, "%s takes %d %snumber%s, not '%s'", which->name,
                        count, whole ? "whole " : "", count > 1 ? "s with commas between" : "",
                        excerpt_of(text, strlen(text)).text);
        TRY(check_number(which, value, why));
        if (whole)
            ((int32_t *)out)[i] = (int32_t)value;
        else
            ((double *)out)[i] = value;
        rest = end + 1;
    }
    return COULOMB_OK;
}

coulomb_status field_parse(const field *which, const char *text, void *record, fault *why) {
    void *member = (char *)record + which->offset;
    if (which->words)
        return parse_words(which, text, member, why);
    /* The host program's locale may write a decimal comma. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return FAIL_MEMORY(why);
    const coulomb_status status = parse_numbers(which, text, plain, member, why);
    freelocale(plain);
    return status;
}
