/* Captures a step as one graph, and records the parts that every kind of step has. */
#include "kernels/cuda/runtime/recorder.h"

static coulomb_status follow(const recorder *self, cudaStream_t first, cudaStream_t then,
                             fault *why) {
    TRY_CUDA(cudaEventRecord(self->mark, first));
    TRY_CUDA(cudaStreamWaitEvent(then, self->mark, 0));
    return COULOMB_OK;
}

/* If so, all goes on one stream, with a stamp after each stage. */
static bool is_timed(const recorder *self) {
    return self->set & GRAPHS_TIMED;
}

cudaStream_t stream_of(const recorder *self, int branch) {
    return self->side[branch] ? self->side[branch] : self->system->stream;
}

coulomb_status fork_off(recorder *self, int from, int branch, fault *why) {
    if (self->routed->channel->traits.is_serial || is_timed(self))
        return COULOMB_OK;
    TRY_CUDA_MAKE(self->side[branch], cudaStreamCreateWithPriority(
                                          &self->side[branch], cudaStreamNonBlocking,
                                          self->system->side_priority - (branch < BRANCH_PAIRS)));
    return follow(self, stream_of(self, from), self->side[branch], why);
}

coulomb_status join_branches(const recorder *self, fault *why) {
    for (int branch = 0; branch < BRANCHES; branch++)
        if (self->side[branch])
            TRY(follow(self, self->side[branch], self->system->stream, why));
    return COULOMB_OK;
}

cudaError_t end_stage(const recorder *self, int stage) {
    return is_timed(self) ? launch_stamp(self->routed, stage, false, self->system->stream)
                          : cudaSuccess;
}

coulomb_status record_cufft(const recorder *self, const device_channel *pass,
                            fft_direction direction, void *grid, void *spectrum, fault *why) {
    cudaStream_t stream = stream_of(self, pass->pass);
    if (direction == FFT_FORWARD && pass->mesh.whole_grid)
        TRY_CUDA(launch_convert_mesh(pass, stream));
    return fft_capture(self->system->fft[pass->which], direction, grid, spectrum,
                       self->system->fft_work_area[pass->pass], stream, why);
}

coulomb_status record_transforms(const recorder *self, const device_channel *pass, fault *why) {
    const device_mesh *mesh = &pass->mesh;
    cudaStream_t stream = stream_of(self, pass->pass);
    TRY_CUDA(end_stage(self, STAGE_SPREAD));
    if (mesh->has_own_transform) {
        TRY_CUDA(launch_transforms(pass, stream));
    } else {
        TRY(record_cufft(self, pass, FFT_FORWARD, mesh->real_grid, pass->reciprocal.spectrum, why));
        TRY_CUDA(launch_solve(pass, stream));
        TRY(record_cufft(self, pass, FFT_BACKWARD, mesh->real_grid, pass->reciprocal.spectrum,
                         why));
    }
    for (int c = 0; c < 3 && mesh->is_ik; c++)
        TRY(record_cufft(self, pass, FFT_BACKWARD, mesh->field_grid[c], mesh->field_spectrum[c],
                         why));
    TRY_CUDA(end_stage(self, STAGE_SOLVE));
    return COULOMB_OK;
}

coulomb_status record_far_field(const recorder *self, const device_channel *pass, fault *why) {
    const job_channel *work = &self->system->work->channel[pass->which];
    cudaStream_t stream = stream_of(self, pass->pass);
    if (uses_waves(work)) {
        TRY_CUDA(launch_solve_modes(pass, stream));
        TRY_CUDA(launch_sum_modes(pass, stream));
        TRY_CUDA(end_stage(self, STAGE_SOLVE));
        return COULOMB_OK;
    }
    TRY_CUDA(launch_spread(pass, work->window->value, stream));
    TRY(record_transforms(self, pass, why));
    if (!pass->mesh.gathers_early)
        return COULOMB_OK;
    if (pass->mesh.is_ik)
        TRY_CUDA(launch_gather(pass, stream));
    else
        TRY_CUDA(launch_gather_tiles(pass, work->window->value, stream));
    TRY_CUDA(end_stage(self, STAGE_FINISH));
    return COULOMB_OK;
}

coulomb_status record_ending(const recorder *self, const device_job *ending, fault *why) {
    cudaStream_t stream = self->system->stream;
    TRY_CUDA(launch_finish(ending, stream));
    if (is_timed(self))
        TRY_CUDA(launch_stamp(ending, STAGE_FINISH, true, stream));
    TRY_CUDA(launch_publish(ending, stream));
    return COULOMB_OK;
}

static coulomb_status record(recorder *self, fault *why) {
    if (self->kind <= KIND_STILL)
        TRY_CUDA(end_stage(self, STAGE_NONE));
    return self->system->work->multipoles.is_used ? record_multipoles(self, why)
                                                  : record_point_charges(self, why);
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

coulomb_status graph_build(const instance *self, const device_job *routed, int set, step_kind kind,
                           cudaGraphExec_t *out, fault *why) {
    recorder recording = {.system = self, .routed = routed, .set = set, .kind = kind};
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
