/* Spreads charges onto the mesh (Essmann et al. 1995, eq. 4.6). CPU twin: cpu/mesh.c.
 *
 * A block sums its atoms in a tile (see tile.cuh), and adds that to the mesh. Sums are of whole
 * numbers (see spread.cuh), so neither the order of the threads nor the age of the sort changes a
 * bit. Expects a zeroed mesh. */
#include "kernels/cuda/mesh/tile.cuh"

namespace {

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

/* Calls add(i, j, k, share) for this thread's planes of the atom's stencil. */
template <typename real, int ORDER, typename adder>
HOST_DEVICE void for_each_share(const window_table<real, ORDER> &window, const real offset[3],
                                real charge, adder add) {
    real along_y[ORDER], along_z[ORDER];
#pragma unroll
    for (int j = 0; j < ORDER; j++) {
        along_y[j] = polynomial(window.row[j], ORDER + 1, offset[1]);
        along_z[j] = polynomial(window.row[j], ORDER + 1, offset[2]);
    }
    for (int i = threadIdx.y; i < ORDER; i += blockDim.y) {
        const real in_plane = charge * polynomial(window.row[i], ORDER + 1, offset[0]);
#pragma unroll
        for (int j = 0; j < ORDER; j++)
#pragma unroll
            for (int k = 0; k < ORDER; k++)
                add(i, j, k, to_fixed(in_plane * along_y[j] * along_z[k]));
    }
}

template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK)
    spread_tiles(const __grid_constant__ device_channel channel,
                 const __grid_constant__ window_table<real, ORDER> window) {
    using fixed = signed_turn<real>;
    __shared__ __align__(16) fixed shared_tile[TILE_POINTS<real>];
    await_earlier_kernels(channel.state);
    const real scale = (real)channel.state->grid_scale[channel.pass];
    const tile<real, ORDER> own(channel);
    const real charge = own.is_present ? own.charge * scale : 0;
    for (int v = thread_number(); v * 16 < own.points() * sizeof(fixed);
         v += blockDim.x * blockDim.y)
        reinterpret_cast<uint4 *>(shared_tile)[v] = {};
    const int strays = __syncthreads_count(!own.fits && threadIdx.y == 0);

    if (charge != 0 && own.fits)
        for_each_share(window, own.offset, charge, [&](int i, int j, int k, fixed share) {
            add_fixed(shared_tile + own.in_tile(i, j, k), share);
        });
    else if (charge != 0)
        for_each_share(window, own.offset, charge, [&](int i, int j, int k, fixed share) {
            add_to_mesh<real>(channel, own.in_mesh(i, j, k), share);
        });
    __syncthreads();

    own.for_each_point([&](int in_tile, int in_mesh) {
        if (const fixed sum = shared_tile[in_tile])
            add_to_mesh<real>(channel, in_mesh, sum);
    });
    /* A stray's atomics are scattered, so each costs about as much as a few points of a tile. */
    if (thread_number() == 0)
        atomicAdd(&channel.state->report.spread_work,
                  own.points() + 4ULL * strays * ORDER * ORDER * ORDER);
}

/* Turns a deterministic mesh into cuFFT's numbers, and clears it for the next step. */
template <typename real>
__global__ void __launch_bounds__(BLOCK)
    convert_mesh(const __grid_constant__ device_channel channel) {
    const size_t pair = (size_t)blockIdx.x * BLOCK + threadIdx.x;
    if (2 * pair * sizeof(real) >= 16 * channel.mesh.grid_vectors)
        return;
    longlong2 *whole = reinterpret_cast<longlong2 *>(channel.mesh.whole_grid) + pair;
    const longlong2 sums = *whole;
    static_cast<device_complex<real> *>(channel.mesh.real_grid)[pair] = {(real)sums.x,
                                                                         (real)sums.y};
    *whole = {};
}

} // namespace

cudaError_t launch_spread(const device_channel *channel, const double *host_window,
                          cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        using real = decltype(zero);
        with_order(channel->mesh.order, [&](auto order) {
            if constexpr (order() > 0)
                launch(channel->traits, spread_tiles<real, order()>, tile_shape(*channel, BLOCK),
                       stream, *channel, window_table<real, order()>(host_window));
        });
        if (channel->mesh.whole_grid && !channel->mesh.has_own_transform)
            convert_mesh<real><<<blocks_for(channel->mesh.grid_vectors * 8 / sizeof(real), BLOCK),
                                 BLOCK, 0, stream>>>(*channel);
    });
}
