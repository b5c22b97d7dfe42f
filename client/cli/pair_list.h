/* Listed pairs, from a pair file and from a frame's molecule column. */
#ifndef CLI_PAIR_LIST_H
#define CLI_PAIR_LIST_H

#include "client/cli/xyz.h"

typedef struct file_pair {
    int32_t lower, higher;
    double coulomb_scale, vdw_scale;
    double own[2]; /* sigma and epsilon, or NaN */
    long line;
} file_pair;

/* In ascending order. Zeroed, it is the list of no file. */
typedef struct pair_file {
    const char *path;
    file_pair *pair;
    size_t count;
    char unused_column[48]; /* a name in the heading that may be a misspelt one, or empty */
} pair_file;

typedef struct pair_list {
    int32_t *atoms;
    double *coulomb_scales, *vdw_scales, *vdw_parameters;
    size_t count;
} pair_list;

/* These say why they fail. Free their results whatever the outcome. */
bool pair_file_read(const char *path, pair_file *out);

/* The file's pairs, and with scales 0 every other pair within a molecule. */
bool pair_list_make(const pair_file *file, const xyz_frame *frame, pair_list *out);

/* Takes the atoms with a lower number out of their molecules. The rows' text stays. */
void molecules_start_at(xyz_frame *frame, double first);

/* Many programs give 0 or -1 to atoms that are in no molecule, and others count molecules from 0.
 * Says why, and fails, if the atoms of such a number are not plainly a molecule. */
bool molecules_are_plain(const char *path, const xyz_frame *frame, const unit_system *units);

void pair_file_free(pair_file *file);
void pair_list_free(pair_list *list);

#endif
