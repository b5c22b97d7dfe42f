/* Options by name. */
#include "client/lib/api.h"
#include "protocol/model/schema.h"

#include <string.h>

static const field *option_at(uint32_t index) {
    for (const field *each = option_fields; each->name; each++)
        if (index-- == 0)
            return each;
    return NULL;
}

const char *coulomb_option_name(uint32_t index) {
    return option_at(index) ? option_at(index)->name : NULL;
}

const char *coulomb_option_help(uint32_t index) {
    return option_at(index) ? option_at(index)->help : NULL;
}

const char *coulomb_value_name(const char *name, int32_t value) {
    if (name && strcmp(name, "backend") == 0)
        return word_name(backend_words, value);
    const field *option = name ? field_find(option_fields, name, strlen(name)) : NULL;
    return option && option->kind == FIELD_CHOICE ? word_name(option->words, value) : NULL;
}

coulomb_status coulomb_set_option(coulomb_options *options, const char *name, const char *value) {
    REQUIRE(options);
    REQUIRE(name);
    REQUIRE(value);
    fault *why = last_fault();
    coulomb_options changed;
    TRY(struct_import(options, &changed, sizeof changed, "coulomb_options", why));
    const field *option = field_find(option_fields, name, strlen(name));
    if (!option || option->offset >= options->size)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "there is no option '%s'",
                    excerpt_of(name, strlen(name)).text);
    TRY(field_parse(option, value, &changed, why));
    return struct_export(&changed, sizeof changed, options, "coulomb_options", why);
}
