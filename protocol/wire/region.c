#include "protocol/wire/region.h"

#include "protocol/model/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(3 * sizeof(double) * COULOMB_MAX_ATOMS <= UINT32_MAX,
               "the hint has 32 bits for bytes");

size_t region_bytes(array_shape shape) {
    return REGION_HEADER_BYTES + arrays_lay_out(&shape, NULL, &(step_arrays){0});
}

region region_at(array_shape shape, void *base) {
    region out = {.shape = shape, .header = base, .bytes = region_bytes(shape)};
    arrays_lay_out(&shape, (char *)base + REGION_HEADER_BYTES, &out.arrays);
    out.arrays.of[ARRAY_CELL] = out.header->cell;
    return out;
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

coulomb_status region_map(int fd, array_shape shape, region *out, fault *why) {
    void *base = NULL;
    TRY(region_map_bytes(fd, region_bytes(shape), &base, why));
    *out = region_at(shape, base);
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
    fresh->header->patch_inputs = mapped->header->patch_inputs;
    memcpy((char *)fresh->header + REGION_HEADER_BYTES,
           (char *)mapped->header + REGION_HEADER_BYTES, mapped->bytes - REGION_HEADER_BYTES);
    if (mremap(fresh->header, fresh->bytes, fresh->bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
               mapped->header) != MAP_FAILED)
        return COULOMB_OK;
    fault_format(why, COULOMB_E_MEMORY, "cannot move a region: %s", strerror(errno));
    region_unmap(fresh);
    return COULOMB_E_MEMORY;
}

void region_store(const region *mapped, const step_inputs *inputs, const array_shape *step,
                  array_set copied) {
    for (array_set rest = copied; rest;) {
        const array_name name = array_set_take(&rest);
        array_copy(name, step, mapped->arrays.of[name], inputs->arrays.of[name]);
    }
    mapped->header->lambda = inputs->lambda;
    mapped->header->probe_count = (uint32_t)inputs->probe_count;
    mapped->header->patch_atoms = (uint32_t)inputs->atoms;
    mapped->header->sequence = inputs->sequence;
    if (shape_is_patch(step))
        mapped->header->patch_inputs = further_input_bits(arrays_present(&inputs->arrays));
}

uint32_t region_store_inputs(const region *mapped, const step_inputs *inputs) {
    const array_shape step = shape_of_step(&mapped->shape, inputs->atoms, inputs->probe_count);
    const array_set named = arrays_present(&inputs->arrays);
    region_store(mapped, inputs, &step, arrays_among(named, false));
    return region_flags(named, &step);
}

void region_store_common(const region *patch, const step_inputs *first) {
    for (array_name name = 0; name < STEP_ARRAYS; name++)
        if (array_kinds[name].row != PER_ATOM)
            array_copy(name, &patch->shape, patch->arrays.of[name], first->arrays.of[name]);
}

uint32_t region_flags(array_set named, const array_shape *step) {
    return arrays_flags(
        shape_is_patch(step) ? named & ~arrays_among(MULTIPOLE_ARRAYS, false) : named, step);
}

array_set region_patch_inputs(uint32_t flags, uint32_t further_inputs) {
    array_set brought =
        arrays_among((array_set)further_inputs << ARRAY_WIDTHS & MULTIPOLE_ARRAYS, false);
    for (array_name name = ARRAY_CELL; name <= ARRAY_CHARGES_B; name++) {
        const array_kind *kind = &array_kinds[name];
        brought |= flags & (kind->patch_flag ? kind->patch_flag : kind->flag) ? ARRAY_BIT(name) : 0;
    }
    return brought;
}

bool region_returns(array_name name, uint32_t flags, const array_shape *step) {
    const array_kind *kind = &array_kinds[name];
    return kind->is_output && shape_has(step, name) && (flags & kind->flag) == kind->flag &&
           (kind->row != PER_PROBE || step->probes);
}

void region_tell_stored(region_header *header, uint32_t ticket, size_t bytes) {
    atomic_store_explicit(&header->stored, (uint64_t)ticket << 32 | bytes, memory_order_release);
}

size_t region_stored_bytes(const region *mapped, uint32_t ticket) {
    const uint64_t hint = atomic_load_explicit(&mapped->header->stored, memory_order_acquire);
    const size_t told = (uint32_t)hint, whole = array_bytes(ARRAY_POSITIONS, &mapped->shape);
    if (hint >> 32 != ticket || !told || !whole)
        return 0;
    const size_t piece = position_piece_bytes(&mapped->shape);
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
