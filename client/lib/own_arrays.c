#include "client/lib/own_arrays.h"

#include "client/lib/copy.h"

/* These two return where the array now is, or NULL if there is none. */

static const void *store(void *to, const void *from, size_t bytes) {
    if (from && from != to && bytes)
        copy_to_device(to, from, bytes);
    return from ? to : NULL;
}

/* The daemon sends each piece on to the device while the next is stored. */
static const void *store_positions(coulomb_system *system, const char *from) {
    const region *memory = &system->memory;
    char *to = memory->positions;
    if (!from || from == to)
        return from;
    const size_t bytes = 3 * memory->column_bytes, piece = region_piece_bytes(memory);
    size_t done = 0;
    for (; done + piece < bytes; done += piece) {
        copy_to_device(to + done, from + done, piece);
        region_tell_stored(memory->header, system->ticket + 1, done + piece);
        if (!done && atomic_load(&memory->header->daemon_asleep))
            connection_ring(system->connection);
    }
    copy_to_device(to + done, from + done, bytes - done);
    return to;
}

uint32_t own_arrays_store(coulomb_system *system, region_inputs inputs) {
    const region *memory = &system->memory;
    if (system->connection->shares_with_gpu) {
        inputs.positions = store_positions(system, inputs.positions);
        inputs.charges = store(memory->charges, inputs.charges, memory->column_bytes);
        inputs.charges_b = store(memory->charges_b, inputs.charges_b, memory->column_bytes);
        inputs.probe_positions = store(memory->probe_positions, inputs.probe_positions,
                                       3 * region_probe_bytes(memory, inputs.probe_count));
    }
    return region_store_inputs(memory, &inputs);
}

static void fetch(const coulomb_system *system, void *to, const void *from, size_t bytes) {
    if (!system->connection->shares_with_gpu)
        region_copy(to, from, bytes);
    else if (to && to != from && bytes)
        copy_from_device(to, from, bytes);
}

void own_arrays_fetch(const coulomb_system *system) {
    const region *memory = &system->memory;
    const coulomb_step *step = &system->step;
    const size_t for_probes = region_probe_bytes(memory, step->probe_count);
    fetch(system, step->forces, memory->forces, 3 * memory->column_bytes);
    fetch(system, step->potentials, memory->potentials, memory->column_bytes);
    fetch(system, step->probe_fields, memory->probe_fields, 3 * for_probes);
    fetch(system, step->probe_potentials, memory->probe_potentials, for_probes);
}
