#include "protocol/region.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static size_t padded(size_t bytes) {
    return (bytes + 255) & ~(size_t)255;
}

size_t region_bytes(uint64_t atoms, int32_t array_type) {
    const size_t column = atoms * array_element_bytes(array_type);
    return REGION_HEADER_BYTES + 2 * (padded(3 * column) + padded(column));
}

coulomb_status region_map(int fd, uint64_t atoms, int32_t array_type, region *out, fault *why) {
    const size_t bytes = region_bytes(atoms, array_type);
    struct stat file;
    if (fd >= 0 && (fstat(fd, &file) != 0 || (size_t)file.st_size < bytes))
        return FAIL(why, COULOMB_E_PROTOCOL, "the shared region is too small for the system");
    char *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    if (base == MAP_FAILED)
        return FAIL(why, COULOMB_E_MEMORY, "cannot map %zu bytes: %s", bytes, strerror(errno));

    const size_t column = atoms * array_element_bytes(array_type);
    char *inputs = base + REGION_HEADER_BYTES;
    char *outputs = inputs + padded(3 * column) + padded(column);
    *out = (region){
        .header = (region_header *)base,
        .positions = inputs,
        .charges = inputs + padded(3 * column),
        .forces = outputs,
        .potentials = outputs + padded(3 * column),
        .column_bytes = column,
        .bytes = bytes,
    };
    return COULOMB_OK;
}

void region_unmap(region *mapped) {
    if (mapped->header)
        munmap(mapped->header, mapped->bytes);
    *mapped = (region){0};
}

void region_store_inputs(const region *mapped, const void *cell, const void *positions,
                         const void *charges) {
    if (cell)
        memcpy(mapped->header->cell, cell, sizeof mapped->header->cell);
    if (positions && positions != mapped->positions)
        memcpy(mapped->positions, positions, 3 * mapped->column_bytes);
    if (charges && charges != mapped->charges)
        memcpy(mapped->charges, charges, mapped->column_bytes);
}

/* In both handshakes each side stores its word and then loads the other's. Sequentially consistent
 * atomics see to it that at least one of them notices. */

bool region_submit(region_header *header, uint32_t ticket, uint32_t flags) {
    header->flags = flags;
    header->status = COULOMB_OK;
    header->notes = 0;
    atomic_store(&header->submitted, ticket);
    return atomic_load(&header->daemon_asleep) != 0;
}

bool region_is_done(const region_header *header, uint32_t ticket) {
    return atomic_load(&header->succeeded) == ticket || atomic_load(&header->finished) == ticket;
}

void region_sleep(region_header *header, uint32_t ticket, double seconds) {
    const struct timespec limit = {(time_t)seconds,
                                   (long)((seconds - (double)(time_t)seconds) * 1e9)};
    atomic_store(&header->client_asleep, 1);
    const uint32_t seen = atomic_load(&header->finished);
    if (seen != ticket)
        syscall(SYS_futex, &header->finished, FUTEX_WAIT, seen, &limit, NULL, 0);
    atomic_store(&header->client_asleep, 0);
}

coulomb_status region_outcome(const region_header *header, uint32_t flags, coulomb_result *result,
                              fault *why) {
    const coulomb_status status = header->status;
    if (status != COULOMB_OK)
        return FAIL(why, status, "%.*s", FAULT_TEXT_BYTES - 1, header->error_text);
    *result = flags & COULOMB_STEP_ENERGY ? header->result : (coulomb_result){0};
    result->size = sizeof *result;
    result->notes = header->notes;
    return COULOMB_OK;
}

void region_finish(region_header *header, uint32_t ticket, const fault *failure) {
    if (failure) {
        strncpy(header->error_text, failure->text, sizeof header->error_text);
        header->status = failure->status;
    }
    atomic_store(&header->finished, ticket);
    if (atomic_load(&header->client_asleep))
        syscall(SYS_futex, &header->finished, FUTEX_WAKE, 1, NULL, NULL, 0);
}
