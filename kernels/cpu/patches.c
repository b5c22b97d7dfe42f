/* CUDA twin: cuda/io/patches.cu. A CPU's forces are never narrow. */
#include "kernels/cpu/patches.h"

#include "kernels/math/patches.h"

#include <stdlib.h>

/* What one poll moves. Other systems wait some 10 us for it; a worker would take longer to wake. */
enum { SLICE_ROWS = 2048 };

struct patch_mover {
    void *block;
    patch_transfer move;
    int patch; /* where the next poll goes on */
    uint32_t row;
};

coulomb_status cpu_open_mover(device_context *device, size_t bytes, patch_mover **out, void **block,
                              fault *why) {
    (void)device;
    patch_mover *self = calloc(1, sizeof *self);
    if (!self || !(self->block = calloc(bytes + 1, 1))) {
        free(self);
        return FAIL_MEMORY(why);
    }
    *out = self;
    *block = self->block;
    return COULOMB_OK;
}

void cpu_close_mover(patch_mover *self) {
    free(self->block);
    free(self);
}

coulomb_status cpu_fill_block(patch_mover *self, void *to, const void *pinned, size_t bytes,
                              fault *why) {
    (void)self, (void)why;
    memcpy(to, pinned, bytes);
    return COULOMB_OK;
}

coulomb_status cpu_start_transfer(patch_mover *self, const patch_transfer *move, fault *why) {
    (void)why;
    self->move = *move;
    self->patch = 0;
    self->row = 0;
    return COULOMB_OK;
}

/* With a constant size, the commonest rows need no call. */
static inline void copy_row(char *to, const char *from, size_t bytes) {
    if (bytes == 3 * sizeof(double))
        memcpy(to, from, 3 * sizeof(double));
    else if (bytes == 3 * sizeof(float))
        memcpy(to, from, 3 * sizeof(float));
    else
        memcpy(to, from, bytes);
}

static step_problem take_rows(const patch_transfer *move, const patch *part, uint32_t first,
                              uint32_t rows) {
    uint32_t atom[SLICE_ROWS];
    for (uint32_t n = 0; n < rows; n++) {
        atom[n] = read_index(move, part, first + n);
        if (atom[n] >= move->atoms)
            return PATCH_PROBLEM(PATCH_INDEX, atom[n], part->member, 0);
        const step_problem problem = judge_mark(move, part, atom[n], move->mark[atom[n]]);
        if (problem != NO_PROBLEM)
            return problem;
        move->mark[atom[n]] = move->stamp + part->member;
        keep_index(move, part, first + n, atom[n]);
    }
    for (const patch_column *each = move->column; each < move->column + move->columns; each++) {
        const size_t bytes = each->bytes;
        const bool is_brought = part->brings & ARRAY_BIT(each->name);
        const char *from = is_brought ? part->arrays + each->offset : each->described;
        for (uint32_t n = 0; n < rows && each->is_per_atom; n++)
            copy_row((char *)each->whole + bytes * atom[n],
                     from + bytes * (is_brought ? first + n : atom[n]), bytes);
    }
    return NO_PROBLEM;
}

static void give_rows(const patch_transfer *move, const patch *part, uint32_t first,
                      uint32_t rows) {
    const int32_t *atom = move->atom_of_row + part->first_row;
    for (const patch_column *each = move->column; each < move->column + move->columns; each++) {
        const size_t bytes = each->bytes;
        if (part->wants & ARRAY_BIT(each->name))
            for (uint32_t row = first; row < first + rows; row++)
                copy_row(part->arrays + each->offset + bytes * row,
                         (const char *)each->whole + bytes * atom[row], bytes);
    }
}

/* A slice of each array without a row for each atom. Raises *rows to the longest's length. */
static step_problem take_common(const patch_transfer *move, const patch *part, uint32_t first,
                                uint32_t *rows) {
    for (const patch_column *each = move->column; each < move->column + move->columns; each++) {
        const uint32_t values = each->bytes / sizeof(double);
        if (each->is_per_atom || !(part->brings & ARRAY_BIT(each->name)) || first >= values)
            continue;
        *rows = values > *rows ? values : *rows;
        const size_t at = each->offset + first * sizeof(double),
                     bytes = (values - first < SLICE_ROWS ? values - first : SLICE_ROWS) *
                             sizeof(double);
        if (part->member == 0)
            memcpy((double *)each->whole + first, part->arrays + at, bytes);
        else if (memcmp(part->arrays + at, move->leaders_arrays + at, bytes) != 0)
            return PATCH_PROBLEM(PATCH_DISAGREES, each->name, part->member, 0);
    }
    return NO_PROBLEM;
}

coulomb_status cpu_poll_transfer(patch_mover *self, bool *finished, step_problem *problem,
                                 fault *why) {
    (void)why;
    const patch_transfer *move = &self->move;
    const patch *part = &move->of[self->patch];
    uint32_t all_rows = part->atoms;
    const uint32_t left = self->row < all_rows ? all_rows - self->row : 0,
                   rows = left < SLICE_ROWS ? left : SLICE_ROWS;
    *problem = NO_PROBLEM;
    if (move->is_outward)
        give_rows(move, part, self->row, rows);
    else if ((*problem = take_rows(move, part, self->row, rows)) == NO_PROBLEM)
        *problem = take_common(move, part, self->row, &all_rows);
    if ((self->row += SLICE_ROWS) >= all_rows) {
        self->patch++;
        self->row = 0;
    }
    *finished = self->patch == move->patches || *problem != NO_PROBLEM;
    return COULOMB_OK;
}
