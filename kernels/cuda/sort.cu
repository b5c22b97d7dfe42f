/* The spatial sort: by the bins of math/bins.h, then by height and index within a bin. So every
 * column is in order of height, and the result does not depend on thread timing.
 * CPU twin: cpu/sort.c. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"

namespace {

constexpr int SCAN_BLOCK = WARP * WARP;
constexpr int BINS_PER_SCAN_THREAD = 8;

template <typename real>
SHARED int bin_of(const device_job &job, const device_atom<real> &atom) {
    int bin = 0;
    for (int axis = 0; axis < 3; axis++)
        bin = bin * job.bins[axis] + part_of(atom.s[axis], job.bins[axis]);
    return bin;
}

template <typename real>
__global__ void count_bins(const __grid_constant__ device_job job) {
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index < job.atoms)
        job.arrival[index] = atomicAdd(&job.bin_fill[bin_of(job, atoms_of<real>(job)[index])], 1);
}

SHARED int running_sum_in_warp(int value) {
    for (int apart = 1; apart < WARP; apart *= 2) {
        const int below = __shfl_up_sync(WHOLE_WARP, value, apart);
        value += threadIdx.x % WARP >= apart ? below : 0;
    }
    return value;
}

/* One block turns the counts into starts, and clears them for the next sort. */
__global__ void __launch_bounds__(SCAN_BLOCK) scan_bins(const __grid_constant__ device_job job) {
    __shared__ int of_warp[WARP];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    int carried = 0;
    for (int base = 0; base <= job.bin_count; base += SCAN_BLOCK * BINS_PER_SCAN_THREAD) {
        const int first = base + threadIdx.x * BINS_PER_SCAN_THREAD;
        int count[BINS_PER_SCAN_THREAD], own = 0;
        for (int k = 0; k < BINS_PER_SCAN_THREAD; k++) {
            count[k] = first + k < job.bin_count ? job.bin_fill[first + k] : 0;
            own += count[k];
        }
        const int through_lane = running_sum_in_warp(own);
        if (lane == WARP - 1)
            of_warp[warp] = through_lane;
        __syncthreads();
        const int through_warp = running_sum_in_warp(of_warp[lane]);
        int start = carried + __shfl_sync(WHOLE_WARP, through_warp, warp) - of_warp[warp] +
                    through_lane - own;
        carried += __shfl_sync(WHOLE_WARP, through_warp, WARP - 1);
        for (int k = 0; k < BINS_PER_SCAN_THREAD && first + k <= job.bin_count; k++) {
            job.bin_start[first + k] = start;
            job.bin_fill[first + k] = 0;
            start += count[k];
        }
        __syncthreads();
    }
}

template <typename real>
SHARED unsigned long long key_of(const device_atom<real> &atom, int index) {
    return (unsigned long long)(atom.s[2] >> (8 * sizeof(real) - 32)) << 32 | (unsigned)index;
}

template <typename real>
__global__ void file_keys(const __grid_constant__ device_job job) {
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index >= job.atoms)
        return;
    const device_atom<real> atom = atoms_of<real>(job)[index];
    job.sort_key[job.bin_start[bin_of(job, atom)] + job.arrival[index]] = key_of(atom, index);
}

template <typename real>
__global__ void rank_in_bins(const __grid_constant__ device_job job) {
    const int slot = blockIdx.x * BLOCK + threadIdx.x;
    if (slot >= job.atoms)
        return;
    const unsigned long long key = job.sort_key[slot];
    const device_atom<real> atom = atoms_of<real>(job)[(unsigned)key];
    const int bin = bin_of(job, atom), first = job.bin_start[bin], end = job.bin_start[bin + 1];
    /* Ranking is quadratic. Pairs refuse such a clump, and the mesh needs no order within it. */
    int rank = slot;
    if (end - first <= MAX_CANDIDATES) {
        rank = first;
        for (int other = first; other < end; other++)
            rank += job.sort_key[other] < key;
    }
    job.order_of_atoms[rank] = (int)(unsigned)key;
    if (job.sorted_atom)
        static_cast<device_atom<real> *>(job.sorted_atom)[rank] = atom;
}

} // namespace

cudaError_t launch_sort(const device_job *job, cudaStream_t stream) {
    const int blocks = blocks_for(job->atoms, BLOCK);
    return with_precision(*job, [&](auto zero) {
        using real = decltype(zero);
        count_bins<real><<<blocks, BLOCK, 0, stream>>>(*job);
        scan_bins<<<1, SCAN_BLOCK, 0, stream>>>(*job);
        file_keys<real><<<blocks, BLOCK, 0, stream>>>(*job);
        rank_in_bins<real><<<blocks, BLOCK, 0, stream>>>(*job);
    });
}
