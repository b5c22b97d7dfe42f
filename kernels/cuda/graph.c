/* Records a step as one graph:
 *
 *     load - [sort] -+- spread - FFT - solve - FFT -+- finish - publish
 *                    +----------- pairs ------------+
 */
#include "kernels/cuda/instance.h"
#include "kernels/cuda/runtime.h"

/* Needed only while recording. */
typedef struct side_branch {
    cudaStream_t stream;
    cudaEvent_t forked, joined;
} side_branch;

static coulomb_status record_reciprocal(const instance *self, fault *why) {
    const device_job *on_device = &self->on_device;
    if (job_uses_waves(self->work))
        TRY_CUDA(launch_waves(on_device, self->stream));
    if (!job_uses_mesh(self->work))
        return COULOMB_OK;
    TRY_CUDA(launch_spread(on_device, self->work->window->value, self->stream));
    TRY(fft_capture(self->fft, FFT_FORWARD, on_device, self->fft_work_area, self->stream, why));
    TRY_CUDA(launch_solve(on_device, self->stream));
    return fft_capture(self->fft, FFT_BACKWARD, on_device, self->fft_work_area, self->stream, why);
}

static coulomb_status record(const instance *self, const side_branch *side, bool with_sort,
                             fault *why) {
    const device_job *on_device = &self->on_device;
    const bool forks = job_uses_real_space(self->work);
    TRY_CUDA(launch_load(on_device, self->stream));
    if (with_sort)
        TRY_CUDA(launch_sort(on_device, self->stream));
    if (forks) {
        TRY_CUDA(cudaEventRecord(side->forked, self->stream));
        TRY_CUDA(cudaStreamWaitEvent(side->stream, side->forked, 0));
        TRY_CUDA(launch_pairs(on_device, side->stream));
        TRY_CUDA(cudaEventRecord(side->joined, side->stream));
    }
    TRY(record_reciprocal(self, why));
    if (forks)
        TRY_CUDA(cudaStreamWaitEvent(self->stream, side->joined, 0));
    TRY_CUDA(launch_finish(on_device, self->stream));
    TRY_CUDA(launch_publish(on_device, self->stream));
    return COULOMB_OK;
}

static coulomb_status capture(const instance *self, side_branch *side, bool with_sort,
                              cudaGraph_t *graph, fault *why) {
    TRY_CUDA(cudaStreamCreateWithFlags(&side->stream, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreateWithFlags(&side->forked, cudaEventDisableTiming));
    TRY_CUDA(cudaEventCreateWithFlags(&side->joined, cudaEventDisableTiming));
    TRY_CUDA(cudaStreamBeginCapture(self->stream, cudaStreamCaptureModeThreadLocal));
    const coulomb_status recorded = record(self, side, with_sort, why);
    fault late;
    const coulomb_status ended = cuda_status(cudaStreamEndCapture(self->stream, graph),
                                             "cudaStreamEndCapture", recorded ? &late : why);
    return recorded ? recorded : ended;
}

coulomb_status graph_build(const instance *self, bool with_sort, cudaGraphExec_t *out, fault *why) {
    side_branch side = {0};
    cudaGraph_t graph = NULL;
    coulomb_status status = capture(self, &side, with_sort, &graph, why);
    if (status == COULOMB_OK)
        status = cuda_status(cudaGraphInstantiate(out, graph, 0), "cudaGraphInstantiate", why);
    if (status == COULOMB_OK)
        status = cuda_status(cudaGraphUpload(*out, self->stream), "cudaGraphUpload", why);
    if (graph)
        cudaGraphDestroy(graph);
    if (side.joined)
        cudaEventDestroy(side.joined);
    if (side.forked)
        cudaEventDestroy(side.forked);
    if (side.stream)
        cudaStreamDestroy(side.stream);
    return status;
}
