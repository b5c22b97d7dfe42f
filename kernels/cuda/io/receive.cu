/* Goes ahead of the graph of a step on the device. It imports the caller's views, and brings the
 * step's orders among its parameters, so that no kernel has to read them over the bus. */
#include "kernels/cuda/device_job.h"
#include "kernels/cuda/io/transfer.cuh"

namespace {

constexpr int ORDER_VECTORS = sizeof(step_orders) / sizeof(uint4);
static_assert(ORDER_VECTORS <= TRANSFER_BLOCK);

__global__ void receive(const __grid_constant__ step_orders orders,
                        const __grid_constant__ array_moves inputs, step_orders *on_device,
                        step_problem *problem) {
    if (blockIdx.x > 0)
        import_checked_row(inputs, orders.map, (blockIdx.x - 1) * TRANSFER_BLOCK + threadIdx.x,
                           problem);
    else if (threadIdx.x < ORDER_VECTORS)
        reinterpret_cast<uint4 *>(on_device)[threadIdx.x] =
            reinterpret_cast<const uint4 *>(&orders)[threadIdx.x];
}

} // namespace

cudaError_t launch_receive(const device_job *job, const step_orders *orders,
                           const array_moves *inputs, cudaStream_t stream) {
    const int blocks = 1 + transfer_blocks(*inputs, orders->map.given ? orders->map.rows : 0);
    receive<<<blocks, TRANSFER_BLOCK, 0, stream>>>(*orders, *inputs, job->orders,
                                                   &job->channel->state->problem);
    return cudaGetLastError();
}
