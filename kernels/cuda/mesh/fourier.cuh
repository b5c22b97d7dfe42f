/* Forward Fourier transforms of many lines in a block's shared memory, by Stockham's self-sorting
 * method in mixed radices (Temperton 1983). */
#pragma once

#include "kernels/cuda/atom.cuh"

#include <climits>

constexpr int LARGEST_RADIX = 10, MOST_ROUNDS = 3;

/* Divides by one multiplication; exact for numbers and divisors below 2^15. These kernels are as
 * slow as their longest chain of instructions. */
struct divisor {
    int value;
    unsigned inverse;

    divisor(int by = 1) : value(by), inverse((0x80000000U + by - 1) / by) {}

    HOST_DEVICE int into(int number) const {
        return (int)__umulhi(2 * number, inverse);
    }
};

/* A round joins transforms of the length done, radix at a time. */
struct line_round {
    int radix, span, root_step;
    divisor done;
};

/* The fewest rounds, and of those the smallest radices. */
struct line_plan {
    int edge, rounds = 0; /* none if the edge has a large prime, or too many small ones */
    line_round round[MOST_ROUNDS];

    explicit line_plan(int length) : edge(length) {
        int least_cost = INT_MAX;
        for (int a = 2; a <= LARGEST_RADIX; a++)
            for (int b = 1; b <= a; b++) {
                const int radix[MOST_ROUNDS] = {a, b, edge / (a * b)},
                          count = 1 + (b > 1) + (radix[2] > 1);
                const int cost = count * 3 * LARGEST_RADIX + a + b + radix[2];
                if (a * b * radix[2] != edge || radix[2] > b || cost >= least_cost)
                    continue;
                least_cost = cost;
                rounds = count;
                for (int r = 0, done = 1; r < count; done *= radix[r++])
                    round[r] = {radix[r], edge / radix[r], edge / radix[r] / done, done};
            }
    }
};

/* The cosines and sines of the multiples of a turn over RADIX, worked out by the compiler. */
template <int RADIX>
struct unit_circle {
    double cosine[RADIX] = {}, sine[RADIX] = {};

    constexpr unit_circle() {
        for (int n = 0; n < RADIX; n++) {
            const double angle = 2 * M_PI * (2 * n > RADIX ? n - RADIX : n) / RADIX;
            double term = 1;
            for (int power = 0; power < 32; term *= angle / ++power)
                (power % 2 ? sine : cosine)[n] += power % 4 < 2 ? term : -term;
            if (4 * n % RADIX == 0) { /* exactly, so that their products vanish */
                cosine[n] = (n == 0) - (2 * n == RADIX);
                sine[n] = (4 * n == RADIX) - (4 * n == 3 * RADIX);
            }
        }
    }
};

template <typename real>
HOST_DEVICE void add_multiple(double factor, device_complex<real> value,
                              device_complex<real> *sum) {
    if (factor != 0)
        *sum = {sum->re + (real)factor * value.re, sum->im + (real)factor * value.im};
}

/* Taking inputs and outputs in mirrored pairs leaves a quarter of the plain sum's work. */
template <int RADIX, typename real>
HOST_DEVICE void butterfly(device_complex<real> value[RADIX], device_complex<real> *out,
                           int stride) {
    constexpr unit_circle<RADIX> circle;
#pragma unroll
    for (int n = 1; 2 * n < RADIX; n++) {
        const device_complex<real> a = value[n], b = value[RADIX - n];
        value[n] = {a.re + b.re, a.im + b.im};
        value[RADIX - n] = {a.re - b.re, a.im - b.im};
    }
#pragma unroll
    for (int k = 0; 2 * k <= RADIX; k++) {
        device_complex<real> even = value[0], odd = {};
#pragma unroll
        for (int n = 1; 2 * n <= RADIX; n++) {
            add_multiple(circle.cosine[n * k % RADIX], value[n], &even);
            add_multiple(circle.sine[n * k % RADIX], value[RADIX - n], &odd);
        }
        const bool is_own_mirror = k == 0 || 2 * k == RADIX;
        out[k * stride] =
            is_own_mirror ? even : device_complex<real>{even.re + odd.im, even.im - odd.re};
        if (!is_own_mirror)
            out[(RADIX - k) * stride] = {even.re - odd.im, even.im + odd.re};
    }
}

/* Entry e of line l lies at e * pitch + l, so that neighbouring threads meet different banks. */
template <typename real>
struct line_bundle {
    device_complex<real> *data, *spare;
    divisor lines;
    int pitch;

    HOST_DEVICE void swap() {
        device_complex<real> *const written = spare;
        spare = data;
        data = written;
    }

    template <int RADIX>
    HOST_DEVICE void take_round(const line_round &round, const device_complex<real> *roots) const {
        const int done = round.done.value, apart = round.span * pitch;
#pragma unroll 1
        for (int task = threadIdx.x; task < round.span * lines.value; task += blockDim.x) {
            const int entry = lines.into(task), line = task - entry * lines.value;
            const int wave = entry - round.done.into(entry) * done;
            device_complex<real> value[RADIX];
#pragma unroll
            for (int n = 0; n < RADIX; n++)
                value[n] = data[entry * pitch + line + n * apart];
            if (done > 1)
#pragma unroll
                for (int n = 1; n < RADIX; n++) {
                    const device_complex<real> x = value[n],
                                               root = roots[n * wave * round.root_step];
                    value[n] = {x.re * root.re - x.im * root.im, x.re * root.im + x.im * root.re};
                }
            butterfly<RADIX>(value, spare + ((entry - wave) * RADIX + wave) * pitch + line,
                             done * pitch);
        }
    }

    template <int LEAST = 2, int MOST = LARGEST_RADIX>
    HOST_DEVICE void take_any_round(const line_round &round,
                                    const device_complex<real> *roots) const {
        constexpr int MIDDLE = (LEAST + MOST) / 2;
        if constexpr (LEAST == MOST)
            take_round<LEAST>(round, roots);
        else if (round.radix <= MIDDLE)
            take_any_round<LEAST, MIDDLE>(round, roots);
        else
            take_any_round<MIDDLE + 1, MOST>(round, roots);
    }

    /* All threads call it; it has a barrier at both ends. */
    HOST_DEVICE void transform(const line_plan &plan, const device_complex<real> *roots) {
        line_round next = plan.round[0];
        __syncthreads();
#pragma unroll 1
        for (int r = 1; r <= plan.rounds; r++) {
            const line_round now = next;
            next = plan.round[min(r, MOST_ROUNDS - 1)];
            take_any_round(now, roots);
            swap();
            __syncthreads();
        }
    }
};

template <typename real>
HOST_DEVICE void make_roots(int edge, device_complex<real> *roots) {
#pragma unroll 1
    for (int n = threadIdx.x; n < edge; n += blockDim.x) {
        const real half_turns = (real)(2 * n > edge ? 2 * (edge - n) : -2 * n) / (real)edge;
        if constexpr (is_float<real>)
            sincospif(half_turns, &roots[n].im, &roots[n].re);
        else
            sincospi(half_turns, &roots[n].im, &roots[n].re);
    }
}
