/* What a back end is told in order to move members' patches into a system's arrays, or out of them.
 * Valid in CUDA. */
#ifndef KERNELS_ENGINE_PATCH_TRANSFER_H
#define KERNELS_ENGINE_PATCH_TRANSFER_H

#include "kernels/engine/step.h"

/* One member's rows. */
typedef struct patch {
    char *arrays;     /* pinned, and laid out by arrays_lay_out; they may change at any time */
    array_set brings; /* those without a row for each atom are member 0's, or copies of them */
    array_set wants;
    uint32_t first_row; /* among all of its step's patches */
    uint32_t atoms;
    uint16_t member;
    bool wants_narrow_forces; /* see narrow_unit in job_constants */
} patch;

/* One array, in every patch and in the system. */
typedef struct patch_column {
    size_t offset; /* in a patch's arrays */
    void *whole;
    const void *described; /* what a patch that leaves it out gets; NULL if it must not */
    uint32_t bytes;        /* of an atom's row, or else of the whole array */
    uint16_t name;
    bool is_per_atom;
} patch_column;

/* A transfer goes to a kernel as its argument. */
enum { MOST_PATCHES = 32 };

typedef struct patch_transfer {
    bool is_outward;
    uint32_t atoms; /* of the system */
    int columns, patches;

    /* The way in checks each index once and keeps it, so the way out trusts no member. */
    size_t indices_offset;
    int32_t *atom_of_row;
    unsigned long long *mark; /* of each atom: a stamp, plus the member that has brought it */
    unsigned long long stamp; /* above every mark of an earlier step */

    const char *leaders_arrays; /* member 0's */
    double narrow_unit;
    patch_column column[STEP_ARRAYS]; /* in the order of their names */
    patch of[MOST_PATCHES];
} patch_transfer;

/* What can be wrong with a patch. As with a step, the least is the one to report. */
enum {
    PATCH_INDEX,     /* the number is out of range */
    PATCH_TWICE,     /* the atom of that number, from this member and the other */
    PATCH_DISAGREES, /* with member 0, in the array of that name */
};
#define PATCH_PROBLEM(kind, number, member, other)                                                 \
    ((step_problem)(kind) << 56 | (step_problem)(number) << 24 | (step_problem)(member) << 12 |    \
     (step_problem)(other))

#endif
