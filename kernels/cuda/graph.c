/* Records a step as one graph. What is in brackets is only in the graph that builds the lists.
 *
 *     load -+- [sort] -+- spread - FFT - solve - FFT ------------+- finish - publish
 *           |          +- [search] - pairs - listed -------------+
 *           +- [sort] -+- [search] - pairs - listed -------------+     Lennard-Jones
 *                      +- spread - FFT - solve - FFT - gather ---+
 */
#include "kernels/cuda/instance.h"
#include "kernels/cuda/runtime.h"

enum { COULOMB_PAIRS, VDW_PAIRS, VDW_MESH, SIDE_BRANCHES };

/* Needed only while recording. */
typedef struct recorder {
    const instance *system;
    bool with_sort;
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
                                          self->system->side_priority - (branch == VDW_MESH)));
    return follow(self, parent, self->side[branch], why);
}

static coulomb_status record_mesh(const instance *self, int which, cudaStream_t stream,
                                  fault *why) {
    const device_channel *on_device = &self->on_device.channel[which];
    void *work_area = self->fft_work_area[which];
    TRY_CUDA(launch_spread(on_device, self->work->channel[which].window->value, stream));
    TRY(fft_capture(self->fft[which], FFT_FORWARD, on_device, work_area, stream, why));
    TRY_CUDA(launch_solve(on_device, stream));
    return fft_capture(self->fft[which], FFT_BACKWARD, on_device, work_area, stream, why);
}

static coulomb_status record_pairs(const recorder *self, int which, cudaStream_t stream,
                                   fault *why) {
    const device_channel *on_device = &self->system->on_device.channel[which];
    const job_channel *work = &self->system->work->channel[which];
    if (uses_pair_list(work) && self->with_sort)
        TRY_CUDA(launch_search(on_device, stream));
    if (uses_pair_list(work))
        TRY_CUDA(launch_pairs(on_device, &work->law, stream));
    if (uses_listed(work))
        TRY_CUDA(launch_listed(on_device, &work->law, stream));
    return COULOMB_OK;
}

static coulomb_status record_coulomb(recorder *self, fault *why) {
    const instance *system = self->system;
    const device_channel *on_device = &system->on_device.channel[CHANNEL_COULOMB];
    const job_channel *work = &system->work->channel[CHANNEL_COULOMB];
    if (uses_sort(work) && self->with_sort)
        TRY_CUDA(launch_sort(on_device, system->stream));
    if (uses_pair_list(work) || uses_listed(work))
        TRY(fork_from(self, system->stream, COULOMB_PAIRS, why));
    if (uses_waves(work))
        TRY_CUDA(launch_waves(on_device, system->stream));
    if (uses_mesh(work))
        TRY(record_mesh(system, CHANNEL_COULOMB, system->stream, why));
    return record_pairs(self, CHANNEL_COULOMB, self->side[COULOMB_PAIRS], why);
}

static coulomb_status record_vdw(recorder *self, fault *why) {
    const instance *system = self->system;
    const device_channel *on_device = &system->on_device.channel[CHANNEL_VDW];

    if (self->with_sort)
        TRY_CUDA(launch_sort(on_device, self->side[VDW_PAIRS]));
    if (uses_mesh(&system->work->channel[CHANNEL_VDW])) {
        TRY(fork_from(self, self->side[VDW_PAIRS], VDW_MESH, why));
        TRY(record_mesh(system, CHANNEL_VDW, self->side[VDW_MESH], why));
        TRY_CUDA(launch_gather(on_device, self->side[VDW_MESH]));
    }
    return record_pairs(self, CHANNEL_VDW, self->side[VDW_PAIRS], why);
}

/* Branches start in the order in which they were recorded, so the longest chain comes first. */
static coulomb_status record(recorder *self, fault *why) {
    const instance *system = self->system;
    TRY_CUDA(launch_load(&system->on_device, self->with_sort, system->stream));
    const bool has_vdw = system->work->channel[CHANNEL_VDW].atoms > 0;
    if (has_vdw)
        TRY(fork_from(self, system->stream, VDW_PAIRS, why));
    TRY(record_coulomb(self, why));
    if (has_vdw)
        TRY(record_vdw(self, why));
    for (int branch = 0; branch < SIDE_BRANCHES; branch++)
        if (self->side[branch])
            TRY(follow(self, self->side[branch], system->stream, why));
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

coulomb_status graph_build(const instance *self, bool with_sort, cudaGraphExec_t *out, fault *why) {
    recorder recording = {.system = self, .with_sort = with_sort};
    cudaGraph_t graph = NULL;
    coulomb_status status = capture(&recording, &graph, why);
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
