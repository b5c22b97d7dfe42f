/* The checks of a patch's indices. */
#ifndef KERNELS_MATH_PATCHES_H
#define KERNELS_MATH_PATCHES_H

#include "kernels/engine/patch_transfer.h"
#include "kernels/math/formula.h"

/* Reads it exactly once, since the member may be writing. */
HOST_DEVICE uint32_t read_index(const patch_transfer *move, const patch *part, uint32_t row) {
    return ((const volatile uint32_t *)(part->arrays + move->indices_offset))[row];
}

/* Given the mark that the atom had before this patch set its own. */
HOST_DEVICE step_problem judge_mark(const patch_transfer *move, const patch *part, uint32_t atom,
                                    unsigned long long before) {
    if (before < move->stamp)
        return NO_PROBLEM;
    const uint32_t own = part->member, other = (uint32_t)(before - move->stamp);
    return PATCH_PROBLEM(PATCH_TWICE, atom, own < other ? own : other, own < other ? other : own);
}

/* Patches with more rows than the system has atoms fail one of the checks. */
HOST_DEVICE void keep_index(const patch_transfer *move, const patch *part, uint32_t row,
                            uint32_t atom) {
    if (part->first_row + row < move->atoms)
        move->atom_of_row[part->first_row + row] = (int32_t)atom;
}

#endif
