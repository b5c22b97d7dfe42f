/* The pair list on the device.
 *
 * A cluster of 8 atoms lists every atom near any of them, so each pair appears from both ends. That
 * doubles the arithmetic, but the kernel needs no atomics and every sum has a fixed order. Single
 * atoms fit round a cluster more closely than other clusters would. In a small system up to 4 warps
 * share a cluster, each with a part of its list. A part lies in the pool as
 *
 *     | outer list: within the cutoff and the buffer | inner list: as last pruned ... |
 *
 * An entry is a word: the atom's slot in the sort times 256, plus a bit for each atom of the
 * cluster that it acts on. Zeros pad a list to whole chunks.
 *
 * Coordinates are taken from the cluster's anchor, the shorter way round the cell; so their
 * rounding grows with the cluster, not the cell. Where the list reaches half a cell or more, a
 * second word says roughly where the image that is meant lies. */
#pragma once

#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/math/bins.h"

constexpr int LIST_BLOCK = LIST_WARPS * WARP;
static_assert(CHUNK_WORDS == WARP && MAX_ATOMS <= 1 << (32 - CLUSTER));

/* The chunks that a loop with little arithmetic reads at once. */
constexpr int IN_FLIGHT = 4;

/* A place is three signed numbers of 10 bits, in these fractions of a cell. */
constexpr int PLACES_PER_CELL = 32;
static_assert((MAX_CELLS_IN_CUTOFF + 2) * PLACES_PER_CELL < 512);

template <typename real>
struct alignas(2 * sizeof(real)) device_site {
    real part[SITE_PARTS];
};

/* Turns fixed-point coordinates into Cartesian ones round an anchor. */
template <typename real>
struct frame {
    turn<real> anchor[3];
    real cell[9]; /* for one unit of fixed point */

    SHARED frame(const device_channel &channel, const uint32_t top_bits[3]) {
        for (int c = 0; c < 3; c++)
            anchor[c] = (turn<real>)top_bits[c] << (8 * sizeof(real) - 32);
        for (int i = 0; i < 9; i++)
            cell[i] = (real)(geometry_of(channel).cell[i] * turn_unit<real>);
    }

    SHARED real nearest(const device_atom<real> &atom, int axis) const {
        return (real)(signed_turn<real>)(atom.s[axis] - anchor[axis]);
    }

    /* The image that lies that many cells from the atom as it is stored. */
    SHARED void turns_to_image(const device_atom<real> &atom, const int image[3],
                               real turns[3]) const {
        for (int c = 0; c < 3; c++) {
            const int cells = image[c] + (nearest(atom, c) < 0) - (atom.s[c] < anchor[c]);
            turns[c] = nearest(atom, c) + (real)cells * (real)(1 / turn_unit<real>);
        }
    }

    SHARED void locate(const device_atom<real> &atom, bool has_place, uint32_t place,
                       real x[3]) const {
        real turns[3] = {nearest(atom, 0), nearest(atom, 1), nearest(atom, 2)};
        if (has_place)
            for (int c = 0; c < 3; c++) {
                const real rough = (real)((int)(place << (22 - 10 * c)) >> 22) / PLACES_PER_CELL;
                turns[c] +=
                    rint(rough - turns[c] * (real)turn_unit<real>) * (real)(1 / turn_unit<real>);
            }
        transform(turns, cell, x);
    }
};

template <typename real>
SHARED uint32_t place_of(const real turns[3]) {
    uint32_t place = 0;
    for (int c = 0; c < 3; c++)
        place |= ((int)rint(turns[c] * (real)(PLACES_PER_CELL * turn_unit<real>)) & 1023) << 10 * c;
    return place;
}

/* Tells whether a point is near any atom of a cluster. Multiplying the square out saves almost half
 * of the work; its rounding errs towards yes. */
template <typename real>
struct sieve {
    static constexpr real slack = (real)0.99999;
    real twice_opposite[CLUSTER][3], square[CLUSTER], radius2;

    /* The first lanes hold the cluster's atoms. */
    SHARED sieve(const real own[3], real radius) : radius2(radius * radius) {
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            for (int c = 0; c < 3; c++)
                twice_opposite[i][c] = __shfl_sync(WHOLE_WARP, -2 * own[c], i);
            square[i] = __shfl_sync(WHOLE_WARP, slack * dot(own, own), i);
        }
    }

    SHARED bool keeps(const real x[3]) const {
        real least;
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            const real part = square[i] + x[0] * twice_opposite[i][0] +
                              x[1] * twice_opposite[i][1] + x[2] * twice_opposite[i][2];
            least = i ? fmin(least, part) : part;
        }
        return least + slack * dot(x, x) < radius2;
    }
};

/* Appends the entries of some of a warp's lanes to a list, in the lanes' order. */
struct list_writer {
    uint32_t *words;
    int entry_words, count;

    SHARED void append(unsigned lanes, uint32_t entry, uint32_t place) {
        const unsigned own = 1U << threadIdx.x % WARP;
        uint32_t *target = words + (count + __popc(lanes & (own - 1))) * entry_words;
        if (lanes & own)
            target[0] = entry;
        if ((lanes & own) && entry_words > 1)
            target[1] = place;
        count += __popc(lanes);
    }

    /* Returns the chunks, which the whole warp may then read. */
    SHARED int finish() {
        append((1U << (-count & (WARP - 1))) - 1, 0, 0);
        __syncwarp();
        return count / WARP;
    }
};

/* In whole vectors, even if the charge is not wanted. */
template <typename real>
SHARED device_atom<real> read_sorted(const device_channel &channel, int slot) {
    constexpr int VECTORS = sizeof(device_atom<real>) / sizeof(uint4);
    uint4 bits[VECTORS];
    device_atom<real> atom;
    for (int v = 0; v < VECTORS; v++)
        bits[v] =
            __ldg(static_cast<const uint4 *>(channel.sorted_atom) + VECTORS * (unsigned)slot + v);
    memcpy(&atom, bits, sizeof atom);
    return atom;
}
