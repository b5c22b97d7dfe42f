/* A thread for each row of a caller's views. Host twin: client/lib/host_views.c. */
#pragma once

#include "kernels/engine/device_views.h"

#include <algorithm>

constexpr int TRANSFER_BLOCK = 256;

inline int transfer_blocks(const array_moves &moves, int map_rows) {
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

__device__ __forceinline__ int atom_in_row(const index_map &map, int row) {
    return map.kept && row < map.rows ? map.kept[row] : row;
}
