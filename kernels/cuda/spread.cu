/* Spreads charges onto the mesh. CPU twin: cpu/mesh.c.
 *
 * A block takes a run of the spatial sort, sums it in a shared-memory tile that it fits round those
 * atoms, and adds the tile to the mesh. As the sort goes stale the tiles grow, and an atom that no
 * longer fits goes to the mesh directly. Sums are of whole numbers (see spread.cuh), so neither the
 * order of the threads nor the age of the sort changes a bit. Expects a zeroed mesh. */
#include "kernels/cuda/spread.cuh"
#include "kernels/cuda/sums.cuh"

namespace {

/* Short runs keep more multiprocessors busy, and long ones share more points. Timed on an H100. */
constexpr int ATOMS_FOR_MEDIUM_RUNS = 8000, ATOMS_FOR_LONG_RUNS = 80000;

template <typename real>
constexpr int TILE_POINTS = is_float<real> ? 7936 : 6016;

/* As an argument the window lies in constant memory, where its coefficients cost no loads. */
template <typename real, int ORDER>
struct window_table {
    real row[ORDER][ORDER + 1];
};

/* Nodes are counted from the anchor's, the shorter way round the mesh. */
struct tile_box {
    int low[3], extent[3];
};

SHARED int least_in_warp(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(WHOLE_WARP, value);
#else
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value = min(value, __shfl_xor_sync(WHOLE_WARP, value, apart));
    return value;
#endif
}

SHARED void add_fixed(int *sum, int share) {
    atomicAdd(sum, share);
}

SHARED void add_fixed(long long *sum, long long share) {
    atomicAdd(reinterpret_cast<unsigned long long *>(sum), (unsigned long long)share);
}

template <typename real>
SHARED void add_to_mesh(const device_channel &channel, int point, signed_turn<real> share) {
    if (channel.whole_grid)
        add_fixed(channel.whole_grid + point, (long long)share);
    else
        atomicAdd(static_cast<real *>(channel.real_grid) + point, (real)share);
}

SHARED int to_fixed(float value) {
    return __float2int_rn(value);
}

SHARED long long to_fixed(double value) {
    return __double2ll_rn(value);
}

SHARED int wrap_once(int node, int edge) {
    return node >= edge ? node - edge : node;
}

/* The box round the block's atoms, cut down towards the anchor until it fits. */
template <int ORDER, int POINTS>
SHARED tile_box fit_box(const int apart[3]) {
    __shared__ int of_warp[MOST_TILE_ATOMS / WARP][6];
    if (threadIdx.y == 0)
        for (int c = 0; c < 6; c++) {
            const int least = least_in_warp(c < 3 ? apart[c] : -apart[c - 3]);
            if (threadIdx.x % WARP == 0)
                of_warp[threadIdx.x / WARP][c] = least;
        }
    __syncthreads();

    int low[3] = {}, high[3] = {};
    for (int warp = 0; warp < blockDim.x / WARP; warp++)
        for (int c = 0; c < 3; c++) {
            low[c] = min(low[c], of_warp[warp][c]);
            high[c] = max(high[c], -of_warp[warp][3 + c]);
        }
    for (;;) {
        tile_box box;
        int reach = 0;
        for (int c = 0; c < 3; c++) {
            box.low[c] = low[c];
            box.extent[c] = high[c] - low[c] + ORDER;
            reach = max(reach, max(high[c], -low[c]));
        }
        if ((long long)(box.extent[0] * box.extent[1]) * box.extent[2] <= POINTS)
            return box;
        reach -= 1 + reach / 8;
        for (int c = 0; c < 3; c++) {
            low[c] = max(low[c], -reach);
            high[c] = min(high[c], reach);
        }
    }
}

/* Calls add(i, j, k, share) for this thread's planes of the atom's stencil. */
template <typename real, int ORDER, typename adder>
SHARED void for_each_share(const window_table<real, ORDER> &window, const real offset[3],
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

/* A thread keeps its place in the plane, so that the loop along x has little to work out. */
template <typename real>
SHARED void flush_tile(const device_channel &channel, const signed_turn<real> *shared_tile,
                       const tile_box &box, const int anchor[3]) {
    int origin[3];
    for (int c = 0; c < 3; c++)
        origin[c] = anchor[c] + box.low[c] + (anchor[c] + box.low[c] < 0 ? channel.grid[c] : 0);
    const int tile_plane = box.extent[1] * box.extent[2],
              mesh_plane = channel.grid[1] * channel.grid[2];
    for (int place = threadIdx.y * blockDim.x + threadIdx.x; place < tile_plane; place += BLOCK) {
        const int j = (unsigned)place / box.extent[2], k = place - j * box.extent[2];
        /* On a small mesh a tile is up to twice as long as it. */
        const int y = wrap_once(wrap_once(origin[1] + j, channel.grid[1]), channel.grid[1]);
        const int z = wrap_once(wrap_once(origin[2] + k, channel.grid[2]), channel.grid[2]);
        const int line = y * channel.grid[2] + z;
#pragma unroll 4
        for (int i = 0, x = origin[0]; i < box.extent[0];
             i++, x = wrap_once(x + 1, channel.grid[0]))
            if (const auto sum = shared_tile[i * tile_plane + place])
                add_to_mesh<real>(channel, line + x * mesh_plane, sum);
    }
}

/* Threads along x are atoms; those along y share out the planes of each stencil. */
template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK)
    spread_tiles(const __grid_constant__ device_channel channel,
                 const __grid_constant__ window_table<real, ORDER> window) {
    using fixed = signed_turn<real>;
    __shared__ __align__(16) fixed shared_tile[TILE_POINTS<real>];
    const int first = blockIdx.x * blockDim.x,
              last = min(first + (int)blockDim.x, channel.atoms) - 1;
    const int slot = first + threadIdx.x;
    const device_atom<real> atom = atoms_of<real>(channel)[channel.mesh_order[min(slot, last)]];
    const device_atom<real> middle =
        atoms_of<real>(channel)[channel.mesh_order[(first + last) / 2]];
    const real charge =
        slot <= last ? atom.charge * (real)channel.state->grid_scale[channel.pass] : 0;

    int node[3], anchor[3], apart[3];
    real offset[3], unused;
    for (int c = 0; c < 3; c++) {
        node[c] = locate(channel, atom, c, &offset[c]);
        anchor[c] = locate(channel, middle, c, &unused);
        apart[c] = node[c] - anchor[c];
        apart[c] += 2 * apart[c] < -channel.grid[c]   ? channel.grid[c]
                    : 2 * apart[c] >= channel.grid[c] ? -channel.grid[c]
                                                      : 0;
    }
    const tile_box box = fit_box<ORDER, TILE_POINTS<real>>(apart);
    const int points = box.extent[0] * box.extent[1] * box.extent[2];
    for (int v = threadIdx.y * blockDim.x + threadIdx.x; v * 16 < points * sizeof(fixed);
         v += BLOCK)
        reinterpret_cast<uint4 *>(shared_tile)[v] = {};
    bool fits = true;
    int corner = 0;
    for (int c = 0; c < 3; c++) {
        fits &= apart[c] >= box.low[c] && apart[c] - box.low[c] + ORDER <= box.extent[c];
        corner = corner * box.extent[c] + (fits ? apart[c] - box.low[c] : 0);
    }
    const int strays = __syncthreads_count(!fits && threadIdx.y == 0);

    if (charge != 0 && fits)
        for_each_share(window, offset, charge, [&](int i, int j, int k, fixed share) {
            add_fixed(shared_tile + corner + (i * box.extent[1] + j) * box.extent[2] + k, share);
        });
    else if (charge != 0)
        for_each_share(window, offset, charge, [&](int i, int j, int k, fixed share) {
            const int row = wrap_once(node[0] + i, channel.grid[0]) * channel.grid[1] +
                            wrap_once(node[1] + j, channel.grid[1]);
            add_to_mesh<real>(
                channel, row * channel.grid[2] + wrap_once(node[2] + k, channel.grid[2]), share);
        });
    __syncthreads();

    flush_tile<real>(channel, shared_tile, box, anchor);
    /* A stray's atomics are scattered, so each costs about as much as a few points of a tile. */
    if (threadIdx.x == 0 && threadIdx.y == 0)
        atomicAdd(&channel.state->report.spread_work,
                  points + 4ULL * strays * ORDER * ORDER * ORDER);
}

/* Turns a deterministic mesh into the transform's numbers, and clears it for the next step. */
template <typename real>
__global__ void __launch_bounds__(BLOCK)
    convert_mesh(const __grid_constant__ device_channel channel) {
    const size_t pair = (size_t)blockIdx.x * BLOCK + threadIdx.x;
    if (2 * pair * sizeof(real) >= 16 * channel.grid_vectors)
        return;
    longlong2 *whole = reinterpret_cast<longlong2 *>(channel.whole_grid) + pair;
    const longlong2 sums = *whole;
    static_cast<device_complex<real> *>(channel.real_grid)[pair] = {(real)sums.x, (real)sums.y};
    *whole = {};
}

template <typename real, int ORDER>
void launch_tiles(const device_channel &channel, const double *host_window, cudaStream_t stream) {
    window_table<real, ORDER> window;
    for (int j = 0; j < ORDER; j++)
        for (int p = 0; p <= ORDER; p++)
            window.row[j][p] = (real)host_window[j * (ORDER + 1) + p];
    const int run = channel.atoms < ATOMS_FOR_MEDIUM_RUNS                    ? WARP
                    : channel.atoms < ATOMS_FOR_LONG_RUNS || !is_float<real> ? 2 * WARP
                                                                             : MOST_TILE_ATOMS;
    spread_tiles<<<blocks_for(channel.atoms, run), dim3(run, BLOCK / run), 0, stream>>>(channel,
                                                                                        window);
}

} // namespace

cudaError_t launch_spread(const device_channel *channel, const double *host_window,
                          cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        using real = decltype(zero);
        with_order(channel->order, [&](auto order) {
            if constexpr (order() > 0)
                launch_tiles<real, order()>(*channel, host_window, stream);
        });
        if (channel->whole_grid)
            convert_mesh<real>
                <<<blocks_for(channel->grid_vectors * 8 / sizeof(real), BLOCK), BLOCK, 0, stream>>>(
                    *channel);
    });
}
