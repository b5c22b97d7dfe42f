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
    static _Atomic uint64_t capacity;
    if (!capacity)
        capacity = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    return capacity;
}

/* Linux would grant more than it has, and then kill the daemon for touching it. */
static bool is_affordable(size_t bytes) {
    return bytes_in_use + bytes <= instance_memory_capacity();
}

bool instance_lengthen(instance *self, cluster_list *list, int entries) {
    if (entries <= list->room)
        return true;
    const int room = entries + entries / 4 + 64;
    const size_t more = (size_t)(room - list->room) * sizeof *list->entry;
    neighbour *longer = is_affordable(more) ? realloc(list->entry, room * sizeof *longer) : NULL;
    if (!longer)
        return false;
    list->entry = longer;
    list->room = room;
    self->bytes += more;
    bytes_in_use += more;
    return true;
}

/* Zeroed, and freed with the instance. Clears *all_well on failure. */
static void *take(instance *self, size_t count, size_t size, bool *all_well) {
    const size_t line = alignof(allocation), bytes = (count * size / line + 2) * line;
    allocation *block = *all_well && is_affordable(bytes) ? aligned_alloc(line, bytes) : NULL;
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

/* What depends on the positions alone. */
static void allocate_geometry(instance *self, cpu_channel *out, bool *ok) {
    const job_channel *work = out->work;
    const size_t atoms = (size_t)work->atoms;
    out->fractional = take(self, atoms, sizeof *out->fractional, ok);
    out->bin_start = take(self, bin_count(work) + 2, sizeof *out->bin_start, ok);
    out->order = take(self, atoms, sizeof *out->order, ok);
    for (int c = 0; c < 3 && (work->terms & COULOMB_TERM_PAIRS); c++)
        out->sorted_position[c] = take(self, atoms, sizeof(double), ok);
    if (uses_pair_list(work)) {
        out->built = take(self, atoms, sizeof *out->built, ok);
        out->list = take(self, (size_t)cluster_count(work), sizeof *out->list, ok);
    }
    if (uses_mesh(work)) {
        out->slabs = cpu_slab_count(work);
        out->slab_start = take(self, (size_t)out->slabs + 2, sizeof *out->slab_start, ok);
        out->slab_order = take(self, atoms, sizeof *out->slab_order, ok);
    }
}

static void allocate_pass(instance *self, cpu_channel *out, bool *ok) {
    const job_channel *work = out->work;
    const size_t atoms = (size_t)work->atoms;
    out->charge = take(self, atoms, sizeof *out->charge, ok);
    out->field = take(self, atoms, sizeof *out->field, ok);
    out->pair_field = out->sites ? take(self, atoms, sizeof *out->field, ok) : out->field;
    out->partial =
        take(self, (size_t)cpu_chunks(cluster_count(work) * CLUSTER + work->modes) + work->grid[0],
             sizeof *out->partial, ok);
    if (uses_pair_list(work))
        out->sorted_charge = take(self, atoms, sizeof(double), ok);
    if (!uses_mesh(work)) {
        out->spectrum = take(self, (size_t)work->modes, sizeof *out->spectrum, ok);
        return;
    }
    out->grid = take(self, grid_points(work), sizeof *out->grid, ok);
    out->spectrum = take(self, spectrum_points(work), sizeof *out->spectrum, ok);
    if (work->is_optimal)
        out->optimal_weight = take(self, spectrum_points(work), sizeof(double), ok);
    for (int c = 0; c < 3 && work->is_ik; c++) {
        out->field_grid[c] = take(self, grid_points(work), sizeof *out->grid, ok);
        out->field_spectrum[c] = take(self, spectrum_points(work), sizeof *out->spectrum, ok);
    }
}

static coulomb_status open_channel(instance *self, int which, fault *why) {
    cpu_channel *out = &self->channel[which];
    *out = (cpu_channel){.system = self,
                         .work = &self->work->channel[which],
                         .geometry = &self->step.geometry[which],
                         .sites = which == CHANNEL_VDW ? self->work->sites : NULL,
                         .sums = &self->sums[which]};
    if (!out->work->atoms)
        return COULOMB_OK;
    bool ok = true;
    allocate_geometry(self, out, &ok);
    allocate_pass(self, out, &ok);
    if (!ok)
        return FAIL_MEMORY(why);
    if (out->sites)
        memcpy(out->charge, out->sites->charge, (size_t)out->work->atoms * sizeof *out->charge);
    return uses_mesh(out->work)
               ? fft_acquire(out->work->grid, out->grid, out->spectrum, &out->fft, why)
               : COULOMB_OK;
}

static coulomb_status open_second_state(instance *self, fault *why) {
    cpu_channel *out = &self->channel[PASS_STATE_B];
    bool ok = true;
    *out = self->channel[CHANNEL_COULOMB];
    out->sums = &self->sums[PASS_STATE_B];
    allocate_pass(self, out, &ok);
    return ok ? COULOMB_OK : FAIL_MEMORY(why);
}

coulomb_status instance_create(const job *work, instance **out, fault *why) {
    instance *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->work = work;
    coulomb_status status = COULOMB_OK;
    for (int c = 0; c < CHANNELS && status == COULOMB_OK; c++)
        status = open_channel(self, c, why);
    if (status == COULOMB_OK && work->constants.states > 1)
        status = open_second_state(self, why);
    if (status == COULOMB_OK)
        *out = self;
    else
        instance_destroy(self);
    return status;
}

void instance_destroy(instance *self) {
    for (const cpu_channel *each = self->channel; each < self->channel + CHANNELS; each++) {
        fft_release(each->fft);
        for (int cluster = 0; each->list && cluster < cluster_count(each->work); cluster++)
            free(each->list[cluster].entry);
    }
    while (self->allocations) {
        allocation *block = self->allocations;
        self->allocations = block->next;
        free(block);
    }
    bytes_in_use -= self->bytes;
    free(self);
}
