/* Puts a system's arrays together from its members' patches, and deals its outputs back out. The
 * back end moves the rows; this says which, and where they lie. */
#include "kernels/engine/context.h"

#include <inttypes.h>
#include <stdlib.h>

struct assembly {
    engine *owner;
    quota *payer;
    array_shape shape;
    size_t bytes;
    patch_mover *mover;
    step_arrays whole;     /* the system's own on a CPU, and twins of them on a GPU */
    step_arrays described; /* the sources that a patch may leave out */
    size_t patch_offset[STEP_ARRAYS];
    array_set altered; /* the arrays of the whole that may differ from the description's */
    array_set brought; /* by any patch of this step */
    uint32_t rows;     /* of this step's patches */
    patch_transfer next;
};

static bool has_twins(const assembly *self) {
    return self->owner->info.backend == COULOMB_BACKEND_CUDA;
}

static bool is_source(const assembly *self, array_name name) {
    return shape_has(&self->shape, name) && array_is_kept(name) &&
           array_kinds[name].row == PER_ATOM && name != ARRAY_POSITIONS;
}

static void *cut(char *block, size_t *used, size_t bytes) {
    void *piece = block ? block + *used : NULL;
    *used += array_padded(bytes);
    return piece;
}

/* Returns the block's bytes. With NULL it only adds those up. */
static size_t lay_out(assembly *self, char *block) {
    const size_t atoms = self->shape.atoms;
    size_t used = has_twins(self) ? arrays_lay_out(&self->shape, block, &self->whole) : 0;
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (is_source(self, name))
            self->described.of[name] = cut(block, &used, array_bytes(name, &self->shape));
    self->next.mark = cut(block, &used, atoms * sizeof *self->next.mark);
    self->next.atom_of_row = cut(block, &used, atoms * sizeof *self->next.atom_of_row);
    return used;
}

static coulomb_status equip(assembly *self, const step_arrays *own, fault *why) {
    const backend *calls = self->owner->calls;
    const size_t bytes = lay_out(self, NULL);
    TRY(self->payer->take(self->payer, bytes, why));
    self->bytes = bytes;
    void *block = NULL;
    TRY(backend_open_mover(self->owner, bytes, &self->mover, &block, why));
    self->whole = *own;
    lay_out(self, block);
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        void *const copies[] = {self->described.of[name],
                                has_twins(self) ? self->whole.of[name] : NULL};
        for (int n = 0; n < 2; n++)
            if (copies[n])
                TRY(calls->fill_block(self->mover, copies[n], own->of[name],
                                      array_bytes(name, &self->shape), why));
    }
    return COULOMB_OK;
}

coulomb_status engine_open_assembly(engine *owner, const assembly_request *request, assembly **out,
                                    fault *why) {
    assembly *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->owner = owner;
    self->payer = request->payer;
    self->shape = *request->shape;
    void *const *in_patch = request->any_patch->of;
    for (array_name name = ARRAY_POSITIONS; name < STEP_ARRAYS; name++)
        if (in_patch[name])
            self->patch_offset[name] =
                (size_t)((char *)in_patch[name] - (char *)in_patch[ARRAY_POSITIONS]);
    self->next.atoms = (uint32_t)self->shape.atoms;
    self->next.indices_offset = self->patch_offset[ARRAY_INDICES];
    const coulomb_status status = equip(self, request->arrays, why);
    if (status == COULOMB_OK)
        *out = self;
    else
        engine_close_assembly(self);
    return status;
}

void engine_close_assembly(assembly *self) {
    if (!self)
        return;
    if (self->mover)
        self->owner->calls->close_mover(self->mover);
    self->payer->give_back(self->payer, self->bytes);
    free(self);
}

const step_arrays *engine_assembled_arrays(const assembly *self) {
    return has_twins(self) ? &self->whole : NULL;
}

void engine_restart_assembly(assembly *self) {
    self->next.stamp += COULOMB_MAX_MEMBERS;
    self->next.leaders_arrays = NULL;
    self->brought = 0;
    self->rows = 0;
}

static bool brings_common_arrays(const patch *part) {
    for (array_set rest = part->brings; rest;)
        if (array_kinds[array_set_take(&rest)].row != PER_ATOM)
            return true;
    return false;
}

bool engine_add_patch(assembly *self, patch *part, bool is_outward) {
    patch_transfer *next = &self->next;
    if (next->patches == MOST_PATCHES)
        return false;
    const bool has_common_arrays = !is_outward && brings_common_arrays(part);
    if (!is_outward) {
        if (part->member == 0)
            next->leaders_arrays = part->arrays;
        if (has_common_arrays && !next->leaders_arrays)
            return false;
        part->first_row = self->rows;
        self->rows += part->atoms;
        self->brought |= part->brings;
    }
    next->is_outward = is_outward;
    if (part->atoms || has_common_arrays)
        next->of[next->patches++] = *part;
    return true;
}

static patch_column column_of(const assembly *self, array_name name) {
    const bool is_per_atom = array_kinds[name].row == PER_ATOM;
    const array_shape one_atom = {1, .array_type = self->shape.array_type};
    return (patch_column){.offset = self->patch_offset[name],
                          .whole = self->whole.of[name],
                          .described = self->described.of[name],
                          .bytes =
                              (uint32_t)array_bytes(name, is_per_atom ? &one_atom : &self->shape),
                          .name = (uint16_t)name,
                          .is_per_atom = is_per_atom};
}

coulomb_status engine_start_transfer(assembly *self, double narrow_unit, bool *has_started,
                                     fault *why) {
    patch_transfer *next = &self->next;
    *has_started = false;
    if (!next->patches)
        return COULOMB_OK;
    self->altered |= self->brought;
    array_set moved = next->is_outward ? 0 : self->altered;
    for (int n = 0; n < next->patches && next->is_outward; n++)
        moved |= next->of[n].wants;
    for (next->columns = 0; moved; next->columns++)
        next->column[next->columns] = column_of(self, array_set_take(&moved));
    next->narrow_unit = narrow_unit;
    const coulomb_status status = self->owner->calls->start_transfer(self->mover, next, why);
    next->patches = 0;
    *has_started = status == COULOMB_OK;
    return status;
}

static coulomb_status explain(const assembly *self, step_problem problem, fault *why) {
    const int32_t number = (int32_t)(uint32_t)(problem >> 24);
    const unsigned member = problem >> 12 & 0xfff, other = problem & 0xfff;
    switch (PROBLEM_KIND(problem)) {
    case PATCH_INDEX:
        return FAIL(why, COULOMB_E_INVALID,
                    "member %u brings the index %d, but the system has %" PRIu64 " atoms", member,
                    number, self->shape.atoms);
    case PATCH_TWICE:
        return FAIL(why, COULOMB_E_INVALID, "atom %d is brought twice, by members %u and %u",
                    number, member, other);
    case PATCH_DISAGREES:
        return FAIL_OTHER_THAN_LEADERS(why, member, array_kinds[number].name);
    default:
        return COULOMB_OK;
    }
}

coulomb_status engine_poll_transfer(assembly *self, bool *has_ended, fault *why) {
    step_problem problem = NO_PROBLEM;
    const coulomb_status status =
        self->owner->calls->poll_transfer(self->mover, has_ended, &problem, why);
    *has_ended |= status != COULOMB_OK;
    return status != COULOMB_OK ? status : explain(self, problem, why);
}

/* No atom has come twice, so the count tells whether all have. */
coulomb_status engine_complete_assembly(assembly *self, uint32_t *flags, fault *why) {
    if (self->rows != self->shape.atoms)
        return FAIL(why, COULOMB_E_INVALID,
                    "the patches hold %" PRIu32 " of the system's %" PRIu64 " atoms", self->rows,
                    self->shape.atoms);
    *flags = BRINGS_POSITIONS | arrays_flags(self->altered, &self->shape);
    self->altered = self->brought;
    return COULOMB_OK;
}
