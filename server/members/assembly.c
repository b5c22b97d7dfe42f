#include "server/members/assembly.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ATTEMPTS = UINT32_MAX / COULOMB_MAX_MEMBERS };

static const uint32_t charge_flags[STATES] = {BRINGS_CHARGES, PATCH_BRINGS_CHARGES_B};

static void *charges_of(const region *memory, int state) {
    return memory->arrays.of[ARRAY_CHARGES + state];
}

uint64_t assembly_bytes(array_shape whole) {
    return whole.atoms * (sizeof(uint32_t) + (1 + shape_has(&whole, ARRAY_CHARGES_B)) *
                                                 array_element_bytes(whole.array_type));
}

coulomb_status assembly_open(assembly *self, const region *whole, fault *why) {
    *self = (assembly){.memory = whole, .marks = calloc(whole->shape.atoms + 1, sizeof(uint32_t))};
    if (!self->marks)
        return FAIL_MEMORY(why);
    for (int state = 0; state < 1 + shape_has(&whole->shape, ARRAY_CHARGES_B); state++) {
        self->first_charges[state] = malloc(array_bytes(ARRAY_CHARGES, &whole->shape) + 1);
        if (!self->first_charges[state])
            return FAIL_MEMORY(why);
        memcpy(self->first_charges[state], charges_of(whole, state),
               array_bytes(ARRAY_CHARGES, &whole->shape));
    }
    return COULOMB_OK;
}

void assembly_close(assembly *self) {
    free(self->marks);
    for (int state = 0; state < STATES; state++)
        free(self->first_charges[state]);
    *self = (assembly){0};
}

void assembly_restart(assembly *self) {
    if (++self->attempt < MOST_ATTEMPTS)
        return;
    memset(self->marks, 0, self->memory->shape.atoms * sizeof *self->marks);
    self->attempt = 1;
}

/* Both sizes are constants where this is inlined, so it needs no call of memcpy. */
static inline void move_row(bool is_float, size_t width, void *to, size_t to_row, const void *from,
                            size_t from_row) {
    if (is_float)
        memcpy((float *)to + width * to_row, (const float *)from + width * from_row,
               width * sizeof(float));
    else
        memcpy((double *)to + width * to_row, (const double *)from + width * from_row,
               width * sizeof(double));
}

/* Reads exactly once, since the member may be writing. */
static int32_t index_at(const patch *part, uint32_t row) {
    return ((const volatile int32_t *)part->memory->arrays.of[ARRAY_INDICES])[row];
}

static coulomb_status claim(assembly *self, uint32_t member, int32_t index, fault *why) {
    const uint64_t atoms = self->memory->shape.atoms;
    if ((uint32_t)index >= atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "member %u brings the index %d, but the system has %" PRIu64 " atoms", member,
                    index, atoms);
    const uint32_t mark = self->marks[index];
    if (mark / COULOMB_MAX_MEMBERS == self->attempt)
        return FAIL(why, COULOMB_E_INVALID, "atom %d is brought twice, by members %u and %u", index,
                    mark % COULOMB_MAX_MEMBERS, member);
    self->marks[index] = self->attempt * COULOMB_MAX_MEMBERS + member;
    return COULOMB_OK;
}

coulomb_status assembly_take(assembly *self, patch *from, uint32_t atoms, fault *why) {
    const region whole = *self->memory, part = *from->memory;
    const bool is_float = whole.shape.array_type == COULOMB_FLOAT32;
    bool is_given[STATES];
    for (int state = 0; state < STATES; state++) {
        is_given[state] = from->flags & charge_flags[state];
        self->has_other_charges[state] |= is_given[state];
    }
    for (uint32_t row = from->moved, end = row + atoms; row < end; row++) {
        const int32_t index = index_at(from, row);
        TRY(claim(self, from->member, index, why));
        move_row(is_float, 3, whole.arrays.of[ARRAY_POSITIONS], index,
                 part.arrays.of[ARRAY_POSITIONS], row);
        for (int state = 0; state < STATES; state++)
            if (is_given[state])
                move_row(is_float, 1, charges_of(&whole, state), index, charges_of(&part, state),
                         row);
            else if (self->has_other_charges[state])
                move_row(is_float, 1, charges_of(&whole, state), index, self->first_charges[state],
                         index);
    }
    from->moved += atoms;
    return COULOMB_OK;
}

void assembly_give(const assembly *self, patch *to, uint32_t atoms) {
    const region whole = *self->memory, part = *to->memory;
    const bool is_float = whole.shape.array_type == COULOMB_FLOAT32;
    const bool wants_potentials = to->flags & WANTS_POTENTIALS;
    for (uint32_t row = to->moved, end = row + atoms; row < end; row++) {
        const uint32_t index = (uint32_t)index_at(to, row);
        if (index >= whole.shape.atoms) /* it has been changed during the step */
            continue;
        move_row(is_float, 3, part.arrays.of[ARRAY_FORCES], row, whole.arrays.of[ARRAY_FORCES],
                 index);
        if (wants_potentials)
            move_row(is_float, 1, part.arrays.of[ARRAY_POTENTIALS], row,
                     whole.arrays.of[ARRAY_POTENTIALS], index);
    }
    to->moved += atoms;
}

uint32_t assembly_complete(assembly *self, uint32_t patch_flags) {
    uint32_t flags = BRINGS_POSITIONS |
                     (patch_flags & (COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | WANTS_POTENTIALS));
    for (int state = 0; state < STATES; state++) {
        flags |= self->has_other_charges[state] ? BRINGS_CHARGES : 0;
        self->has_other_charges[state] = patch_flags & charge_flags[state];
    }
    return flags;
}
