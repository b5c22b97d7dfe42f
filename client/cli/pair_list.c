#include "client/cli/pair_list.h"

#include "client/cli/table_file.h"

#include <math.h>
#include <stdlib.h>

static const table_form form = {"i j coulomb_scale lj_scale [sigma epsilon]",
                                4,
                                {"i", "j", "coulomb_scale", "lj_scale", "sigma", "epsilon"}};

typedef struct member {
    double molecule;
    int32_t atom;
} member;

static int by_atoms(const void *first, const void *second) {
    const file_pair *a = first, *b = second;
    return a->lower != b->lower ? a->lower - b->lower : a->higher - b->higher;
}

static int by_molecule(const void *first, const void *second) {
    const member *a = first, *b = second;
    return a->molecule != b->molecule ? (a->molecule < b->molecule ? -1 : 1) : a->atom - b->atom;
}

static bool read_pair(text_file *file, const double *value, file_pair *out) {
    for (int k = 0; k < 2; k++)
        if (value[k] < 0 || value[k] >= COULOMB_MAX_ATOMS || value[k] != rint(value[k]))
            return TEXT_FAIL(file, "the atom index %.15g is out of range or not whole", value[k]);
    if (value[4] < 0 || value[5] < 0)
        return TEXT_FAIL(file, "sigma and epsilon must not be negative");
    *out = (file_pair){(int32_t)fmin(value[0], value[1]),
                       (int32_t)fmax(value[0], value[1]),
                       value[2],
                       value[3],
                       {value[4], value[5]},
                       file->line_number};
    return value[0] != value[1] || TEXT_FAIL(file, "atom %d is paired with itself", out->lower);
}

bool pair_file_read(const char *path, pair_file *out) {
    *out = (pair_file){.path = path};
    table_file table;
    if (!table_open(path, &form, &table))
        return false;
    size_t room = 0;
    for (double value[MOST_TABLE_NAMES]; table_next_row(&table, value);) {
        if (out->count == room)
            out->pair = resize(out->pair, room = 2 * room + 64, sizeof *out->pair);
        if (out->count == COULOMB_MAX_LISTED_PAIRS)
            text_note_failure(&table.text, "past the limit of %d listed pairs",
                              COULOMB_MAX_LISTED_PAIRS);
        else if (read_pair(&table.text, value, &out->pair[out->count]))
            out->count++;
    }
    snprintf(out->unused_column, sizeof out->unused_column, "%s", table.unused);
    const bool is_read = !table.text.has_failed;
    text_close(&table.text);
    if (is_read && out->count)
        qsort(out->pair, out->count, sizeof *out->pair, by_atoms);
    return is_read;
}

static void append(pair_list *list, const file_pair *pair) {
    list->atoms[2 * list->count] = pair->lower;
    list->atoms[2 * list->count + 1] = pair->higher;
    list->vdw_parameters[2 * list->count] = pair->own[0];
    list->vdw_parameters[2 * list->count + 1] = pair->own[1];
    list->vdw_scales[list->count] = pair->vdw_scale;
    list->coulomb_scales[list->count++] = pair->coulomb_scale;
}

static bool fill(const pair_file *file, const member *members, size_t atoms, pair_list *out) {
    size_t within = 0;
    for (size_t k = 0, first = 0; k < atoms; k++) {
        first = members[k].molecule == members[first].molecule ? first : k;
        within += k - first;
    }
    if (within > COULOMB_MAX_LISTED_PAIRS)
        return COMPLAIN("the column 'molecule' excludes %zu pairs, past the limit of %d listed "
                        "pairs; give each atom of a large molecule a number of its own, and list "
                        "its exclusions with --pairs",
                        within, COULOMB_MAX_LISTED_PAIRS);
    const size_t most = file->count + within;
    *out =
        (pair_list){resize(NULL, 2 * most, sizeof(int32_t)), resize(NULL, most, sizeof(double)),
                    resize(NULL, most, sizeof(double)), resize(NULL, 2 * most, sizeof(double)), 0};
    for (size_t p = 0; p < file->count; p++)
        append(out, &file->pair[p]);
    for (size_t a = 0; a < atoms; a++)
        for (size_t b = a + 1; b < atoms && members[b].molecule == members[a].molecule; b++) {
            const file_pair pair = {
                .lower = members[a].atom, .higher = members[b].atom, .own = {NAN, NAN}};
            if (!file->count || !bsearch(&pair, file->pair, file->count, sizeof pair, by_atoms))
                append(out, &pair);
        }
    return true;
}

bool pair_list_make(const pair_file *file, const xyz_frame *frame, pair_list *out) {
    *out = (pair_list){0};
    for (size_t p = 0; p < file->count; p++)
        if ((size_t)file->pair[p].higher >= frame->atoms)
            return COMPLAIN(
                "%s:%ld: the atom index %d is out of range for %zu atoms counted from 0",
                file->path, file->pair[p].line, file->pair[p].higher, frame->atoms);
    const size_t atoms = frame->column[XYZ_MOLECULE] >= 0 ? frame->atoms : 0;
    member *members = resize(NULL, atoms, sizeof *members);
    for (size_t i = 0; i < atoms; i++)
        members[i] = (member){frame->values[XYZ_MOLECULE][i], (int32_t)i};
    qsort(members, atoms, sizeof *members, by_molecule);
    const bool is_made = fill(file, members, atoms, out);
    free(members);
    return is_made;
}

void pair_file_free(pair_file *file) {
    free(file->pair);
}

void pair_list_free(pair_list *list) {
    free(list->atoms);
    free(list->coulomb_scales);
    free(list->vdw_scales);
    free(list->vdw_parameters);
}
