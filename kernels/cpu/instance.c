/* Allocates all that a system's steps will need. */
#include "kernels/cpu/instance.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct allocation {
    struct allocation *next;
    alignas(64) char data[];
} allocation;

static _Atomic uint64_t bytes_in_use;

uint64_t instance_bytes_in_use(void) {
    return bytes_in_use;
}

uint64_t instance_memory_capacity(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
}

/* Zeroed, and freed with the instance. Clears *all_well on failure. */
static void *take(instance *self, size_t count, size_t size, bool *all_well) {
    const size_t line = alignof(allocation), bytes = (count * size / line + 2) * line;
    /* Linux would grant more than it has, and then kill the daemon for touching it. */
    const bool is_affordable = bytes_in_use + bytes <= instance_memory_capacity();
    allocation *block = *all_well && is_affordable ? aligned_alloc(line, bytes) : NULL;
    *all_well = block != NULL;
    if (!block)
        return NULL;
    memset(block, 0, bytes);
    block->next = self->allocations;
    self->allocations = block;
    self->bytes += bytes;
    bytes_in_use += bytes;
    return block->data;
}

static bool allocate(instance *self) {
    const job *work = self->work;
    const size_t atoms = (size_t)work->atoms;
    bool ok = true;
    self->fractional = take(self, atoms, sizeof *self->fractional, &ok);
    self->charge = take(self, atoms, sizeof *self->charge, &ok);
    self->field = take(self, atoms, sizeof *self->field, &ok);
    self->bin_start = take(self, job_bin_count(work) + 2, sizeof *self->bin_start, &ok);
    self->order = take(self, atoms, sizeof *self->order, &ok);
    self->partial = take(self, (size_t)cpu_chunks(work->atoms + work->modes) + work->grid[0],
                         sizeof *self->partial, &ok);
    if (work->terms & COULOMB_TERM_PAIRS) {
        for (int c = 0; c < 3; c++)
            self->sorted_position[c] = take(self, atoms, sizeof(double), &ok);
        self->sorted_charge = take(self, atoms, sizeof(double), &ok);
    }
    if (job_uses_mesh(work)) {
        self->slabs = cpu_slab_count(work);
        self->slab_start = take(self, (size_t)self->slabs + 2, sizeof *self->slab_start, &ok);
        self->slab_order = take(self, atoms, sizeof *self->slab_order, &ok);
        self->grid = take(self, job_grid_points(work), sizeof *self->grid, &ok);
        self->spectrum = take(self, job_spectrum_points(work), sizeof *self->spectrum, &ok);
    } else {
        self->spectrum = take(self, (size_t)work->modes, sizeof *self->spectrum, &ok);
    }
    return ok;
}

coulomb_status instance_create(const job *work, instance **out, fault *why) {
    instance *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->work = work;
    coulomb_status status = allocate(self) ? COULOMB_OK : FAIL_MEMORY(why);
    if (status == COULOMB_OK && job_uses_mesh(work))
        status = fft_acquire(work->grid, self->grid, self->spectrum, &self->fft, why);
    if (status == COULOMB_OK)
        *out = self;
    else
        instance_destroy(self);
    return status;
}

void instance_destroy(instance *self) {
    fft_release(self->fft);
    while (self->allocations) {
        allocation *block = self->allocations;
        self->allocations = block->next;
        free(block);
    }
    bytes_in_use -= self->bytes;
    free(self);
}
