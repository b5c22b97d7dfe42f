#include "protocol/wire/region.h"

#include "protocol/model/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A piece is whole tiles of 256 atoms. */
enum { TILE_BYTES = 6144 };

_Static_assert(3 * sizeof(double) * COULOMB_MAX_ATOMS <= UINT32_MAX,
               "the hint has 32 bits for bytes");

/* Returns the array that comes next. Without a header it only adds up the bytes. */
static void *append(region *layout, size_t bytes, bool is_present) {
    const size_t start = layout->bytes;
    layout->bytes += is_present ? region_padded(bytes) : 0;
    return layout->header && is_present ? (char *)layout->header + start : NULL;
}

static region lay_out(region_shape shape, void *base) {
    region out = {.shape = shape, .header = base, .bytes = REGION_HEADER_BYTES};
    const size_t column = out.column_bytes = shape.atoms * array_element_bytes(shape.array_type);
    const size_t for_probes = region_column_bytes(&out, shape.max_probes);
    out.positions = append(&out, 3 * column, true);
    out.charges = append(&out, column, true);
    out.forces = append(&out, 3 * column, true);
    out.potentials = append(&out, column, true);
    out.charges_b = append(&out, column, shape.has_state_b);
    out.probe_positions = append(&out, 3 * for_probes, for_probes > 0);
    out.probe_fields = append(&out, 3 * for_probes, for_probes > 0);
    out.probe_potentials = append(&out, for_probes, for_probes > 0);
    out.indices = append(&out, shape.atoms * sizeof(int32_t), shape.is_patch);
    return out;
}

size_t region_bytes(region_shape shape) {
    return lay_out(shape, NULL).bytes;
}

coulomb_status region_map_bytes(int fd, size_t bytes, void **base, fault *why) {
    struct stat file;
    if (fd >= 0 && (fstat(fd, &file) != 0 || (size_t)file.st_size < bytes))
        return FAIL(why, COULOMB_E_PROTOCOL, "the shared region is too small for its arrays");
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    if (mapped == MAP_FAILED)
        return FAIL(why, COULOMB_E_MEMORY, "cannot map %zu bytes: %s", bytes, strerror(errno));
    *base = mapped;
    return COULOMB_OK;
}

coulomb_status region_map(int fd, region_shape shape, region *out, fault *why) {
    void *base = NULL;
    TRY(region_map_bytes(fd, region_bytes(shape), &base, why));
    *out = lay_out(shape, base);
    return COULOMB_OK;
}

void region_unmap(region *mapped) {
    if (mapped->header)
        munmap(mapped->header, mapped->bytes);
    *mapped = (region){0};
}

coulomb_status region_replace(const region *mapped, region *fresh, fault *why) {
    memcpy(fresh->header->cell, mapped->header->cell, sizeof fresh->header->cell);
    fresh->header->lambda = mapped->header->lambda;
    fresh->header->probe_count = mapped->header->probe_count;
    fresh->header->patch_atoms = mapped->header->patch_atoms;
    fresh->header->sequence = mapped->header->sequence;
    memcpy(fresh->positions, mapped->positions, mapped->bytes - REGION_HEADER_BYTES);
    if (mremap(fresh->header, fresh->bytes, fresh->bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
               mapped->header) != MAP_FAILED)
        return COULOMB_OK;
    fault_format(why, COULOMB_E_MEMORY, "cannot move a region: %s", strerror(errno));
    region_unmap(fresh);
    return COULOMB_E_MEMORY;
}

void region_copy(void *to, const void *from, size_t bytes) {
    if (to && from && to != from && bytes)
        memcpy(to, from, bytes);
}

uint32_t region_store_inputs(const region *mapped, const region_inputs *inputs) {
    const size_t column = region_step_bytes(mapped, inputs->atoms);
    const uint32_t for_state_b =
        mapped->shape.is_patch ? REGION_PATCH_CHARGES_B : REGION_NEW_CHARGES;
    region_copy(mapped->header->cell, inputs->cell, sizeof mapped->header->cell);
    region_copy(mapped->positions, inputs->positions, 3 * column);
    region_copy(mapped->charges, inputs->charges, column);
    region_copy(mapped->charges_b, inputs->charges_b, column);
    region_copy(mapped->indices, inputs->indices, inputs->atoms * sizeof(int32_t));
    region_copy(mapped->probe_positions, inputs->probe_positions,
                3 * region_column_bytes(mapped, inputs->probe_count));
    mapped->header->lambda = inputs->lambda;
    mapped->header->probe_count = (uint32_t)inputs->probe_count;
    mapped->header->patch_atoms = (uint32_t)inputs->atoms;
    mapped->header->sequence = inputs->sequence;
    return (inputs->positions ? REGION_NEW_POSITIONS : 0) |
           (inputs->charges ? REGION_NEW_CHARGES : 0) | (inputs->charges_b ? for_state_b : 0) |
           (inputs->cell && mapped->shape.is_patch ? REGION_PATCH_CELL : 0) |
           (inputs->wants_potentials ? REGION_POTENTIALS : 0);
}

size_t region_piece_bytes(const region *mapped) {
    const size_t pieces = region_pieces(mapped->shape.atoms, mapped->shape.array_type);
    return (3 * mapped->column_bytes / pieces / TILE_BYTES + 1) * TILE_BYTES;
}

void region_tell_stored(region_header *header, uint32_t ticket, size_t bytes) {
    atomic_store_explicit(&header->stored, (uint64_t)ticket << 32 | bytes, memory_order_release);
}

size_t region_stored_bytes(const region *mapped, uint32_t ticket) {
    const uint64_t hint = atomic_load_explicit(&mapped->header->stored, memory_order_acquire);
    const size_t told = (uint32_t)hint, whole = 3 * mapped->column_bytes;
    if (hint >> 32 != ticket || !told || !whole)
        return 0;
    const size_t piece = region_piece_bytes(mapped);
    return (told < whole ? told : whole - 1) / piece * piece;
}

/* In both handshakes each side stores its word and then loads the other's. Sequentially consistent
 * atomics see to it that at least one of them notices. */

bool region_submit(region_header *header, uint32_t ticket, uint32_t flags) {
    header->flags = flags;
    header->status = COULOMB_OK;
    header->notes = 0;
    atomic_store(&header->submitted, ticket);
    if (atomic_load(&header->stored)) /* tickets come round again */
        region_tell_stored(header, 0, 0);
    return atomic_load(&header->daemon_asleep) != 0;
}

bool region_is_done(const region_header *header, uint32_t ticket) {
    return atomic_load(&header->succeeded) == ticket || atomic_load(&header->finished) == ticket;
}

void region_sleep(region_header *header, uint32_t ticket, double seconds) {
    const struct timespec limit = clock_span(seconds);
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
