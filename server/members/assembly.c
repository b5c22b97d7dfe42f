#include "server/members/assembly.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ATTEMPTS = UINT32_MAX / COULOMB_MAX_MEMBERS };

static bool may_be_left_out(const array_shape *shape, array_name name) {
    return array_is_kept(name) && array_kinds[name].row == PER_ATOM && name != ARRAY_POSITIONS &&
           shape_has(shape, name);
}

uint64_t assembly_bytes(array_shape whole) {
    uint64_t bytes = whole.atoms * sizeof(uint32_t);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        bytes += may_be_left_out(&whole, name) ? array_bytes(name, &whole) : 0;
    return bytes;
}

coulomb_status assembly_open(assembly *self, const region *whole, fault *why) {
    *self = (assembly){.memory = whole, .marks = calloc(whole->shape.atoms + 1, sizeof(uint32_t))};
    if (!self->marks)
        return FAIL_MEMORY(why);
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        if (!may_be_left_out(&whole->shape, name))
            continue;
        if (!(self->described[name] = malloc(array_bytes(name, &whole->shape) + 1)))
            return FAIL_MEMORY(why);
        array_copy(name, &whole->shape, self->described[name], whole->arrays.of[name]);
    }
    return COULOMB_OK;
}

void assembly_close(assembly *self) {
    free(self->marks);
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        free(self->described[name]);
    *self = (assembly){0};
}

void assembly_restart(assembly *self) {
    if (++self->attempt < MOST_ATTEMPTS)
        return;
    memset(self->marks, 0, self->memory->shape.atoms * sizeof *self->marks);
    self->attempt = 1;
}

static size_t row_bytes(array_name name, const region *memory) {
    return array_bytes(name, &(array_shape){1, .array_type = memory->shape.array_type});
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
    int32_t index[SLICE_ATOMS];
    for (uint32_t n = 0; n < atoms; n++) {
        index[n] = index_at(from, from->moved + n);
        TRY(claim(self, from->member, index[n], why));
    }
    self->altered |= from->inputs;
    for (array_set rest = self->altered; rest;) {
        const array_name name = array_set_take(&rest);
        if (array_kinds[name].row != PER_ATOM)
            continue;
        const bool is_given = from->inputs & ARRAY_BIT(name);
        const size_t bytes = row_bytes(name, self->memory);
        const char *source = is_given ? from->memory->arrays.of[name] : self->described[name];
        for (uint32_t n = 0; n < atoms; n++)
            memcpy((char *)self->memory->arrays.of[name] + bytes * index[n],
                   source + bytes * (is_given ? from->moved + n : (uint32_t)index[n]), bytes);
    }
    from->moved += atoms;
    return COULOMB_OK;
}

void assembly_give(const assembly *self, patch *to, uint32_t atoms) {
    const region *whole = self->memory;
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        if (!region_returns(name, to->flags, &whole->shape))
            continue;
        const size_t bytes = row_bytes(name, whole);
        for (uint32_t row = to->moved; row < to->moved + atoms; row++) {
            const uint32_t index = (uint32_t)index_at(to, row);
            if (index < whole->shape.atoms) /* or it has been changed during the step */
                memcpy((char *)to->memory->arrays.of[name] + bytes * row,
                       (const char *)whole->arrays.of[name] + bytes * index, bytes);
        }
    }
    to->moved += atoms;
}

uint32_t assembly_complete(assembly *self, uint32_t patch_flags, array_set inputs) {
    const uint32_t flags =
        BRINGS_POSITIONS | arrays_flags(self->altered | inputs, &self->memory->shape) |
        (patch_flags &
         (COULOMB_STEP_ENERGY | COULOMB_STEP_CHECK | WANTS_POTENTIALS | WANTS_FURTHER_OUTPUTS));
    self->altered = inputs;
    return flags;
}
