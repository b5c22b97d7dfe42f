/* What a back end gets of a batch: a part, which is some whole systems, checked and ready to sum.
 * It is the engine's own memory, so a back end may trust it. Valid in C and CUDA. */
#ifndef KERNELS_BATCH_PART_H
#define KERNELS_BATCH_PART_H

#include "protocol/model/bounds.h"

#include <stdalign.h>
#include <stdbool.h>

/* A run is RUN_LENGTH wave vectors in a row along the third reciprocal vector: one sine and cosine
 * and a recurrence give all their phases. A tile is TILE atoms, or TILE runs, of one system. */
enum { RUN_LENGTH = 12, TILE = 32 };

enum {
    PART_SYSTEMS = 1024,
    PART_ATOMS = MAX_BATCH_SYSTEM_ATOMS,
    PART_RUNS = MAX_BATCH_SYSTEM_RUNS,
    PART_ATOM_TILES = PART_ATOMS / TILE + PART_SYSTEMS,
    PART_RUN_TILES = PART_RUNS / TILE,
};

/* What is wrong with a system: an atom's number, and its partner's or RESULT_OVERFLOWS. The least
 * of several is reported, so that the message is repeatable. */
#define FLAW(atom, partner) ((uint32_t)(atom) << 16 | (uint32_t)(partner))
#define NO_FLAW 0xffffffffU
enum { RESULT_OVERFLOWS = 0xffff };

typedef struct batch_atom {
    alignas(16) double place[3]; /* fractional, from -1/2 to 1/2; Cartesian in an open system */
    double charge;
} batch_atom;

/* In the caller's units. An open system has only the members from coincident_r2 on. */
typedef struct batch_system {
    double cell[9];       /* reduced; a slab's third vector is its padded normal */
    double reciprocal[9]; /* by rows, with 2 pi */
    double normal[3];     /* a slab's unit normal, or zero */
    double height;        /* a slab's padded height, or zero */
    double alpha, cutoff, wave_cutoff, inverse_volume;
    double reach[3];          /* the cutoff over each width */
    double uniform_potential; /* of the background, or of a slab's k = 0 mode */
    int32_t top[2];           /* the highest wave numbers along the first two vectors */

    double coincident_r2;
    bool is_open;
    int32_t atoms, runs;
    int32_t first_atom, first_atom_tile, first_run_tile; /* in the part */
} batch_system;

/* Pinned memory, from the part's first atom or system on. NULL if it is not wanted. */
typedef struct batch_results {
    void *forces, *potentials;
    double *energies, *virials;
    double coulomb_constant;
    int32_t array_type;
} batch_results;

typedef struct batch_part {
    const struct batch_request *request; /* only for the host, to learn of a cancellation */
    batch_results results;
    int32_t systems, atoms, atom_tiles, run_tiles;
    uint16_t system_of_atom_tile[PART_ATOM_TILES], system_of_run_tile[PART_RUN_TILES];
    batch_system system[PART_SYSTEMS];
    batch_atom atom[PART_ATOMS];
    uint32_t flaw[PART_SYSTEMS]; /* the back end's to write */
} batch_part;

static inline int tiles_for(int count) {
    return (count + TILE - 1) / TILE;
}

#endif
