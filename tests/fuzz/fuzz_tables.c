/* Pair files and type tables. Both have lines of four numbers, so each input is read as both, and
 * then applied to one small frame. */
#include "client/cli/pair_list.h"
#include "client/cli/type_table.h"
#include "tests/fuzz/complaints.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

enum { ATOMS = 8, TYPES = 4 };

static double molecules[ATOMS] = {7, 7, 7, -1, 2, -1, 2, 9};
static double types[ATOMS] = {0, 1, 1, 3, 0, 3, 1, 0};
static const xyz_frame frame = {.atoms = ATOMS,
                                .values = {[XYZ_MOLECULE] = molecules, [XYZ_TYPE] = types}};

static bool is_parameter(double value) {
    return isfinite(value) && value >= 0;
}

/* Each line gives one pair, and a molecule gives those of its own that no line does. */
static void check_list(const pair_file *file, const pair_list *list) {
    int lines[ATOMS][ATOMS] = {0}, listed[ATOMS][ATOMS] = {0};
    for (size_t p = 0; p < file->count; p++)
        lines[file->pair[p].lower][file->pair[p].higher]++;
    for (size_t p = 0; p < list->count; p++) {
        const int32_t i = list->atoms[2 * p], j = list->atoms[2 * p + 1];
        const double *own = list->vdw_parameters + 2 * p;
        REQUIRE(0 <= i && i < j && j < ATOMS);
        REQUIRE(isfinite(list->coulomb_scales[p]) && isfinite(list->vdw_scales[p]));
        REQUIRE(lines[i][j] || (list->coulomb_scales[p] == 0 && list->vdw_scales[p] == 0));
        REQUIRE(isnan(own[0]) ? isnan(own[1]) : is_parameter(own[0]) && is_parameter(own[1]));
        listed[i][j]++;
    }
    for (int i = 0; i < ATOMS; i++)
        for (int j = i + 1; j < ATOMS; j++)
            REQUIRE(listed[i][j] == (lines[i][j] ? lines[i][j] : molecules[i] == molecules[j]));
}

static void read_as_pairs(const char *path) {
    pair_file file;
    pair_list list = {0};
    if (explained(pair_file_read(path, &file)) && explained(pair_list_make(&file, &frame, &list)))
        check_list(&file, &list);
    pair_list_free(&list);
    pair_file_free(&file);
}

static void check_table(const type_table *table) {
    REQUIRE(table->count == TYPES);
    const double(*pair)[TYPES][2] = (const void *)table->parameters;
    for (int a = 0; a < TYPES; a++)
        for (int b = 0; b < TYPES; b++)
            for (int k = 0; k < 2; k++)
                REQUIRE(is_parameter(pair[a][b][k]) && pair[a][b][k] == pair[b][a][k]);
}

static void read_as_types(const char *path) {
    type_file file;
    type_table table = {0};
    if (explained(type_file_read(path, &file)) && explained(type_table_make(&file, &frame, &table)))
        check_table(&table);
    type_table_free(&table);
    type_file_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = file_holding(data, size);
    read_as_pairs(path);
    read_as_types(path);
    return 0;
}
