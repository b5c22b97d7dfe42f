/* The memory through which a system's steps pass. docs/protocol.md gives the handshakes.
 * A local client maps it too and may write anywhere, so the daemon trusts nothing that it holds. */
#ifndef PROTOCOL_WIRE_REGION_H
#define PROTOCOL_WIRE_REGION_H

#include "protocol/model/fault.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { REGION_VERSION = 1, REGION_HEADER_BYTES = 4096 };

/* Bits of region_header.flags beside COULOMB_STEP_*. */
enum {
    REGION_NEW_POSITIONS = 1 << 16,
    REGION_NEW_CHARGES = 1 << 17,
    REGION_POTENTIALS = 1 << 18,
    REGION_NARROW_FORCES = 1 << 19, /* see narrow_unit */
    /* What a patch brings. Its REGION_NEW_CHARGES is for the first state alone. */
    REGION_PATCH_CHARGES_B = 1 << 20,
    REGION_PATCH_CELL = 1 << 21,
};

/* Each writer has cache lines of its own. The public structs have room to grow in place. */
typedef struct region_header {
    alignas(128) _Atomic uint32_t submitted; /* the client's ticket: raising it starts a step */
    uint32_t flags;
    double cell[9];
    double lambda;
    uint32_t probe_count;
    uint32_t patch_atoms; /* these two are a member's */
    uint64_t sequence;    /* counts its steps from 1, whatever becomes of them or of the daemon */

    alignas(128) _Atomic uint32_t client_asleep;
    alignas(128) _Atomic uint32_t daemon_asleep;

    alignas(128) _Atomic uint32_t succeeded; /* the ticket, from the device, on success only */
    _Atomic uint32_t finished;               /* the ticket, from the daemon, on any outcome */
    coulomb_status status;                   /* the client clears these two before each step */
    uint32_t notes;
    double narrow_unit; /* unless it is 0, narrow forces are floats in this unit */

    alignas(512) coulomb_result result;
    alignas(512) coulomb_plan plan;
    alignas(512) char error_text[FAULT_TEXT_BYTES];

    alignas(128) _Atomic uint64_t stored; /* the client's hint: a ticket, and bytes of positions */
} region_header;

_Static_assert(sizeof(region_header) <= REGION_HEADER_BYTES, "the arrays follow the header");

/* What a system's steps can hold. */
typedef struct region_shape {
    uint64_t atoms, max_probes;
    int32_t array_type;
    bool has_state_b;
    bool is_patch; /* atoms is then the most that a step brings */
} region_shape;

/* A mapped region. Arrays start on, and are padded to, 256 bytes. */
typedef struct region {
    region_shape shape;
    region_header *header;
    void *positions, *charges, *forces, *potentials;
    void *charges_b, *probe_positions, *probe_fields, *probe_potentials; /* NULL if it has none */
    int32_t *indices;                                                    /* likewise */
    size_t column_bytes; /* one value for each atom */
    size_t bytes;
} region;

/* What a step brings. Arrays are NULL unless they are new. */
typedef struct region_inputs {
    const void *cell, *positions, *charges, *charges_b, *probe_positions, *indices;
    uint64_t atoms; /* a patch's; otherwise 0 or the system's */
    uint64_t probe_count, sequence;
    double lambda;
    bool wants_potentials;
} region_inputs;

static inline size_t array_element_bytes(int32_t array_type) {
    return array_type == COULOMB_FLOAT32 ? sizeof(float) : sizeof(double);
}

static inline size_t region_padded(size_t bytes) {
    return (bytes + 255) & ~(size_t)255;
}

/* One value for each of that many atoms or probes. */
static inline size_t region_column_bytes(const region *mapped, uint64_t count) {
    return count * array_element_bytes(mapped->shape.array_type);
}

/* The shape of the arrays of a valid step that names so many atoms. */
static inline region_shape region_step_shape(const region *mapped, uint64_t atoms) {
    region_shape shape = mapped->shape;
    shape.atoms = shape.is_patch ? atoms : shape.atoms;
    return shape;
}

/* One value for each of that step's atoms. */
static inline size_t region_step_bytes(const region *mapped, uint64_t atoms) {
    return region_column_bytes(mapped, region_step_shape(mapped, atoms).atoms);
}

size_t region_bytes(region_shape shape);

/* These two map the file, or with fd -1 private zeroed memory. */
coulomb_status region_map_bytes(int fd, size_t bytes, void **base, fault *why);
coulomb_status region_map(int fd, region_shape shape, region *out, fault *why);
void region_unmap(region *mapped);

/* Moves a fresh region of the same shape to this one's address, with this one's arrays and step.
 * The fresh mapping is gone whatever the outcome. */
coulomb_status region_replace(const region *mapped, region *fresh, fault *why);

/* Into or out of a region; nothing if either side is NULL or the array is already in place. */
void region_copy(void *to, const void *from, size_t bytes);

/* Copies in each valid input that is not already in place. Returns the REGION_* bits for them. */
uint32_t region_store_inputs(const region *mapped, const region_inputs *inputs);

/* Positions cross to a GPU in pieces while the client stores the rest. The step reads the last
 * piece itself. A small array is all one piece, and so are floats: to look for pieces slows every
 * step. */
static inline size_t region_pieces(uint64_t atoms, int32_t array_type) {
    /* Starting a transfer takes as long as storing 50 kB. */
    enum { LEAST_PIECE_BYTES = 100000, MOST_PIECES = 16 };
    const size_t fitting =
        array_type == COULOMB_FLOAT64 ? 3 * sizeof(double) * atoms / LEAST_PIECE_BYTES : 0;
    return fitting < 1 ? 1 : fitting < MOST_PIECES ? fitting : MOST_PIECES;
}

size_t region_piece_bytes(const region *mapped);

/* Tells that so many leading bytes of the next ticket's positions are final. */
void region_tell_stored(region_header *header, uint32_t ticket, size_t bytes);

/* How many of those fill pieces other than the last, whatever the client has told. */
size_t region_stored_bytes(const region *mapped, uint32_t ticket);

/* The client's side: starts a step. Returns whether the daemon is asleep and must be rung. */
bool region_submit(region_header *header, uint32_t ticket, uint32_t flags);
bool region_is_done(const region_header *header, uint32_t ticket);
/* Sleeps until the step ends or the time has passed. May return early. */
void region_sleep(region_header *header, uint32_t ticket, double seconds);
/* The result or the failure of a step that is done, and that was submitted with these flags. */
coulomb_status region_outcome(const region_header *header, uint32_t flags, coulomb_result *result,
                              fault *why);

/* The daemon's side: ends the step, with a failure unless that is NULL, and wakes the client. */
void region_finish(region_header *header, uint32_t ticket, const fault *failure);

#endif
