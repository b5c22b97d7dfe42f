#include "kernels/cuda/io/transfer.cuh"
#include "kernels/cuda/io/transfer.h"

#include <algorithm>

namespace {

int transfer_blocks(const array_moves &moves, int map_rows) {
    int rows = std::max(map_rows, 1);
    for (int n = 0; n < moves.count; n++)
        rows = std::max(rows, moves.of[n].rows);
    return (rows + TRANSFER_BLOCK - 1) / TRANSFER_BLOCK;
}

/* With every entry in range and none twice, the map names each atom once. */
__device__ __forceinline__ void import_checked_row(const array_moves &moves, const index_map &map,
                                                   int row, step_problem *problem) {
    if (!map.given || row >= map.rows) {
        import_row(&moves, row, row);
        return;
    }
    const int atom = map.kept[row] = map.given[row];
    const bool is_in_range = atom >= 0 && atom < map.rows;
    if (is_in_range)
        import_row(&moves, row, atom);
    if (!is_in_range || atomicExch(&map.seen[atom], map.stamp) == map.stamp)
        atomicMin(problem, PROBLEM(PROBLEM_INDEX_MAP, row, 0));
}

__global__ void import_rows(const __grid_constant__ array_moves moves, index_map map,
                            step_problem *problem) {
    import_checked_row(moves, map, blockIdx.x * TRANSFER_BLOCK + threadIdx.x, problem);
}

__global__ void export_rows(const __grid_constant__ array_moves moves, index_map map) {
    const int row = blockIdx.x * TRANSFER_BLOCK + threadIdx.x;
    export_row(&moves, row, atom_in_row(map, row));
}

} // namespace

cudaError_t launch_import(const device_views *views, step_problem *problem) {
    import_rows<<<transfer_blocks(views->in, views->map.rows), TRANSFER_BLOCK, 0,
                  static_cast<cudaStream_t>(views->stream)>>>(views->in, views->map, problem);
    return cudaGetLastError();
}

cudaError_t launch_export(const device_views *views) {
    export_rows<<<transfer_blocks(views->out, 0), TRANSFER_BLOCK, 0,
                  static_cast<cudaStream_t>(views->stream)>>>(views->out, views->map);
    return cudaGetLastError();
}
