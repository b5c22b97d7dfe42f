/* Moves atoms between members' patches and the whole system's arrays, and checks their indices. */
#ifndef SERVER_MEMBERS_ASSEMBLY_H
#define SERVER_MEMBERS_ASSEMBLY_H

#include "kernels/engine/step.h"
#include "protocol/wire/region.h"

/* What one round of the dispatcher moves. Other systems wait some 10 us for it. */
enum { SLICE_ATOMS = 2048 };

/* What one member has brought to a step. The flags and the count are checked copies. */
typedef struct patch {
    const region *memory;
    uint32_t member, flags, atoms;
    array_set inputs;
    uint32_t moved; /* atoms so far, on the way in or out */
} patch;

typedef struct assembly {
    const region *memory;
    uint32_t *marks; /* for each atom: the latest attempt that has had it, and from which member */
    uint32_t attempt;
    void *described[STEP_ARRAYS]; /* the sources that a patch may leave out */
    array_set altered;            /* those that may differ from them, anywhere in the region */
} assembly;

uint64_t assembly_bytes(array_shape whole);

/* Takes the region's sources as the description's. Call assembly_close whatever the outcome. */
coulomb_status assembly_open(assembly *self, const region *whole, fault *why);
void assembly_close(assembly *self);

/* Forgets which atoms have come. */
void assembly_restart(assembly *self);

/* Each moves so many further atoms of a patch. */
coulomb_status assembly_take(assembly *self, patch *from, uint32_t atoms, fault *why);
void assembly_give(const assembly *self, patch *to, uint32_t atoms);

/* Once every atom has come, with what all patches ask for and bring: the flags of the whole's step.
 */
uint32_t assembly_complete(assembly *self, uint32_t patch_flags, array_set inputs);

#endif
