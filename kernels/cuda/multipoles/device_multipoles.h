/* What a system of multipoles adds to its device_job, and the launchers of its stages. The formulas
 * are in math/multipoles/. Valid in C and CUDA. */
#ifndef KERNELS_CUDA_MULTIPOLES_DEVICE_MULTIPOLES_H
#define KERNELS_CUDA_MULTIPOLES_DEVICE_MULTIPOLES_H

#include "kernels/cuda/device_job.h"
#include "kernels/math/multipoles/work.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What the blocks of a sweep leave for the last of them. Zero between sweeps. */
typedef struct sweep_tally {
    step_problem complement; /* of the least problem */
    unsigned blocks_done;
} sweep_tally;

typedef struct device_multipoles {
    multipole_work work;
    void *sorted_source; /* NULL without a pair list */

    sweep_tally *tally;
    double *tally_rows;
    stage_output near, far; /* all effects, as fields. The rows are of pairs, and by TERM_* */

    void *virial_spectrum[CHANNELS];
    void *wave; /* the plain sum's */
} device_multipoles;

/* A sweep goes over the atoms once. See math/multipoles/solver.h. */
typedef enum sweep_kind {
    SWEEP_LOAD_SOURCES,
    SWEEP_LOAD_SOLVER,
    SWEEP_GUESS,
    SWEEP_APPLY_GUESS,
    SWEEP_APPLY,
    SWEEP_TURN,
    SWEEP_PRODUCT,
    SWEEP_ADVANCE,
    SWEEP_RESIDUAL,
    SWEEP_JUDGE_GUESS,
    SWEEP_JUDGE,
    SWEEP_COMBINE,
    SWEEP_KINDS,
} sweep_kind;

/* A channel's effects at some detail. At DETAIL_FORCES they go to the fields of its own stages. */
typedef struct effect_order {
    const device_multipoles *all;
    const device_channel *channel;
    const pair_potential *potential;
    multipole_detail detail;
} effect_order;

int sweep_row_count(int rows);

cudaError_t launch_sweep(const device_multipoles *all, const device_channel *coulomb,
                         sweep_kind kind, cudaStream_t stream);
/* Between a turn and its product, which needs the totals for the background. */
cudaError_t launch_total_direction(const effect_order *order, cudaStream_t stream);
cudaError_t launch_sort_sources(const effect_order *order, cudaStream_t stream);
cudaError_t launch_pair_effects(const effect_order *order, cudaStream_t stream);
cudaError_t launch_direct_effects(const effect_order *order, cudaStream_t stream);
cudaError_t launch_listed_effects(const effect_order *order, cudaStream_t stream);
cudaError_t launch_wave_effects(const effect_order *order, cudaStream_t stream);

/* The slot is one of the virial's, or UNSTRAINED; see math/multipoles/far.h. */
cudaError_t launch_spread_sources(const effect_order *order, const double *host_window, int slot,
                                  cudaStream_t stream);
cudaError_t launch_solve_virial(const effect_order *order, int slot, cudaStream_t stream);
cudaError_t launch_gather_effects(const effect_order *order, int slot, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
