/* What a back end gets of a batch. Its stages read the caller's values, but take every count and
 * place from here. Valid in C, C++ and CUDA. */
#ifndef KERNELS_BATCH_WORK_H
#define KERNELS_BATCH_WORK_H

#include "protocol/model/bounds.h"

#include <stdbool.h>
#include <stddef.h>

/* What the energy depends on. The cells have a row for each system, and the rest for each atom. */
enum { OF_POSITIONS, OF_CHARGES, OF_WIDTHS, OF_DIPOLES, OF_QUADRUPOLES, OF_CELLS, VARIABLES };

enum { MOST_PARTS = 1 << MAX_BATCH_DIRECTIONS }; /* of a jet; see math/dual.h */

/* In memory that the back end reaches. What is absent, or not wanted, is NULL. */
typedef struct batch_arrays {
    const void *value[VARIABLES], *directions[VARIABLES];
    void *derivative[VARIABLES], *energies;
    const int32_t *first_partner, *partner; /* as in listed_pairs */
    const double *listed_scale;
    int32_t array_type, totals_type; /* the second is that of cells, energies and virials */
    int32_t atoms, systems;
    int32_t order;        /* the number of directions */
    int32_t rank;         /* the highest of a moment that is given, or differentiated by */
    bool gives_gradients; /* COULOMB_BATCH_GRADIENTS */
} batch_arrays;

/* A stage works on tiles. Each belongs to one system, and is a warp's on a GPU. */
enum {
    ATOM_TILES,
    COLUMN_TILES,
    PLAIN_TILES,
    STENCIL_TILES,
    WAVE_TILES,
    MESH_TILES,
    FOLD_TILES,
    TILINGS,
};

/* What a tile holds. */
enum {
    SURVEYED_ATOMS = 128,
    TILE_ATOMS = 32,
    TILE_COLUMNS = 4,
    TILE_PLAIN_ATOMS = 8,
    TILE_STENCILS = 4,
    TILE_RUNS = 4,
    TILE_ENTRIES = 192, /* of a mesh, each a complex number */
    FOLDED_ROWS = 64,
};

/* A run is so many wave vectors in a row along the third reciprocal vector. */
enum { RUN_LENGTH = 8 };

/* Each tile leaves a row of readings. A system's rows are folded into one: those before the mark
 * are added, and of the others the largest is kept. */
enum {
    SURVEY_NET_CHARGE,                             /* a jet */
    SURVEY_SMEAR = SURVEY_NET_CHARGE + MOST_PARTS, /* a jet: charges times squared widths */
    SURVEY_SQUARES = SURVEY_SMEAR + MOST_PARTS,    /* of charges, dipoles and quadrupoles */
    SURVEY_FOURTH_POWERS = SURVEY_SQUARES + 3,     /* of charges */
    SURVEY_CHARGED,                                /* atoms with a moment that is not 0 */
    SURVEY_SOURCES,                                /* and those whose moments have a direction */
    SURVEY_MARK,
    SURVEY_SOURCES_REACH = SURVEY_MARK,      /* up each axis of the frame, then down it */
    SURVEY_REACH = SURVEY_SOURCES_REACH + 6, /* likewise of all atoms */
    SURVEY_LARGEST = SURVEY_REACH + 6,       /* by direction, from the value on; by variable */
    SURVEY_CELL = SURVEY_LARGEST + (1 + MAX_BATCH_DIRECTIONS) * VARIABLES,
    SURVEY_FLAW = SURVEY_CELL + 9,
    SURVEY_READINGS,
};

/* The first two are in the caller's units. The others are sums over sources, in the plan's. */
enum {
    SUMMED_ENERGY,
    SUMMED_VIRIAL,
    SUMMED_FORCES = SUMMED_VIRIAL + 9, /* squared */
    SUMMED_CALM_FORCES,                /* the same, with close contacts cut down */
    SUMMED_TERMS,                      /* the squares of their pairs' terms */
    SUMMED_POTENTIALS,                 /* squared */
    SUMMED_FAR_POTENTIALS,             /* the same of the sum over waves alone */
    SUMMED_PLAIN_ENERGY,               /* whatever the directions */
    SUMMED_NEIGHBOURS,                 /* products of squared strengths, inside the cutoff */
    SUMMED_CANDIDATES,
    SUMMED_CROWDING, /* the others in its bin, over an even share */
    SUMMED_POWER,    /* the squared structure factor, weighted by its share of the error */
    SUMMED_WEIGHTS,  /* those weights */
    SUMMED_MARK,
    SUMMED_MOST_CANDIDATES = SUMMED_MARK,
    SUMMED_FLAW,
    SUMMED_READINGS,
};

/* What is wrong with a system, as a reading: the first by kind and atom is the largest. So a
 * reading of 0, which no stage writes, outlasts all others. */
enum { FLAW_UNREAD, FLAW_VALUE, FLAW_QUADRUPOLE, FLAW_COINCIDENCE, FLAW_OVERFLOW };
#define FLAW(kind, atom, other) (-((kind)*0x1p48 + (atom)*0x1p24 + (other)))
#define NO_FLAW (-0x1p52)

typedef struct batch_outline {
    int32_t number; /* in the batch */
    int32_t boundary, first_atom, atoms;
    int32_t first_row, rows;
} batch_outline;

enum { SUM_NOTHING, SUM_DIRECT, SUM_WAVES, SUM_MESH };
enum { MOST_PASSES = 9, MOST_RADIX = 16 };
#define IS_RADIX(number) ((number) != 11 && (number) != 13)

#define LOW_WORD_SCALE 0x1p36

/* A transform has up to three passes along each axis. */
typedef struct fourier_pass {
    int16_t radix, axis;
    int32_t done; /* the product of the axis's earlier radices */
} fourier_pass;

/* Lets the pairs' walk reject a candidate with one load. Its coordinates wrap round. */
typedef struct __attribute__((aligned(16))) beacon {
    uint32_t ticks[3];
    float square; /* of its strength; 0 only if it has no moment */
} beacon;

enum { WINDOW_ORDER = 8, WINDOW_TERMS = 26 };

typedef struct batch_window {
    double rows[WINDOW_ORDER * (WINDOW_ORDER + 1)]; /* as window_at() reads them */
    double series[WINDOW_TERMS];                    /* of its transform, in the angle's square */
} batch_window;

typedef struct wave_run {
    int32_t first[3], count;
} wave_run;

/* The columns of jets that a system keeps of its atoms. */
#define SOURCE_COLUMNS(rank) ((rank) == 0 ? 2 : (rank) == 1 ? 5 : 11)
#define MONOMIALS(degree) (((degree) + 1) * ((degree) + 2) * ((degree) + 3) / 6)
enum { FRAME_JETS = 28, PLAIN_TOTALS = 13 };

/* Sorted atoms have slots: sources first, by bin and then by number. An array with several values
 * for each holds one column after another. Unless it has a type, it holds jets. */
typedef struct batch_memory {
    int32_t *bin_counts, *column_counts; /* these and the mesh start as zeros */
    int32_t *bin_starts;
    int32_t *bin_of, *slot_of; /* by atom */
    double *placing;           /* by atom: fractional coordinates, and the cells taken off them */
    int32_t *filed, *atom_of;
    beacon *beacons;
    double *positions;         /* as given */
    uint64_t *turns;           /* fractional coordinates in fixed point */
    void *labels, *plain_sums; /* see sort.h and plain_pairs.h */
    void *sources, *motions, *drifts, *moments, *strides;
    void *frame, *wide_frame; /* the second in double precision */
    wave_run *runs;
    void *waves;
    const batch_window *window;   /* NULL for B-splines */
    void *window_rows, *undoings; /* in reals; see window.h */
    int64_t *mesh;
    void *spectrum;
} batch_memory;

/* One way to sum one system. Its units of length and charge are powers of 2, near the distance
 * between atoms and the largest source. Its cell is reduced, has the periodic vectors first, and
 * pads the others, which are at right angles to all. */
typedef struct batch_plan {
    int32_t method, periodic_axes, sources;
    bool has_widths, has_plain_pairs;
    double per_length, per_charge, per_direction[MAX_BATCH_DIRECTIONS];
    double coulomb_constant; /* NaN if a direction is not finite, which spoils every result */
    double change[9];        /* of the caller's cell vectors into the periodic ones */
    double cell[9], reciprocal[9], origin[3];
    double near[3]; /* along open vectors, an atom that is further out is summed directly */
    double net_charge[MOST_PARTS], smear[MOST_PARTS];
    double quadrupole_noise; /* in the caller's units */

    double alpha, cutoff;
    double reach[3]; /* the cutoff, in fractional coordinates */
    double first_bin[3], bins_per_cell[3];
    int32_t bins[3], most_candidates;
    double ticks_per_length;
    uint32_t cell_ticks[9];
    double coincident_r2;                   /* two charges that are closer are refused */
    float per_tick, cutoff2, rounded_alpha; /* so that no pair has to convert them */
    float close_r2;                         /* of pairs that ticks do not resolve */
    double calm_force2;

    double radius, wave_cutoff; /* the first truncates 1/r in a padded cell */
    int32_t top[2], row_runs, runs;
    int32_t grid[3], order, passes;
    fourier_pass pass[MOST_PASSES];
    double mesh_scale[MOST_PARTS];
    bool has_low_words; /* a second mesh holds what the first one's fixed point rounds off */

    const batch_window *own_window; /* in the host's memory, and only for the host */
    batch_memory memory;
} batch_plan;

/* Some systems that go through the stages together. */
typedef struct batch_work {
    batch_arrays arrays;
    int32_t systems;
    bool is_double;
    const batch_outline *outlines;
    const batch_plan *plans;            /* NULL for a survey */
    const int32_t *first_tile[TILINGS]; /* of each system */
    int32_t tiles[TILINGS];
    int32_t most_rows, most_passes; /* of one system */
    double *rows;
    double *readings; /* pinned: a row for each system */
} batch_work;

/* Copies of whole 32-bit words. One from NULL writes zeros. */
enum { MOST_COPIES = 2 * VARIABLES };

typedef struct batch_copies {
    int32_t count;
    struct {
        void *to;
        const void *from;
        size_t words;
    } each[MOST_COPIES];
} batch_copies;

static inline void add_copy(batch_copies *copies, void *to, const void *from, size_t bytes) {
    if (!to || !bytes)
        return;
    copies->each[copies->count].to = to;
    copies->each[copies->count].from = from;
    copies->each[copies->count++].words = bytes / sizeof(uint32_t);
}

static inline int tiles_for(int64_t count, int per_tile) {
    return (int)((count + per_tile - 1) / per_tile);
}

#endif
