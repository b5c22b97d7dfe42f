#include "kernels/cuda/runtime/views.h"

#include "kernels/cuda/io/transfer.h"

coulomb_status views_import(cuda_context *context, const device_views *views, fault *why) {
    WORK_IN(context);
    step_problem problem = NO_PROBLEM;
    if (views->map.given)
        TRY_CUDA(cudaMemsetAsync(views->refusal, 0xff, sizeof problem, views->stream));
    TRY_CUDA(launch_import(views, views->refusal));
    if (views->map.given)
        TRY_CUDA(cudaMemcpyAsync(&problem, views->refusal, sizeof problem, cudaMemcpyDeviceToHost,
                                 views->stream));
    TRY_CUDA(cudaStreamSynchronize(views->stream));
    return problem == NO_PROBLEM ? COULOMB_OK : FAIL_INDEX_MAP(why, PROBLEM_ATOM(problem));
}

coulomb_status views_export(cuda_context *context, const device_views *views, fault *why) {
    WORK_IN(context);
    TRY_CUDA(launch_export(views));
    TRY_CUDA(cudaStreamSynchronize(views->stream));
    return COULOMB_OK;
}
