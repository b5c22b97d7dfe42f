/* Host memory that the device can reach. */
#include "kernels/engine/context.h"

#include <errno.h>
#include <sys/mman.h>

/* Unpinning waits for every stream of the context. So a guest keeps what its planning gives back,
 * until it rests. */
typedef struct spare_block {
    struct spare_block *next;
    size_t bytes;
} spare_block;

coulomb_status engine_pin(engine *self, void *memory, size_t bytes, fault *why) {
    return self->calls->pin(self->device, memory, bytes, why);
}

void engine_unpin(engine *self, void *memory, size_t bytes) {
    self->calls->unpin(self->device, memory, bytes);
}

static void *take_spare(engine *self, size_t bytes) {
    spare_block **link = &self->spares;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    spare_block *found = *link;
    if (!found)
        return NULL;
    *link = found->next;
    return memset(found, 0, bytes);
}

coulomb_status engine_take_pinned(engine *self, size_t bytes, void **out, fault *why) {
    *out = take_spare(self, bytes);
    if (*out)
        return COULOMB_OK;
    /* After its host's fork, a write would move a private page from under the device. */
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_ANONYMOUS | (self->is_guest ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    if (memory == MAP_FAILED)
        return FAIL(why, COULOMB_E_MEMORY, "cannot map %zu bytes: %s", bytes, strerror(errno));
    const coulomb_status status = engine_pin(self, memory, bytes, why);
    if (status == COULOMB_OK)
        *out = memory;
    else
        munmap(memory, bytes);
    return status;
}

static void free_block(engine *self, void *memory, size_t bytes) {
    engine_unpin(self, memory, bytes);
    munmap(memory, bytes);
}

void engine_give_pinned(engine *self, void *memory, size_t bytes) {
    if (!memory)
        return;
    if (!self->is_guest || self->info.backend != COULOMB_BACKEND_CUDA) {
        free_block(self, memory, bytes);
        return;
    }
    *(spare_block *)memory = (spare_block){self->spares, bytes};
    self->spares = memory;
}

void engine_free_spares(engine *self) {
    while (self->spares) {
        spare_block *block = self->spares;
        self->spares = block->next;
        free_block(self, block, block->bytes);
    }
}
