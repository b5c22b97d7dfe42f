/* Extended XYZ. docs/files.md lists the spellings that are read. */
#ifndef CLI_XYZ_H
#define CLI_XYZ_H

#include "client/cli/xyz_header.h"

#include <stdio.h>

/* The columns that are read as numbers. */
enum {
    XYZ_POSITION,
    XYZ_CHARGE,
    XYZ_CHARGE_B,
    XYZ_MOLECULE,
    XYZ_SIGMA,
    XYZ_EPSILON,
    XYZ_TYPE,
    XYZ_ROLES
};

typedef struct xyz_wishes {
    const char *charge_name; /* may be NULL */
    bool needs_sites;        /* sigma and epsilon */
    bool needs_types, needs_state_b;
    const unit_system *units; /* may be NULL */
} xyz_wishes;

typedef struct xyz_frame {
    size_t atoms, room;
    xyz_header header;
    int32_t boundary;
    int column[XYZ_ROLES];   /* -1 if there is none, or it was not asked for */
    int rival_charge_column; /* another that could have been meant */
    double *values[XYZ_ROLES];

    /* Each atom's words as read, a line each, less the columns that an output replaces. */
    char *rows;
    size_t rows_size, rows_room;
} xyz_frame;

/* Reads into a zeroed frame or one that has been read before. Returns false at the end of the
 * file, or with its has_failed set. */
bool xyz_read(text_file *file, const xyz_wishes *wishes, xyz_frame *out);
void xyz_free(xyz_frame *frame);

/* For readers: room for the values of this atom, and more of the text of its row. */
void xyz_make_room(xyz_frame *out, size_t atom);
void xyz_keep_text(xyz_frame *out, const char *text, char ending);

/* What an output does to a frame's columns, besides adding forces and potential. */
bool xyz_column_is_replaced(const xyz_column *column);
bool xyz_lacks_species(const xyz_header *header);

typedef struct xyz_results {
    const coulomb_result *totals;
    const coulomb_plan *split; /* NULL unless the reader needs it to add the other terms */
    const double *forces, *potentials;
    double lambda;
    const unit_system *units;
} xyz_results;

void xyz_write(FILE *out, const xyz_frame *frame, const xyz_results *results);

#endif
