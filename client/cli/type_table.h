/* Lennard-Jones parameters by pair of types, from a file of lines "a b sigma epsilon". */
#ifndef CLI_TYPE_TABLE_H
#define CLI_TYPE_TABLE_H

#include "client/cli/xyz.h"

/* NaN where the file gives nothing, and no row for a type that it never names. */
typedef struct type_file {
    const char *path;
    double (*row[COULOMB_MAX_TYPES])[2];
} type_file;

/* As coulomb_description takes it, for the types that a frame has. */
typedef struct type_table {
    size_t count;
    int32_t *types;
    double *parameters;
} type_table;

/* These say why they fail. Free their results whatever the outcome. */
bool type_file_read(const char *path, type_file *out);
bool type_table_make(const type_file *file, const xyz_frame *frame, type_table *out);

void type_file_free(type_file *file);
void type_table_free(type_table *table);

#endif
