#include "kernels/cuda/io/transfer.cuh"
#include "kernels/cuda/io/transfer.h"

namespace {

__global__ void import_rows(const __grid_constant__ array_moves moves, index_map map,
                            step_problem *problem) {
    import_checked_row(moves, map, blockIdx.x * TRANSFER_BLOCK + threadIdx.x, problem);
}

__global__ void export_rows(const __grid_constant__ array_moves moves, index_map map) {
    const int row = blockIdx.x * TRANSFER_BLOCK + threadIdx.x;
    export_row(&moves, row, atom_in_row(map, row));
}

} // namespace

cudaError_t launch_import(const device_views *views) {
    import_rows<<<transfer_blocks(views->in, views->map.rows), TRANSFER_BLOCK, 0,
                  static_cast<cudaStream_t>(views->stream)>>>(views->in, views->map,
                                                              views->refusal);
    return cudaGetLastError();
}

cudaError_t launch_export(const device_views *views) {
    export_rows<<<transfer_blocks(views->out, 0), TRANSFER_BLOCK, 0,
                  static_cast<cudaStream_t>(views->stream)>>>(views->out, views->map);
    return cudaGetLastError();
}
