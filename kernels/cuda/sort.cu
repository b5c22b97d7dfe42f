/* The spatial sort: by the bins of math/bins.h, then by height and index within a bin. So every
 * column is in order of height, and the result does not depend on thread timing.
 * CPU twin: cpu/sort.c. */
#include "kernels/cuda/list.cuh"

namespace {

constexpr int SCAN_BLOCK = WARP * WARP;
constexpr int BINS_PER_SCAN_THREAD = 8, TILE_BINS = SCAN_BLOCK * BINS_PER_SCAN_THREAD;

template <typename real>
SHARED int bin_of(const device_channel &channel, const device_atom<real> &atom) {
    int bin = 0;
    for (int axis = 0; axis < 3; axis++)
        bin = bin * channel.bins[axis] + part_of(atom.s[axis], channel.bins[axis]);
    return bin;
}

template <typename real>
__global__ void count_bins(const __grid_constant__ device_channel channel) {
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index < channel.atoms)
        channel.arrival[index] =
            atomicAdd(&channel.bin_fill[bin_of(channel, atoms_of<real>(channel)[index])], 1);
}

SHARED int running_sum_in_warp(int value) {
    for (int apart = 1; apart < WARP; apart *= 2) {
        const int below = __shfl_up_sync(WHOLE_WARP, value, apart);
        value += threadIdx.x % WARP >= apart ? below : 0;
    }
    return value;
}

/* The sum over the block's threads before this one; *total gets that over all. */
SHARED int running_sum_in_block(int value, int *total) {
    __shared__ int of_warp[WARP];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const int through_lane = running_sum_in_warp(value);
    __syncthreads();
    if (lane == WARP - 1)
        of_warp[warp] = through_lane;
    __syncthreads();
    const int through_warp = running_sum_in_warp(of_warp[lane]);
    *total = __shfl_sync(WHOLE_WARP, through_warp, WARP - 1);
    return __shfl_sync(WHOLE_WARP, through_warp, warp) - of_warp[warp] + through_lane - value;
}

__global__ void __launch_bounds__(SCAN_BLOCK)
    total_tiles(const __grid_constant__ device_channel channel) {
    int own = 0, total;
    for (int bin = threadIdx.x; bin < TILE_BINS; bin += SCAN_BLOCK)
        own += channel.bin_fill[blockIdx.x * TILE_BINS + bin];
    running_sum_in_block(own, &total);
    if (threadIdx.x == 0)
        channel.bin_tile_total[blockIdx.x] = total;
}

/* A block turns a tile of counts into starts, and clears them for the next sort. */
__global__ void __launch_bounds__(SCAN_BLOCK)
    scan_bins(const __grid_constant__ device_channel channel) {
    const int first = blockIdx.x * TILE_BINS + threadIdx.x * BINS_PER_SCAN_THREAD;
    int count[BINS_PER_SCAN_THREAD], own = 0, earlier = 0, start, unused;
    for (int k = 0; k < BINS_PER_SCAN_THREAD; k++) {
        count[k] = first + k < channel.bin_count ? channel.bin_fill[first + k] : 0;
        own += count[k];
    }
    for (int tile = threadIdx.x; tile < blockIdx.x; tile += SCAN_BLOCK)
        earlier += channel.bin_tile_total[tile];
    running_sum_in_block(earlier, &start);
    start += running_sum_in_block(own, &unused);
    for (int k = 0; k < BINS_PER_SCAN_THREAD && first + k <= channel.bin_count; k++) {
        channel.bin_start[first + k] = start;
        channel.bin_fill[first + k] = 0;
        start += count[k];
    }
}

template <typename real>
SHARED unsigned long long key_of(const device_atom<real> &atom, int index) {
    return (unsigned long long)(atom.s[2] >> (8 * sizeof(real) - 32)) << 32 | (unsigned)index;
}

template <typename real>
__global__ void file_keys(const __grid_constant__ device_channel channel) {
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index >= channel.atoms)
        return;
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    channel.sort_key[channel.bin_start[bin_of(channel, atom)] + channel.arrival[index]] =
        key_of(atom, index);
}

/* Where a bin starts if each square of four columns is merged by height. A run of that order is
 * about a cube, as the mesh's tiles like it. */
SHARED int start_in_mesh_order(const device_channel &channel, int bin) {
    const int *bins = channel.bins, column = bin / bins[2], slice = bin % bins[2];
    const int first_a = column / bins[1] & ~1, first_b = column % bins[1] & ~1;
    const auto start_of = [&](int a, int b, int c) {
        return channel.bin_start[(a * bins[1] + b) * bins[2] + c];
    };
    int start = start_of(first_a, 0, 0);
    for (int a = first_a; a < min(first_a + 2, bins[0]); a++) {
        start += start_of(a, first_b, 0) - start_of(a, 0, 0);
        for (int b = first_b; b < min(first_b + 2, bins[1]); b++)
            start += start_of(a, b, slice + (a * bins[1] + b < column)) - start_of(a, b, 0);
    }
    return start;
}

template <typename real>
__global__ void rank_in_bins(const __grid_constant__ device_channel channel) {
    const int slot = blockIdx.x * BLOCK + threadIdx.x;
    if (slot >= channel.atoms)
        return;
    const unsigned long long key = channel.sort_key[slot];
    const device_atom<real> atom = atoms_of<real>(channel)[(unsigned)key];
    const int bin = bin_of(channel, atom), first = channel.bin_start[bin],
              end = channel.bin_start[bin + 1];
    /* Ranking is quadratic. Pairs refuse such a clump, and the mesh needs no order within it. */
    int rank = slot;
    if (end - first <= MAX_CANDIDATES) {
        rank = first;
        for (int other = first; other < end; other++)
            rank += channel.sort_key[other] < key;
    }
    channel.order_of_atoms[rank] = (int)(unsigned)key;
    if (channel.mesh_order)
        channel.mesh_order[start_in_mesh_order(channel, bin) + rank - first] = (int)(unsigned)key;
    if (!channel.sorted_atom)
        return;
    static_cast<device_atom<real> *>(channel.sorted_atom)[rank] = atom;
    channel.slot_of_atom[(unsigned)key] = rank;
    if (channel.sorted_site)
        static_cast<device_site<real> *>(channel.sorted_site)[rank] =
            static_cast<const device_site<real> *>(channel.site)[(unsigned)key];
}

template <typename real>
__global__ void follow_sort(const __grid_constant__ device_channel channel) {
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index < channel.atoms)
        static_cast<device_atom<real> *>(channel.sorted_atom)[channel.slot_of_atom[index]] =
            atoms_of<real>(channel)[index];
}

} // namespace

cudaError_t launch_follow_sort(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        follow_sort<decltype(zero)>
            <<<blocks_for(channel->atoms, BLOCK), BLOCK, 0, stream>>>(*channel);
    });
}

int sort_tile_count(const device_channel *channel) {
    return blocks_for((size_t)channel->bin_count + 1, TILE_BINS);
}

cudaError_t launch_sort(const device_channel *channel, cudaStream_t stream) {
    const int blocks = blocks_for(channel->atoms, BLOCK), tiles = sort_tile_count(channel);
    return with_precision(*channel, [&](auto zero) {
        using real = decltype(zero);
        count_bins<real><<<blocks, BLOCK, 0, stream>>>(*channel);
        if (tiles > 1) /* all but the last are whole */
            total_tiles<<<tiles - 1, SCAN_BLOCK, 0, stream>>>(*channel);
        scan_bins<<<tiles, SCAN_BLOCK, 0, stream>>>(*channel);
        file_keys<real><<<blocks, BLOCK, 0, stream>>>(*channel);
        rank_in_bins<real><<<blocks, BLOCK, 0, stream>>>(*channel);
    });
}
