#include "client/lib/own_arrays.h"

#include "client/lib/copy.h"

/* A patch passes through the daemon's hands. */
bool own_arrays_meet_gpu(const coulomb_system *system) {
    return system->connection->daemon.shares_with_gpu && !system->members;
}

/* The daemon sends each piece on to the device while the next is stored. */
static void store_positions(coulomb_system *system, const char *from) {
    const region *memory = &system->memory;
    char *to = memory->positions;
    const size_t bytes = 3 * memory->column_bytes, piece = region_piece_bytes(memory);
    size_t done = 0;
    for (; done + piece < bytes; done += piece) {
        copy_to_device(to + done, from + done, piece);
        region_tell_stored(memory->header, system->ticket + 1, done + piece);
        if (!done && atomic_load(&memory->header->daemon_asleep))
            connection_ring(system->connection);
    }
    copy_to_device(to + done, from + done, bytes - done);
}

uint32_t own_arrays_store(coulomb_system *system, region_inputs inputs) {
    const region *memory = &system->memory;
    if (own_arrays_meet_gpu(system) && inputs.positions && inputs.positions != memory->positions) {
        store_positions(system, inputs.positions);
        inputs.positions = memory->positions;
    }
    return region_store_inputs(memory, &inputs);
}

uint32_t own_arrays_flags(const coulomb_system *system) {
    const void *forces = system->step.forces;
    return own_arrays_meet_gpu(system) && forces && forces != system->memory.forces
               ? REGION_NARROW_FORCES
               : 0;
}

void own_arrays_fetch(const coulomb_system *system) {
    const region *memory = &system->memory;
    const coulomb_step *step = &system->step;
    const size_t for_probes = region_column_bytes(memory, step->probe_count);
    const size_t column = region_step_bytes(memory, step->atoms);
    const double narrow_unit = memory->header->narrow_unit;
    if ((system->region_flags & REGION_NARROW_FORCES) && narrow_unit != 0)
        copy_widening(step->forces, memory->forces, 3 * memory->shape.atoms, narrow_unit);
    else
        region_copy(step->forces, memory->forces, 3 * column);
    region_copy(step->potentials, memory->potentials, column);
    region_copy(step->probe_fields, memory->probe_fields, 3 * for_probes);
    region_copy(step->probe_potentials, memory->probe_potentials, for_probes);
}
