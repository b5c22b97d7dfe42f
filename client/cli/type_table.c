#include "client/cli/type_table.h"

#include "client/cli/table_file.h"

#include <math.h>
#include <stdlib.h>

static const table_form form = {"a b sigma epsilon", 4, {"a", "b", "sigma", "epsilon"}};

static bool is_type(double number) {
    return number >= 0 && number < COULOMB_MAX_TYPES && number == rint(number);
}

static double *parameters_of(type_file *file, int a, int b) {
    if (!file->row[a]) {
        file->row[a] = resize(NULL, COULOMB_MAX_TYPES, sizeof *file->row[a]);
        for (int other = 0; other < COULOMB_MAX_TYPES; other++)
            file->row[a][other][0] = NAN;
    }
    return file->row[a][b];
}

static bool add_row(text_file *file, const double *value, type_file *out) {
    if (!is_type(value[0]) || !is_type(value[1]))
        return TEXT_FAIL(file, "types are whole numbers from 0 to %d", COULOMB_MAX_TYPES - 1);
    if (value[2] < 0 || value[3] < 0)
        return TEXT_FAIL(file, "sigma and epsilon must not be negative");
    const int a = (int)value[0], b = (int)value[1];
    double *known = parameters_of(out, a, b), *mirrored = parameters_of(out, b, a);
    if (!isnan(known[0]) && (known[0] != value[2] || known[1] != value[3]))
        return TEXT_FAIL(file, "the types %d and %d are given twice, with different parameters", a,
                         b);
    for (int k = 0; k < 2; k++)
        known[k] = mirrored[k] = value[2 + k];
    return true;
}

bool type_file_read(const char *path, type_file *out) {
    *out = (type_file){.path = path};
    table_file table;
    if (!table_open(path, &form, &table))
        return false;
    for (double value[MOST_TABLE_NAMES]; table_next_row(&table, value);)
        add_row(&table.text, value, out);
    const bool is_read = !table.text.has_failed;
    text_close(&table.text);
    return is_read;
}

bool type_table_make(const type_file *file, const xyz_frame *frame, type_table *out) {
    *out = (type_table){.types = resize(NULL, frame->atoms, sizeof *out->types)};
    bool is_used[COULOMB_MAX_TYPES] = {false};
    for (size_t i = 0; i < frame->atoms; i++) {
        const double type = frame->values[XYZ_TYPE][i];
        if (!is_type(type))
            return COMPLAIN("the type of atom %zu, %g, is not a whole number from 0 to %d", i, type,
                            COULOMB_MAX_TYPES - 1);
        out->types[i] = (int32_t)type;
        is_used[out->types[i]] = true;
        out->count = (size_t)fmax((double)out->count, type + 1);
    }
    out->parameters = resize(NULL, 2 * out->count * out->count, sizeof *out->parameters);
    for (size_t k = 0; k < 2 * out->count * out->count; k++) {
        const size_t a = k / 2 / out->count, b = k / 2 % out->count;
        if (is_used[a] && is_used[b] && (!file->row[a] || isnan(file->row[a][b][0])))
            return COMPLAIN("%s has no line for the types %zu and %zu", file->path, a, b);
        out->parameters[k] = is_used[a] && is_used[b] ? file->row[a][b][k % 2] : 0;
    }
    return true;
}

void type_file_free(type_file *file) {
    for (int a = 0; a < COULOMB_MAX_TYPES; a++)
        free(file->row[a]);
}

void type_table_free(type_table *table) {
    free(table->types);
    free(table->parameters);
}
