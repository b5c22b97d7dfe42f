/* Records a step as one graph. What is in brackets is only in the graph that builds the lists.
 *
 *     load -+- [sort] -+- spread - FFT - solve - FFT ------------+- probes - finish - publish
 *           |          +- spread - FFT - solve - FFT - gather ---+     a second state
 *           |          +- [search] - pairs - listed -------------+     each state in turn
 *           +- [sort] -+- [search] - pairs - listed -------------+     Lennard-Jones
 *                      +- spread - FFT - solve - FFT - gather ---+
 */
#include "kernels/cuda/instance.h"
#include "kernels/cuda/runtime.h"

enum { COULOMB_PAIRS, VDW_PAIRS, VDW_MESH, SECOND_MESH, SIDE_BRANCHES };

/* Needed only while recording. */
typedef struct recorder {
    const instance *system;
    step_kind kind;
    cudaStream_t side[SIDE_BRANCHES]; /* NULL unless forked */
    cudaEvent_t mark;
} recorder;

static coulomb_status follow(const recorder *self, cudaStream_t first, cudaStream_t then,
                             fault *why) {
    TRY_CUDA(cudaEventRecord(self->mark, first));
    TRY_CUDA(cudaStreamWaitEvent(then, self->mark, 0));
    return COULOMB_OK;
}

static coulomb_status fork_from(recorder *self, cudaStream_t parent, int branch, fault *why) {
    TRY_CUDA(cudaStreamCreateWithPriority(&self->side[branch], cudaStreamNonBlocking,
                                          self->system->side_priority - (branch >= VDW_MESH)));
    return follow(self, parent, self->side[branch], why);
}

static coulomb_status record_mesh(const instance *self, const device_channel *pass,
                                  cudaStream_t stream, fault *why) {
    fft_plans *plans = self->fft[pass->which];
    void *work_area = self->fft_work_area[pass->pass];
    TRY_CUDA(launch_spread(pass, self->work->channel[pass->which].window->value, stream));
    TRY(fft_capture(plans, FFT_FORWARD, pass->real_grid, pass->spectrum, work_area, stream, why));
    TRY_CUDA(launch_solve(pass, stream));
    TRY(fft_capture(plans, FFT_BACKWARD, pass->real_grid, pass->spectrum, work_area, stream, why));
    for (int c = 0; c < 3 && pass->is_ik; c++)
        TRY(fft_capture(plans, FFT_BACKWARD, pass->field_grid[c], pass->field_spectrum[c],
                        work_area, stream, why));
    if (gathers_early(pass))
        TRY_CUDA(launch_gather(pass, stream));
    return COULOMB_OK;
}

static coulomb_status record_far_field(const instance *self, const device_channel *pass,
                                       cudaStream_t stream, fault *why) {
    const job_channel *work = &self->work->channel[pass->which];
    if (uses_waves(work)) {
        TRY_CUDA(launch_solve_modes(pass, stream));
        TRY_CUDA(launch_sum_modes(pass, stream));
    }
    return uses_mesh(work) ? record_mesh(self, pass, stream, why) : COULOMB_OK;
}

static coulomb_status record_pairs(const recorder *self, const device_channel *pass,
                                   cudaStream_t stream, fault *why) {
    const job_channel *work = &self->system->work->channel[pass->which];
    if (uses_pair_list(work)) {
        if (pass->pass == PASS_STATE_B)
            TRY_CUDA(launch_follow_sort(pass, stream));
        else if (self->kind == KIND_SORTING)
            TRY_CUDA(launch_search(pass, stream));
        TRY_CUDA(launch_pairs(pass, &work->law, stream));
    }
    if (uses_direct_sum(work))
        TRY_CUDA(launch_direct(pass, stream));
    if (uses_listed(work))
        TRY_CUDA(launch_listed(pass, &work->law, stream));
    return COULOMB_OK;
}

static coulomb_status record_coulomb(recorder *self, fault *why) {
    const instance *system = self->system;
    const device_channel *first = &system->on_device.channel[CHANNEL_COULOMB],
                         *second = &system->on_device.channel[PASS_STATE_B];
    const job_channel *work = &system->work->channel[CHANNEL_COULOMB];
    if (uses_sort(work) && self->kind == KIND_SORTING)
        TRY_CUDA(launch_sort(first, system->stream));
    if ((work->terms & COULOMB_TERM_PAIRS) || uses_listed(work))
        TRY(fork_from(self, system->stream, COULOMB_PAIRS, why));
    if (second->atoms)
        TRY(fork_from(self, system->stream, SECOND_MESH, why));
    TRY(record_far_field(system, first, system->stream, why));
    if (second->atoms)
        TRY(record_far_field(system, second, self->side[SECOND_MESH], why));
    TRY(record_pairs(self, first, self->side[COULOMB_PAIRS], why));
    return second->atoms ? record_pairs(self, second, self->side[COULOMB_PAIRS], why) : COULOMB_OK;
}

static coulomb_status record_vdw(recorder *self, fault *why) {
    const instance *system = self->system;
    const device_channel *pass = &system->on_device.channel[CHANNEL_VDW];
    if (self->kind == KIND_SORTING)
        TRY_CUDA(launch_sort(pass, self->side[VDW_PAIRS]));
    if (uses_mesh(&system->work->channel[CHANNEL_VDW])) {
        TRY(fork_from(self, self->side[VDW_PAIRS], VDW_MESH, why));
        TRY(record_mesh(system, pass, self->side[VDW_MESH], why));
    }
    return record_pairs(self, pass, self->side[VDW_PAIRS], why);
}

static coulomb_status record_probes(const instance *self, fault *why) {
    const device_job *on_device = &self->on_device;
    const job_channel *work = &self->work->channel[CHANNEL_COULOMB];
    TRY_CUDA(launch_load_probes(on_device, self->stream));
    for (int state = 0; state < on_device->constants.states; state++) {
        device_channel view = on_device->channel[pass_of_state(state)];
        view.has_probes = true;
        view.atoms = on_device->io.max_probes;
        view.atom = on_device->probe_atom;
        view.far_field = on_device->probe_far_field[state];
        if (uses_mesh(work))
            TRY_CUDA(launch_gather(&view, self->stream));
        if (uses_waves(work))
            TRY_CUDA(launch_sum_modes(&view, self->stream));
    }
    TRY_CUDA(launch_sum_probes(on_device, &work->law, self->stream));
    return COULOMB_OK;
}

/* Branches start in the order in which they were recorded, so the longest chain comes first. */
static coulomb_status record(recorder *self, fault *why) {
    const instance *system = self->system;
    TRY_CUDA(launch_load(&system->on_device, self->kind, system->stream));
    const bool has_vdw = system->work->channel[CHANNEL_VDW].atoms > 0;
    if (has_vdw)
        TRY(fork_from(self, system->stream, VDW_PAIRS, why));
    TRY(record_coulomb(self, why));
    if (has_vdw)
        TRY(record_vdw(self, why));
    for (int branch = 0; branch < SIDE_BRANCHES; branch++)
        if (self->side[branch])
            TRY(follow(self, self->side[branch], system->stream, why));
    if (system->on_device.io.max_probes)
        TRY(record_probes(system, why));
    TRY_CUDA(launch_finish(&system->on_device, system->stream));
    TRY_CUDA(launch_publish(&system->on_device, system->stream));
    return COULOMB_OK;
}

static coulomb_status capture(recorder *self, cudaGraph_t *graph, fault *why) {
    TRY_CUDA(cudaEventCreateWithFlags(&self->mark, cudaEventDisableTiming));
    TRY_CUDA(cudaStreamBeginCapture(self->system->stream, cudaStreamCaptureModeThreadLocal));
    const coulomb_status recorded = record(self, why);
    fault late;
    const coulomb_status ended = cuda_status(cudaStreamEndCapture(self->system->stream, graph),
                                             "cudaStreamEndCapture", recorded ? &late : why);
    return recorded ? recorded : ended;
}

coulomb_status graph_build(const instance *self, step_kind kind, cudaGraphExec_t *out, fault *why) {
    recorder recording = {.system = self, .kind = kind};
    cudaGraph_t graph = NULL;
    fft_begin_capture();
    coulomb_status status = capture(&recording, &graph, why);
    fft_end_capture();
    if (status == COULOMB_OK)
        status =
            cuda_status(cudaGraphInstantiate(out, graph, cudaGraphInstantiateFlagUseNodePriority),
                        "cudaGraphInstantiate", why);
    if (status == COULOMB_OK)
        status = cuda_status(cudaGraphUpload(*out, self->stream), "cudaGraphUpload", why);
    if (graph)
        cudaGraphDestroy(graph);
    if (recording.mark)
        cudaEventDestroy(recording.mark);
    for (int branch = 0; branch < SIDE_BRANCHES; branch++)
        if (recording.side[branch])
            cudaStreamDestroy(recording.side[branch]);
    return status;
}
