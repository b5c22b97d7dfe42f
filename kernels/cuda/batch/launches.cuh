/* Runs a batch's stages, a warp to a tile. CPU twin: cpu/batch_stages.cpp. */
#pragma once

#include "kernels/batch/stages/pipeline.h"
#include "kernels/cuda/batch/batch.h"

#include <cuda_runtime.h>

constexpr int TILES_IN_BLOCK = 4;

/* These wait on loads, and gain from more warps than the compiler would leave room for. */
template <typename stage>
inline constexpr int least_blocks = 0;
template <>
inline constexpr int least_blocks<sum_plain_pairs<flavour<float, 0, 0>>> = 7;
template <>
inline constexpr int least_blocks<sum_sites<flavour<float, 0, 0>>> = 6;
template <>
inline constexpr int least_blocks<solve_meshes<flavour<float, 0, 0>>> = 6;

template <typename stage>
__global__ void __launch_bounds__(TILES_IN_BLOCK *WARP, least_blocks<stage>)
    run_stage(const __grid_constant__ batch_work work, int tiling, int round) {
    const int tile = (int)(blockIdx.x * TILES_IN_BLOCK + threadIdx.x / WARP);
    if (tile < work.tiles[tiling])
        stage::run(find_tile(work, tiling, tile, (int)(threadIdx.x % WARP), round));
}

/* A failure is left for cudaGetLastError. */
struct launches {
    const batch_work &work;
    cudaStream_t stream;
    const side_stream &aside;

    template <typename stage>
    void run(int tiling, int round) const;

    launches fork(int tiling) const {
        follow(tiling, aside.stream, stream);
        return {work, aside.stream, aside};
    }

    void join(int tiling) const {
        follow(tiling, stream, aside.stream);
    }

    void follow(int tiling, cudaStream_t later, cudaStream_t earlier) const {
        if (work.tiles[tiling] > 0)
            side_stream_order(&aside, later, earlier);
    }
};

template <typename stage>
void launches::run(int tiling, int round) const {
    const int blocks = tiles_for(work.tiles[tiling], TILES_IN_BLOCK);
    if (blocks > 0)
        run_stage<stage><<<blocks, TILES_IN_BLOCK * WARP, 0, stream>>>(work, tiling, round);
}

/* What every flavour runs is compiled once, in batch.cu. */
extern template void launches::run<count_atoms>(int, int) const;
extern template void launches::run<file_atoms>(int, int) const;
extern template void launches::run<fold_rows>(int, int) const;
extern template void launches::run<transform_meshes<float>>(int, int) const;
extern template void launches::run<transform_meshes<double>>(int, int) const;

/* Each order has a file, so that they compile side by side. */
template <int order>
void launch_sums(const launches &tiles) {
    if (tiles.work.is_double)
        run_sums<double, order>(tiles.work, tiles);
    else
        run_sums<float, order>(tiles.work, tiles);
}

extern template void launch_sums<0>(const launches &);
extern template void launch_sums<1>(const launches &);
extern template void launch_sums<2>(const launches &);
