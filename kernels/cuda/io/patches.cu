/* Moves rows between members' patches on the host and the system's twins on the GPU.
 * CPU twin: cpu/patches.c.
 *
 * A block takes a tile of one patch's rows at a time. The bus sees those in whole vectors and in
 * order, and only the GPU's own memory is scattered to or gathered from. A tile starts on a vector,
 * and an array's padding takes the last vector's excess. */
#include "kernels/cuda/io/patches.h"
#include "kernels/math/patches.h"

#include <algorithm>

namespace {

/* A tile's positions in doubles are one vector for each thread. */
constexpr int TILE_ROWS = 128, THREADS = 192, VECTOR_WORDS = 4;

/* A transfer takes no turn, so it must leave the GPU to others. On an H100, 400 are no faster. */
constexpr uint32_t MOST_BLOCKS = 96;

constexpr uint32_t NO_ATOM = ~0U;

/* A patch's tiles of rows are followed by those of its arrays without a row for each atom. */
struct tiling {
    uint32_t first_tile[MOST_PATCHES + 1];
};

struct alignas(16) vector {
    uint32_t word[VECTOR_WORDS];
};

__host__ __device__ uint32_t row_tiles(const patch &part) {
    return (part.atoms + TILE_ROWS - 1) / TILE_ROWS;
}

__host__ __device__ uint32_t common_tiles(const patch &part, const patch_column &column) {
    const bool is_moved = !column.is_per_atom && (part.brings & ARRAY_BIT(column.name));
    return is_moved ? (column.bytes / (uint32_t)sizeof(double) + THREADS - 1) / THREADS : 0;
}

struct tile {
    const patch &part;
    uint32_t first, rows;
    uint32_t *shared_atom;

    __device__ vector *host_vectors(const patch_column &column, uint32_t row_words) const {
        return reinterpret_cast<vector *>(part.arrays + column.offset +
                                          sizeof(uint32_t) * row_words * first);
    }
};

HOST_DEVICE void report(transfer_state *state, step_problem problem) {
    if (problem != NO_PROBLEM)
        atomicMax(&state->inverted_problem, ~problem);
}

HOST_DEVICE uint32_t claim(const patch_transfer &move, const patch &part, uint32_t row,
                           transfer_state *state) {
    const uint32_t atom = read_index(&move, &part, row);
    if (atom >= move.atoms) {
        report(state, PATCH_PROBLEM(PATCH_INDEX, atom, part.member, 0));
        return NO_ATOM;
    }
    keep_index(&move, &part, row, atom);
    report(state,
           judge_mark(&move, &part, atom, atomicExch(&move.mark[atom], move.stamp + part.member)));
    return atom;
}

/* The first vector of each thread has been asked for already if it is a position's. */
HOST_DEVICE void scatter(const tile &own, const patch_column &column, const vector &of_positions) {
    const uint32_t row_words = column.bytes / sizeof(uint32_t), words = own.rows * row_words;
    const bool is_brought = own.part.brings & ARRAY_BIT(column.name);
    for (uint32_t v = threadIdx.x; VECTOR_WORDS * v < words; v += THREADS) {
        vector given = of_positions;
        if (is_brought && column.name != ARRAY_POSITIONS)
            given = own.host_vectors(column, row_words)[v];
#pragma unroll
        for (uint32_t n = 0; n < VECTOR_WORDS; n++) {
            const uint32_t word = VECTOR_WORDS * v + n, row = word / row_words;
            if (word >= words || own.shared_atom[row] == NO_ATOM)
                continue;
            const size_t at = (size_t)own.shared_atom[row] * row_words + (word - row * row_words);
            static_cast<uint32_t *>(column.whole)[at] =
                is_brought ? given.word[n] : static_cast<const uint32_t *>(column.described)[at];
        }
    }
}

/* Positions are the first column. They cross the bus while the indices do. */
HOST_DEVICE void take_rows(const patch_transfer &move, const tile &own, transfer_state *state) {
    const uint32_t row_words = move.column[0].bytes / sizeof(uint32_t);
    vector of_positions = {};
    if (VECTOR_WORDS * threadIdx.x < own.rows * row_words)
        of_positions = own.host_vectors(move.column[0], row_words)[threadIdx.x];
    if (threadIdx.x < own.rows)
        own.shared_atom[threadIdx.x] = claim(move, own.part, own.first + threadIdx.x, state);
    __syncthreads();
    for (int c = 0; c < move.columns; c++)
        if (move.column[c].is_per_atom)
            scatter(own, move.column[c], of_positions);
}

HOST_DEVICE void take_common(const patch_transfer &move, const patch &part, uint32_t number,
                             transfer_state *state) {
    int c = 0;
    while (number >= common_tiles(part, move.column[c]))
        number -= common_tiles(part, move.column[c++]);
    const patch_column &column = move.column[c];
    const uint32_t k = number * THREADS + threadIdx.x;
    if (k >= column.bytes / sizeof(double))
        return;
    const auto bits_in = [&](const char *arrays) {
        return reinterpret_cast<const uint64_t *>(arrays + column.offset)[k];
    };
    if (part.member == 0)
        static_cast<uint64_t *>(column.whole)[k] = bits_in(part.arrays);
    else if (bits_in(part.arrays) != bits_in(move.leaders_arrays))
        report(state, PATCH_PROBLEM(PATCH_DISAGREES, column.name, part.member, 0));
}

/* With a unit, doubles leave as floats. They were rounded so when they were written. */
HOST_DEVICE void gather(const tile &own, const patch_column &column, double narrow_unit) {
    const bool is_narrow = narrow_unit != 0;
    const uint32_t row_words = column.bytes / (is_narrow ? sizeof(double) : sizeof(uint32_t)),
                   words = own.rows * row_words;
    for (uint32_t v = threadIdx.x; VECTOR_WORDS * v < words; v += THREADS) {
        vector out = {};
#pragma unroll
        for (uint32_t n = 0; n < VECTOR_WORDS; n++) {
            const uint32_t word = VECTOR_WORDS * v + n, row = word / row_words;
            if (word >= words)
                continue;
            const size_t at = (size_t)own.shared_atom[row] * row_words + (word - row * row_words);
            out.word[n] =
                is_narrow ? __float_as_uint((float)(static_cast<const double *>(column.whole)[at] /
                                                    narrow_unit))
                          : static_cast<const uint32_t *>(column.whole)[at];
        }
        own.host_vectors(column, row_words)[v] = out;
    }
}

HOST_DEVICE void give_rows(const patch_transfer &move, const tile &own) {
    if (threadIdx.x < own.rows)
        own.shared_atom[threadIdx.x] =
            (uint32_t)move.atom_of_row[own.part.first_row + own.first + threadIdx.x];
    __syncthreads();
    for (int c = 0; c < move.columns; c++) {
        const patch_column &column = move.column[c];
        const bool is_narrow = column.name == ARRAY_FORCES && own.part.wants_narrow_forces;
        if (own.part.wants & ARRAY_BIT(column.name))
            gather(own, column, is_narrow ? move.narrow_unit : 0);
    }
}

template <bool IS_OUTWARD>
__global__ void __launch_bounds__(THREADS)
    transfer_patches(const __grid_constant__ patch_transfer move,
                     const __grid_constant__ tiling tiles, transfer_state *state,
                     step_problem *outcome) {
    __shared__ uint32_t shared_atom[TILE_ROWS];
    int p = 0;
    for (uint32_t t = blockIdx.x; t < tiles.first_tile[move.patches]; t += gridDim.x) {
        while (t >= tiles.first_tile[p + 1])
            p++;
        const patch &part = move.of[p];
        const uint32_t number = t - tiles.first_tile[p], first = number * TILE_ROWS;
        const tile own = {part, first, min(part.atoms - first, (uint32_t)TILE_ROWS), shared_atom};
        if (IS_OUTWARD)
            give_rows(move, own);
        else if (number < row_tiles(part))
            take_rows(move, own, state);
        else
            take_common(move, part, number - row_tiles(part), state);
        __syncthreads();
    }
    if (threadIdx.x != 0)
        return;
    if (IS_OUTWARD)
        __threadfence_system();
    else
        __threadfence();
    if (atomicInc(&state->blocks_done, gridDim.x - 1) != gridDim.x - 1)
        return;
    __threadfence_system();
    *static_cast<volatile step_problem *>(outcome) = ~atomicExch(&state->inverted_problem, 0ULL);
}

} // namespace

cudaError_t launch_patch_transfer(const patch_transfer *move, transfer_state *state,
                                  step_problem *outcome, cudaStream_t stream) {
    static_assert(sizeof *move + sizeof(tiling) + 16 <= 4000, "CUDA 12.0 passes 4 KiB at most");
    static_assert(TILE_ROWS * 3 * sizeof(double) <= THREADS * sizeof(vector));
    tiling tiles = {};
    uint32_t count = 0;
    for (int p = 0; p < move->patches; p++) {
        count += row_tiles(move->of[p]);
        for (int c = 0; c < move->columns; c++)
            count += common_tiles(move->of[p], move->column[c]);
        tiles.first_tile[p + 1] = count;
    }
    const uint32_t blocks = std::min(count, MOST_BLOCKS);
    void (*const kernel[2])(patch_transfer, tiling, transfer_state *,
                            step_problem *) = {transfer_patches<false>, transfer_patches<true>};
    cudaGetLastError(); /* or this would report what an earlier clean-up left */
    kernel[move->is_outward]<<<blocks, THREADS, 0, stream>>>(*move, tiles, state, outcome);
    return cudaGetLastError();
}
