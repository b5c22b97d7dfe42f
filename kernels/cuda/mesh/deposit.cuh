/* A block sums its atoms' shares in a tile (see tile.cuh), and adds that to the mesh. Sums are of
 * whole numbers (see spread.cuh), so neither the order of the threads nor the age of the sort
 * changes a bit. Expects a zeroed mesh. */
#pragma once

#include "kernels/cuda/mesh/tile.cuh"

HOST_DEVICE void add_fixed(int *sum, int share) {
    atomicAdd(sum, share);
}

HOST_DEVICE void add_fixed(long long *sum, long long share) {
    atomicAdd(reinterpret_cast<unsigned long long *>(sum), (unsigned long long)share);
}

template <typename real>
HOST_DEVICE void add_to_mesh(const device_channel &channel, int point, signed_turn<real> share) {
    if (channel.mesh.whole_grid)
        add_fixed(channel.mesh.whole_grid + point, (long long)share);
    else
        atomicAdd(static_cast<real *>(channel.mesh.real_grid) + point, (real)share);
}

HOST_DEVICE int to_fixed(float value) {
    return __float2int_rn(value);
}

HOST_DEVICE long long to_fixed(double value) {
    return __double2ll_rn(value);
}

/* for_each_share(add) calls add(i, j, k, share) for this thread's part of its atom's stencil. All
 * threads call it. */
template <typename real, int ORDER, typename sharer>
HOST_DEVICE void deposit(const tile<real, ORDER> &own, bool has_shares, sharer for_each_share) {
    using fixed = signed_turn<real>;
    __shared__ __align__(16) fixed shared_tile[TILE_POINTS<real>];
    const device_channel &channel = own.channel;
    for (int v = thread_number(); v * 16 < own.points() * sizeof(fixed);
         v += blockDim.x * blockDim.y)
        reinterpret_cast<uint4 *>(shared_tile)[v] = {};
    const int strays = __syncthreads_count(!own.fits && threadIdx.y == 0);

    if (has_shares && own.fits)
        for_each_share([&](int i, int j, int k, fixed share) {
            add_fixed(shared_tile + own.in_tile(i, j, k), share);
        });
    else if (has_shares)
        for_each_share([&](int i, int j, int k, fixed share) {
            add_to_mesh<real>(channel, own.in_mesh(i, j, k), share);
        });
    __syncthreads();

    own.for_each_point([&](int in_tile, int in_mesh) {
        if (const fixed sum = shared_tile[in_tile])
            add_to_mesh<real>(channel, in_mesh, sum);
    });
    /* A stray's atomics are scattered, so each costs about as much as a few points of a tile. */
    if (thread_number() == 0 && !channel.mesh.is_extra)
        atomicAdd(&channel.state->report.spread_work,
                  own.points() + 4ULL * strays * ORDER * ORDER * ORDER);
}
