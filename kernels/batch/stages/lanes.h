/* A stage is written once, for a tile that some lanes share: a warp's on a GPU, and one on a CPU.
 * This is all that differs between the two. */
#ifndef KERNELS_BATCH_STAGES_LANES_H
#define KERNELS_BATCH_STAGES_LANES_H

#include "kernels/batch/work.h"
#include "kernels/math/dual.h"

#include <string.h>

#ifdef __CUDACC__
#include "kernels/cuda/runtime/warp.cuh"

constexpr int LANES = WARP;

/* These two add, and the first returns what was there. */
HOST_DEVICE int32_t take_ticket(int32_t *counter) {
    return atomicAdd(counter, 1);
}

HOST_DEVICE void deposit(int64_t *total, int64_t share) {
    atomicAdd((unsigned long long *)total, (unsigned long long)share);
}

HOST_DEVICE void sine_and_cosine(float turns, float *sine, float *cosine) {
    sincospif(2 * turns, sine, cosine);
}

HOST_DEVICE void sine_and_cosine(double turns, double *sine, double *cosine) {
    sincospi(2 * turns, sine, cosine);
}
#else
constexpr int LANES = 1;

template <typename scalar>
HOST_DEVICE scalar from_lane_across(scalar value, int) {
    return value;
}

HOST_DEVICE int32_t take_ticket(int32_t *counter) {
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

HOST_DEVICE void deposit(int64_t *total, int64_t share) {
    __atomic_fetch_add(total, share, __ATOMIC_RELAXED);
}

HOST_DEVICE void sine_and_cosine(double turns, double *sine, double *cosine) {
    sincos(2 * M_PI * turns, sine, cosine);
}
#endif

template <typename scalar>
HOST_DEVICE scalar larger(scalar a, scalar b) {
    return b > a ? b : a;
}

template <typename scalar>
HOST_DEVICE scalar lesser(scalar a, scalar b) {
    return b < a ? b : a;
}

/* Every lane takes part in these three. */
template <typename number>
HOST_DEVICE number sum_of_lanes(number x) {
    UNROLLED
    for (int bits = 0; bits < jet_traits<number>::parts; bits++) {
        UNROLLED
        for (int apart = LANES / 2; apart > 0; apart /= 2)
            part_of(x, bits) += from_lane_across(part_of(x, bits), apart);
    }
    return x;
}

HOST_DEVICE int sum_of_earlier_lanes(int x, int lane) {
    int earlier = 0;
    UNROLLED
    for (int apart = 1; apart < LANES; apart *= 2) {
        const int other = from_lane_across(x, apart);
        earlier += lane & apart ? other : 0;
        x += other;
    }
    return earlier;
}

HOST_DEVICE double largest_of_lanes(double x) {
    UNROLLED
    for (int apart = LANES / 2; apart > 0; apart /= 2)
        x = larger(x, from_lane_across(x, apart));
    return x;
}

/* Where a lane is. Tiles are counted within their system. */
struct tile_place {
    const batch_work &work;
    int system, tile, lane;
    int round; /* of a stage that runs several times */

    MEMBER const batch_outline &outline() const {
        return work.outlines[system];
    }
    MEMBER const batch_plan &plan() const {
        return work.plans[system];
    }

    template <typename visitor>
    MEMBER void for_each(int per_tile, int count, visitor visit) const {
        const int end = lesser(count, (tile + 1) * per_tile);
        for (int item = tile * per_tile + lane; item < end; item += LANES)
            visit(item);
    }
};

HOST_DEVICE tile_place find_tile(const batch_work &work, int tiling, int tile, int lane,
                                 int round) {
    const int32_t *first = work.first_tile[tiling];
    int system = 0;
    for (int end = work.systems; end - system > 1;) {
        const int middle = (system + end) / 2;
        if (first[middle] <= tile)
            system = middle;
        else
            end = middle;
    }
    return {work, system, tile - first[system], lane, round};
}

/* The arithmetic of a sum, the number of its directions, and its highest moment. */
template <typename real_type, int directions, int highest_moment>
struct flavour {
    using real = real_type;
    using number = jet<real, directions>;
    using wide = jet<double, directions>;
    static constexpr int order = directions, parts = 1 << order, rank = highest_moment;
    static constexpr bool is_double = sizeof(real) == sizeof(double);
    static constexpr bool may_be_plain = !is_double && rank == 0; /* see plain_pairs.h */
};

/* One of batch_memory's arrays with several columns. */
template <typename item>
struct columns {
    item *base;
    int rows;

    MEMBER columns(void *memory, int length) : base((item *)memory), rows(length) {}
    MEMBER item &operator()(int column, int row) const {
        return base[column * rows + row];
    }
};

template <typename number>
struct phasor {
    number re, im;
};

template <typename number, typename other>
HOST_DEVICE phasor<number> operator*(const phasor<number> &a, const phasor<other> &b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <typename number>
HOST_DEVICE phasor<number> operator+(const phasor<number> &a, const phasor<number> &b) {
    return {a.re + b.re, a.im + b.im};
}

template <typename number>
HOST_DEVICE phasor<number> operator-(const phasor<number> &a, const phasor<number> &b) {
    return {a.re - b.re, a.im - b.im};
}

template <typename real>
HOST_DEVICE phasor<real> phasor_at(real turns) {
    phasor<real> unit;
    sine_and_cosine(turns, &unit.im, &unit.re);
    return unit;
}

/* At a phase in fixed point. The drift brings its derivatives, in turns. */
template <typename number>
HOST_DEVICE phasor<number> phasor_at(uint64_t phase, const number &drift) {
    using real = real_of<number>;
    const real turns = sizeof(real) == sizeof(double) ? (real)(int64_t)phase * (real)0x1p-64
                                                      : (real)(int32_t)(phase >> 32) * 0x1p-32F;
    const phasor<real> at = phasor_at(turns);
    const real series[4] = {at.im, at.re, -at.im, -at.re};
    const number angle = drift * (real)(2 * M_PI);
    return {chain(angle, series + 1), chain(angle, series)};
}

#endif
