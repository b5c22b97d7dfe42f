/* A job as the kernels see it, and their launchers. Valid in C and CUDA. */
#ifndef KERNELS_CUDA_DEVICE_JOB_H
#define KERNELS_CUDA_DEVICE_JOB_H

#include "kernels/math/curve.h"
#include "kernels/math/totals.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel that adds up energies has at most this many blocks, each with a row of partial sums. */
enum { MAX_SUM_ROWS = 1056 };

/* Enough reads in flight to fill the bus. */
enum { MAX_LOAD_BLOCKS = 96 };

/* What every block of the first kernel needs. Each has a copy, since the host serves reads of one
 * cache line one after another. */
typedef struct step_head {
    double to_fractional[9];
    uint64_t flags;
    char rest_of_line[48];
} step_head;

/* Pinned, and mapped by the daemon alone. */
typedef struct mailbox {
    step_head head[MAX_LOAD_BLOCKS];
    step_input step;
    char apart[128];
    unsigned long long spread_work;
    step_problem outcome; /* OUTCOME_PENDING until the step's last kernel writes it */
} mailbox;

#define OUTCOME_PENDING (NO_PROBLEM - 1)
#define WHOLE_FORCE_SHARE 0x1p40

/* What one kernel of a step leaves for the next. */
typedef struct device_state {
    step_input step;
    charge_sums charges;
    double grid_scale; /* fixed-point units for one charge unit */
    step_problem problem;
    unsigned long long spread_work;         /* grows as the sort goes stale */
    unsigned long long force_shares;        /* of least_force_squares, which is WHOLE_FORCE_SHARE */
    unsigned long long largest_charge_bits; /* these two are zero between steps */
    unsigned loads_done;
} device_state;

/* Untyped arrays hold floats in mixed precision and doubles otherwise. */
typedef struct device_job {
    int atoms;
    bool is_double, allows_overlap;
    uint32_t terms;
    job_constants constants;
    job_io io; /* host memory, by its device addresses */
    mailbox *mail;
    int load_blocks;

    device_state *state;
    void *atom; /* in the caller's order */
    const double *planned_charges;
    double *charge_rows, *mesh_rows, *pair_rows;
    int mesh_row_count, pair_row_count;

    int bins[3], bin_count;
    int *bin_fill; /* zero between sorts */
    int *bin_start, *arrival;
    unsigned long long *sort_key;
    int *order_of_atoms;
    void *sorted_atom; /* only for real-space pairs */

    curve smooth, filter;
    double cutoff;
    const int32_t *listed_start, *listed_partner;
    const double *listed_scale;
    void *pair_field; /* field and potential at each atom, or NULL */

    int grid[3], order; /* order is 0 without a mesh */
    int32_t to_mesh[9];
    const void *window, *deconvolution[3];
    double mesh_headroom;
    size_t grid_vectors; /* of 16 bytes, that cover real_grid */
    void *real_grid, *spectrum;

    int modes;
    const int *mode;
    void *wave_field; /* like pair_field */
} device_job;

/* The blocks, and so the rows of sums, that a launcher will use. */
int load_row_count(const device_job *job);
int solve_row_count(const device_job *job);
int waves_row_count(const device_job *job);
int pairs_row_count(const device_job *job);

/* Fails if the module holds no code for the current device. */
cudaError_t check_kernels_fit_device(void);

cudaError_t launch_load(const device_job *job, cudaStream_t stream);
cudaError_t launch_sort(const device_job *job, cudaStream_t stream);
cudaError_t launch_pairs(const device_job *job, cudaStream_t stream);
cudaError_t launch_spread(const device_job *job, const double *host_window, cudaStream_t stream);
cudaError_t launch_solve(const device_job *job, cudaStream_t stream);
cudaError_t launch_waves(const device_job *job, cudaStream_t stream);
cudaError_t launch_finish(const device_job *job, cudaStream_t stream);
cudaError_t launch_publish(const device_job *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
