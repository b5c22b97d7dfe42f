/* Sums across threads, always in the same order, so that a step's bits are repeatable. */
#pragma once

#include "kernels/math/formula.h"

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffU;

/* The usual block size, and that of every kernel that calls add_sum_rows. */
constexpr int BLOCK = 256;
constexpr int WARPS = BLOCK / WARP;

/* Every lane of an aligned group gets the group's sum. */
template <int LANES = WARP, typename number>
SHARED number sum_over_lanes(number value) {
    for (int apart = LANES / 2; apart > 0; apart /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, apart);
    return value;
}

/* Adds the block's sums up into its row. All threads call it. */
template <int BLOCK_WARPS = WARPS, typename number>
SHARED void write_sum_row(const number sums[SUMS], double *rows) {
    __shared__ double of_warp[BLOCK_WARPS][SUMS];
    for (int s = 0; s < SUMS; s++) {
        const double total = sum_over_lanes((double)sums[s]);
        if (threadIdx.x % WARP == 0)
            of_warp[threadIdx.x / WARP][s] = total;
    }
    __syncthreads();
    if (threadIdx.x < SUMS) {
        double total = 0;
        for (int warp = 0; warp < BLOCK_WARPS; warp++)
            total += of_warp[warp][threadIdx.x];
        rows[blockIdx.x * SUMS + threadIdx.x] = total;
    }
}

/* Adds rows up into shared memory, where thread s may read sum s on return. All threads call it. */
SHARED void add_sum_rows(const double *rows, int count, double shared_total[SUMS]) {
    __shared__ double of_thread[BLOCK];
    if (count == 0) { /* spares the barriers */
        if (threadIdx.x < SUMS)
            shared_total[threadIdx.x] = 0;
        return;
    }
    double sum = 0;
    for (int entry = threadIdx.x; entry < count * SUMS; entry += BLOCK)
        sum += __ldcg(rows + entry); /* past L1: other blocks of this launch may have written it */
    of_thread[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < SUMS) {
        for (int other = threadIdx.x + SUMS; other < BLOCK; other += SUMS)
            sum += of_thread[other];
        shared_total[threadIdx.x] = sum;
    }
    __syncthreads();
}
