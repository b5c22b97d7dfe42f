/* Records a step as one graph. What is in brackets is only in the graph that builds the lists.
 *
 *     load - [sort] -+- spread - transforms - gather -+- probes - finish - publish
 *                    +- [search] - pairs -------------+
 *                    +- spread - transforms - gather -+    a second state, and dispersion
 */
#include "kernels/cuda/runtime/instance.h"

/* Each pass's far field has the branch of its number. The first stays on the system's stream. */
enum { BRANCH_PAIRS = PASSES, BRANCHES };

/* Needed only while recording. */
typedef struct recorder {
    const instance *system;
    const device_job *routed; /* the system's, with the arrays that this graph uses */
    step_kind kind;
    bool is_timed;               /* so all goes on one stream, with a stamp after each stage */
    cudaStream_t side[BRANCHES]; /* NULL unless forked */
    cudaEvent_t mark;
} recorder;

static coulomb_status follow(const recorder *self, cudaStream_t first, cudaStream_t then,
                             fault *why) {
    TRY_CUDA(cudaEventRecord(self->mark, first));
    TRY_CUDA(cudaStreamWaitEvent(then, self->mark, 0));
    return COULOMB_OK;
}

static coulomb_status fork_off(recorder *self, int branch, fault *why) {
    const instance *system = self->system;
    if (self->routed->channel->traits.is_serial || self->is_timed)
        return COULOMB_OK;
    TRY_CUDA_MAKE(self->side[branch],
                  cudaStreamCreateWithPriority(&self->side[branch], cudaStreamNonBlocking,
                                               system->side_priority - (branch != BRANCH_PAIRS)));
    return follow(self, system->stream, self->side[branch], why);
}

static cudaStream_t stream_of(const recorder *self, int branch) {
    return self->side[branch] ? self->side[branch] : self->system->stream;
}

static cudaError_t end_stage(const recorder *self, int stage) {
    return self->is_timed ? launch_stamp(self->routed, stage, false, self->system->stream)
                          : cudaSuccess;
}

static coulomb_status record_cufft(const instance *self, const device_channel *pass,
                                   cudaStream_t stream, fault *why) {
    fft_plans *plans = self->fft[pass->which];
    void *work_area = self->fft_work_area[pass->pass];
    TRY(fft_capture(plans, FFT_FORWARD, pass->mesh.real_grid, pass->reciprocal.spectrum, work_area,
                    stream, why));
    TRY_CUDA(launch_solve(pass, stream));
    TRY(fft_capture(plans, FFT_BACKWARD, pass->mesh.real_grid, pass->reciprocal.spectrum, work_area,
                    stream, why));
    for (int c = 0; c < 3 && pass->mesh.is_ik; c++)
        TRY(fft_capture(plans, FFT_BACKWARD, pass->mesh.field_grid[c], pass->mesh.field_spectrum[c],
                        work_area, stream, why));
    return COULOMB_OK;
}

static coulomb_status record_far_field(const recorder *self, const device_channel *pass,
                                       cudaStream_t stream, fault *why) {
    const job_channel *work = &self->system->work->channel[pass->which];
    if (uses_waves(work)) {
        TRY_CUDA(launch_solve_modes(pass, stream));
        TRY_CUDA(launch_sum_modes(pass, stream));
        TRY_CUDA(end_stage(self, STAGE_SOLVE));
        return COULOMB_OK;
    }
    TRY_CUDA(launch_spread(pass, work->window->value, stream));
    TRY_CUDA(end_stage(self, STAGE_SPREAD));
    if (pass->mesh.has_own_transform)
        TRY_CUDA(launch_transforms(pass, stream));
    else
        TRY(record_cufft(self->system, pass, stream, why));
    TRY_CUDA(end_stage(self, STAGE_SOLVE));
    if (!pass->mesh.gathers_early)
        return COULOMB_OK;
    if (pass->mesh.is_ik)
        TRY_CUDA(launch_gather(pass, stream));
    else
        TRY_CUDA(launch_gather_tiles(pass, work->window->value, stream));
    TRY_CUDA(end_stage(self, STAGE_FINISH));
    return COULOMB_OK;
}

static coulomb_status record_pairs(const recorder *self, cudaStream_t stream, fault *why) {
    const device_job *on_device = self->routed;
    const job_channel *work = self->system->work->channel;
    if (on_device->channel[PASS_STATE_B].list.clusters)
        TRY_CUDA(launch_follow_sort(&on_device->channel[PASS_STATE_B], stream));
    if (on_device->built_atom && self->kind == KIND_SORTING) {
        TRY_CUDA(launch_search(on_device, stream));
        TRY_CUDA(end_stage(self, STAGE_SEARCH));
    }
    for (int state = 0; state < on_device->constants.states; state++)
        if (uses_direct_sum(&work[CHANNEL_COULOMB]))
            TRY_CUDA(launch_direct(&on_device->channel[pass_of_state(state)], stream));
    TRY_CUDA(launch_pairs(on_device, &work[CHANNEL_COULOMB].potential, &work[CHANNEL_VDW].potential,
                          stream));
    TRY_CUDA(end_stage(self, STAGE_PAIRS));
    return COULOMB_OK;
}

static coulomb_status record_probes(const instance *self, const device_job *on_device, fault *why) {
    const job_channel *work = &self->work->channel[CHANNEL_COULOMB];
    TRY_CUDA(launch_load_probes(on_device, self->stream));
    for (int state = 0; state < on_device->constants.states; state++) {
        device_channel view = on_device->channel[pass_of_state(state)];
        view.has_probes = true;
        view.atoms = on_device->io.max_probes;
        view.atom = on_device->probe_atom;
        view.reciprocal.out.field = on_device->probe_far_field[state];
        if (uses_mesh(work))
            TRY_CUDA(launch_gather(&view, self->stream));
        if (uses_waves(work))
            TRY_CUDA(launch_sum_modes(&view, self->stream));
    }
    TRY_CUDA(launch_sum_probes(on_device, &work->potential, self->stream));
    return COULOMB_OK;
}

/* Branches start in the order in which they were recorded, so the longest chain comes first. */
static coulomb_status record(recorder *self, fault *why) {
    const instance *system = self->system;
    TRY_CUDA(end_stage(self, STAGE_NONE));
    TRY_CUDA(launch_load(self->routed, self->kind, system->stream));
    for (int state = 0; state < self->routed->constants.states; state++)
        if (self->routed->strays.count) /* before the fork, since it may fail the step */
            TRY_CUDA(launch_strays(self->routed, pass_of_state(state), system->stream));
    TRY_CUDA(end_stage(self, STAGE_LOAD));
    const device_channel *pass = self->routed->channel;
    if (self->kind == KIND_SORTING) {
        TRY_CUDA(launch_sort(self->routed, system->stream));
        TRY_CUDA(end_stage(self, STAGE_SORT));
    }
    if (pass[CHANNEL_COULOMB].reciprocal.out.row_count)
        TRY(fork_off(self, BRANCH_PAIRS, why));
    for (int p = CHANNEL_COULOMB + 1; p < PASSES; p++)
        if (pass[p].reciprocal.out.row_count)
            TRY(fork_off(self, p, why));
    for (int p = 0; p < PASSES; p++)
        if (pass[p].reciprocal.out.row_count)
            TRY(record_far_field(self, &pass[p], stream_of(self, p), why));
    TRY(record_pairs(self, stream_of(self, BRANCH_PAIRS), why));
    for (int branch = 0; branch < BRANCHES; branch++)
        if (self->side[branch])
            TRY(follow(self, self->side[branch], system->stream, why));
    if (self->routed->io.max_probes) {
        TRY(record_probes(system, self->routed, why));
        TRY_CUDA(end_stage(self, STAGE_PROBES));
    }
    TRY_CUDA(launch_finish(self->routed, system->stream));
    if (self->is_timed)
        TRY_CUDA(launch_stamp(self->routed, STAGE_FINISH, true, system->stream));
    TRY_CUDA(launch_publish(self->routed, system->stream));
    return COULOMB_OK;
}

static coulomb_status capture(recorder *self, cudaGraph_t *graph, fault *why) {
    cudaGetLastError(); /* or the first launch would report what an earlier clean-up left */
    TRY_CUDA_MAKE(self->mark, cudaEventCreateWithFlags(&self->mark, cudaEventDisableTiming));
    TRY_CUDA(cudaStreamBeginCapture(self->system->stream, cudaStreamCaptureModeThreadLocal));
    const coulomb_status recorded = record(self, why);
    fault late;
    const coulomb_status ended = cuda_status(cudaStreamEndCapture(self->system->stream, graph),
                                             "cudaStreamEndCapture", recorded ? &late : why);
    return recorded ? recorded : ended;
}

static coulomb_status instantiate(cudaGraph_t graph, cudaStream_t stream, cudaGraphExec_t *out,
                                  fault *why) {
    TRY_CUDA_MAKE(*out, cudaGraphInstantiate(out, graph, cudaGraphInstantiateFlagUseNodePriority));
    TRY_CUDA(cudaGraphUpload(*out, stream));
    return COULOMB_OK;
}

coulomb_status graph_build(const instance *self, const device_job *routed, step_kind kind,
                           bool is_timed, cudaGraphExec_t *out, fault *why) {
    recorder recording = {.system = self, .routed = routed, .kind = kind, .is_timed = is_timed};
    cudaGraph_t graph = NULL;
    fft_begin_capture(self->device);
    coulomb_status status = capture(&recording, &graph, why);
    fft_end_capture(self->device);
    if (status == COULOMB_OK)
        status = instantiate(graph, self->stream, out, why);
    if (graph)
        cudaGraphDestroy(graph);
    if (recording.mark)
        cudaEventDestroy(recording.mark);
    for (int branch = 0; branch < BRANCHES; branch++)
        if (recording.side[branch])
            cudaStreamDestroy(recording.side[branch]);
    return status;
}
