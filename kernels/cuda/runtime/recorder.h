/* Records the kernels of a step on branches, while its stream is being captured. */
#ifndef KERNELS_CUDA_RUNTIME_RECORDER_H
#define KERNELS_CUDA_RUNTIME_RECORDER_H

#include "kernels/cuda/runtime/instance.h"

/* Each pass's far field has the branch of its number. The first stays on the system's stream. */
enum { BRANCH_PAIRS = PASSES, BRANCH_BESIDE_PAIRS, BRANCHES };

typedef struct recorder {
    const instance *system;
    const device_job *routed; /* the system's, with the arrays that this graph uses */
    int set;                  /* GRAPHS_* bits */
    step_kind kind;
    cudaStream_t side[BRANCHES]; /* NULL unless forked */
    cudaEvent_t mark;
} recorder;

/* A branch that has not been forked is the system's stream. */
cudaStream_t stream_of(const recorder *self, int branch);
coulomb_status fork_off(recorder *self, int from, int branch, fault *why);
coulomb_status join_branches(const recorder *self, fault *why);

cudaError_t end_stage(const recorder *self, int stage);

/* Between a pass's mesh and a spectrum, with cuFFT. */
coulomb_status record_cufft(const recorder *self, const device_channel *pass,
                            fft_direction direction, void *grid, void *spectrum, fault *why);

/* These two are on the pass's branch. The first leads from a charge mesh to its potential, and the
 * second is all of point charges' far field. */
coulomb_status record_transforms(const recorder *self, const device_channel *pass, fault *why);
coulomb_status record_far_field(const recorder *self, const device_channel *pass, fault *why);

/* The job is the routed one, or says where else the fields lie. */
coulomb_status record_ending(const recorder *self, const device_job *ending, fault *why);

/* All of a step of point charges after its sort. The job is as for record_ending. */
coulomb_status record_point_sums(recorder *self, const device_job *ending, fault *why);

coulomb_status record_point_charges(recorder *self, fault *why);
coulomb_status record_multipoles(recorder *graph, fault *why);

#endif
