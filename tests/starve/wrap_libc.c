/* The C library's allocators and jansson's, by way of the ledger. */
#include "tests/starve/ledger.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *entered(void *block, const void *caller) {
    ledger_enter(HELD_BLOCK, block, caller);
    return block;
}

#define BLOCK_FROM(call) (ledger_refuses(CALLER) ? NULL : entered(call, CALLER))

WRAP(void *, malloc, size_t size) {
    return BLOCK_FROM(malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return BLOCK_FROM(calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return BLOCK_FROM(aligned_alloc(alignment, size));
}

WRAP(char *, strdup, const char *text) {
    return BLOCK_FROM(strdup(text));
}

WRAP(char *, strndup, const char *text, size_t most) {
    return BLOCK_FROM(strndup(text, most));
}

WRAP(void *, realloc, void *block, size_t size) {
    if (ledger_refuses(CALLER))
        return NULL;
    ledger_strike(HELD_BLOCK, block);
    return entered(realloc(block, size), CALLER);
}

WRAP(void, free, void *block) {
    ledger_strike(HELD_BLOCK, block);
    free(block);
}

WRAP(void *, mmap, void *place, size_t size, int protection, int flags, int fd, off_t offset) {
    if (ledger_refuses(CALLER))
        return MAP_FAILED;
    void *mapped = mmap(place, size, protection, flags, fd, offset);
    if (mapped != MAP_FAILED)
        ledger_enter(HELD_MAPPING, mapped, CALLER);
    return mapped;
}

/* Only as region_replace calls it: one mapping takes the place of another. */
WRAP(void *, mremap, void *mapped, size_t size, size_t new_size, int flags, void *place) {
    if (ledger_refuses(CALLER))
        return MAP_FAILED;
    ledger_strike(HELD_MAPPING, mapped);
    return mremap(mapped, size, new_size, flags, place);
}

WRAP(int, munmap, void *mapped, size_t size) {
    ledger_strike(HELD_MAPPING, mapped);
    return munmap(mapped, size);
}

/* Descriptors also cross sockets, so the test counts them in /proc. */
WRAP(int, memfd_create, const char *name, unsigned flags) {
    return ledger_refuses(CALLER) ? -1 : memfd_create(name, flags);
}

/* In the client, only the test itself uses jansson. */
__attribute__((constructor)) static void wrap_jansson(void) {
    if (ledger_is_in_daemon())
        json_set_alloc_funcs(wrapped_malloc, wrapped_free);
}
