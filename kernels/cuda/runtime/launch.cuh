/* Launches the kernels of a step. From Hopper on, one may start before those ahead of it have
 * ended, which hides its launch. */
#pragma once

#include "kernels/cuda/device_job.h"
#include "kernels/math/formula.h"

#include <cuda_runtime.h>

/* Lets the next kernel's blocks move in. They take room while they wait, so not if other systems
 * want it. */
HOST_DEVICE void invite_next_kernel(bool is_alone) {
#if __CUDA_ARCH__ >= 900
    if (is_alone)
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Every thread of a kernel that goes through launch calls this. Until then, the kernel just ahead
 * of it may be running, but none before that. */
HOST_DEVICE void await_earlier_kernels(const device_state *state) {
#if __CUDA_ARCH__ >= 900
    const bool is_alone = state->is_alone;
    asm volatile("griddepcontrol.wait;" : : : "memory");
    invite_next_kernel(is_alone);
#endif
}

struct launch_shape {
    dim3 blocks, threads;
    size_t shared_bytes = 0;
};

/* Of a kernel that is given more at its launch. */
constexpr int MOST_STATIC_SHARED_BYTES = 4096;

/* A failure is left for cudaGetLastError. */
template <typename... parameters, typename... arguments>
void launch(device_traits traits, void (*kernel)(parameters...), launch_shape shape,
            cudaStream_t stream, const arguments &...values) {
    static_assert((sizeof(parameters) + ...) <= 4000, "CUDA 12.0 passes 4 KiB at most");
    if (shape.shared_bytes)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             traits.shared_bytes - MOST_STATIC_SHARED_BYTES);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {shape.blocks, shape.threads, shape.shared_bytes,
                                       stream,       &early,        traits.starts_early};
    cudaLaunchKernelEx(&config, kernel, values...);
}
