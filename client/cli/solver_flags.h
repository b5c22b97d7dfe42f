/* What `coulomb eval` is told about its solver, and how that enters a description. */
#ifndef CLI_SOLVER_FLAGS_H
#define CLI_SOLVER_FLAGS_H

#include "client/cli/xyz.h"

typedef struct number_list {
    const char *text; /* NULL if the flag is not given */
    double *values;   /* NaN for "free" */
    size_t count;
} number_list;

typedef struct solver_flags {
    const char *equilibrate, *polarize; /* NULL if not given */
    number_list total_charge, group_charges, group_potentials, external_field;
    int32_t *groups; /* of the latest description */
} solver_flags;

/* These say why they fail. This one reads the lists' texts. */
bool solver_flags_check(solver_flags *flags, const coulomb_options *options);

/* Adds what is not a column of real numbers. It lasts until the next call. */
bool solver_describe(solver_flags *flags, const char *path, const xyz_frame *frame,
                     coulomb_description *out);

void solver_flags_free(solver_flags *flags);

#endif
