/* All that a back end needs to compute a system with one choice of parameters. */
#ifndef KERNELS_JOB_H
#define KERNELS_JOB_H

#include "kernels/cache.h"
#include "kernels/step.h"

#include <stdalign.h>

/* Coefficients. Tables with equal keys are equal; the key's last part is free for a back end. */
typedef struct table {
    cache_key key;
    size_t count;
    double range, pieces_per_unit; /* of a curve */
    alignas(64) double value[];
} table;

/* Each atom's partners in ascending order. Every pair appears under both of its atoms. */
typedef struct listed_pairs {
    int32_t *start; /* atoms + 1 entries */
    int32_t *partner;
    double *scale;
} listed_pairs;

typedef struct job {
    int atoms;
    int32_t method, precision;
    uint32_t terms;      /* never zero */
    bool allows_overlap; /* of charged atoms, which then lose their 1/r */
    job_constants constants;
    job_io io;
    double *planned_charges; /* scaled to unit norm */

    /* The split, 1/r = S(r) + remainder: S against r^2, and its filter against k^2. */
    const table *smooth, *filter;
    double cutoff; /* in the split's units */
    int bins[3];
    const listed_pairs *listed;

    /* PME. Fractional coordinates times to_mesh are those along the mesh's own basis. */
    int grid[3], order;
    int32_t to_mesh[9];
    double atoms_per_mesh_cell; /* where the atoms are */
    const table *window;
    const table *deconvolution[3]; /* for each wave number along an axis */

    /* The plain sum: wave numbers, with one of k and -k. */
    int modes;
    int (*mode)[3];
} job;

/* Reads exactly once, since the client may be writing. */
static inline double job_io_read(const job_io *io, const void *array, size_t index) {
    return io->array_type == COULOMB_FLOAT32 ? ((const volatile float *)array)[index]
                                             : ((const volatile double *)array)[index];
}

static inline bool job_uses_mesh(const job *work) {
    return (work->terms & COULOMB_TERM_MESH) && work->method == COULOMB_METHOD_PME;
}

static inline bool job_uses_waves(const job *work) {
    return (work->terms & COULOMB_TERM_MESH) && work->modes > 0;
}

static inline bool job_uses_real_space(const job *work) {
    return work->terms & (COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED);
}

static inline size_t job_bin_count(const job *work) {
    return (size_t)work->bins[0] * work->bins[1] * work->bins[2];
}

static inline size_t job_grid_points(const job *work) {
    return (size_t)work->grid[0] * work->grid[1] * work->grid[2];
}

static inline size_t job_spectrum_points(const job *work) {
    return (size_t)work->grid[0] * work->grid[1] * (work->grid[2] / 2 + 1);
}

#endif
