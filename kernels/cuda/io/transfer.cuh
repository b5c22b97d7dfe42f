/* A thread for each row of a caller's views. Host twin: client/lib/host_views.c. */
#pragma once

#include "kernels/engine/device_views.h"

constexpr int TRANSFER_BLOCK = 256;

__device__ __forceinline__ int atom_in_row(const index_map &map, int row) {
    return map.kept && row < map.rows ? map.kept[row] : row;
}
