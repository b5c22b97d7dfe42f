/* Transforms the meshes of many systems at once, whatever their sizes (Stockham, in Cochran et al.
 * 1967). A library would take a plan and a launch for each size.
 *
 * Two points that follow each other along the third axis count as one complex entry. The passes and
 * the solving go back and forth between two arrays, and end in the spectrum's. */
#ifndef KERNELS_BATCH_STAGES_FOURIER_H
#define KERNELS_BATCH_STAGES_FOURIER_H

#include "kernels/batch/stages/modes.h"
#include "kernels/batch/stages/window.h"

HOST_DEVICE int entries_of(const batch_plan &plan) {
    return plan.grid[0] * plan.grid[1] * (plan.grid[2] / 2);
}

template <typename real>
struct __attribute__((aligned(2 * sizeof(real)))) mesh_entry : phasor<real> {};

/* What the step of that number reads. It writes what the next one reads. */
template <typename real>
HOST_DEVICE mesh_entry<real> *array_before(const batch_plan &plan, int step) {
    return (mesh_entry<real> *)(step % 2 ? plan.memory.spectrum : (void *)plan.memory.mesh);
}

/* The cosines and sines of a radix's roots of unity, by their series at compile time. */
template <int radix>
struct roots {
    double cosine[radix] = {}, sine[radix] = {};

    MEMBER constexpr roots() {
        for (int k = 0; k < radix; k++) {
            const double angle = 2 * M_PI * (2 * k > radix ? k - radix : k) / radix;
            double term = 1;
            for (int n = 0; n < 32; n++) {
                (n % 2 ? sine : cosine)[k] += n % 4 < 2 ? term : -term;
                term *= angle / (n + 1);
            }
        }
    }
};

/* The forward transform of a few entries. Those that mirror each other share their products. */
template <int radix, typename real>
HOST_DEVICE void butterfly(phasor<real> x[radix]) {
    constexpr roots<radix> root;
    constexpr int pairs = (radix - 1) / 2;
    phasor<real> sum[pairs + 1], difference[pairs + 1];
    const phasor<real> first = x[0], middle = x[radix / 2];
    UNROLLED
    for (int t = 1; t <= pairs; t++) {
        sum[t] = x[t] + x[radix - t];
        difference[t] = x[t] - x[radix - t];
    }
    UNROLLED
    for (int k = 0; k <= radix / 2; k++) {
        phasor<real> even = radix % 2 ? first : k % 2 ? first - middle : first + middle;
        phasor<real> odd = {0, 0};
        UNROLLED
        for (int t = 1; t <= pairs; t++) {
            const real cosine = (real)root.cosine[t * k % radix],
                       sine = (real)root.sine[t * k % radix];
            even = {even.re + cosine * sum[t].re, even.im + cosine * sum[t].im};
            if (2 * t * k % radix)
                odd = {odd.re + sine * difference[t].im, odd.im - sine * difference[t].re};
        }
        x[(radix - k) % radix] = even - odd;
        x[k] = even + odd;
    }
}

/* The round is the pass's number, and for the way back MOST_PASSES more. */
template <typename real>
struct transform_meshes {
    template <int radix>
    static MEMBER void read_fixed(const tile_place &at, int first, int apart, phasor<real> *x) {
        const batch_plan &plan = at.plan();
        const auto *fixed = (const mesh_entry<int64_t> *)plan.memory.mesh + first;
        real per_unit = (real)(1 / plan.mesh_scale[first / entries_of(plan)]);
        UNROLLED
        for (int t = 0; t < radix; t++)
            x[t] = {0, 0};
        UNROLLED_BY(1)
        for (int word = 0; word <= plan.has_low_words; word++) {
            UNROLLED
            for (int t = 0; t < radix; t++) {
                const mesh_entry<int64_t> entry = fixed[t * apart];
                x[t] = {x[t].re + (real)entry.re * per_unit, x[t].im + (real)entry.im * per_unit};
            }
            fixed += entries_of(plan) << at.work.arrays.order;
            per_unit /= (real)LOW_WORD_SCALE;
        }
    }

    template <int radix>
    static MEMBER void run_with(const tile_place &at, const fourier_pass pass, int step) {
        const batch_plan &plan = at.plan();
        const int edge[3] = {plan.grid[0], plan.grid[1], plan.grid[2] / 2};
        const int inner = pass.axis == 0 ? edge[1] * edge[2] : pass.axis == 1 ? edge[2] : 1;
        const int apart = plan.grid[pass.axis] / (pass.axis == 2 ? 2 : 1) / radix * inner;
        const int entries = entries_of(plan), count = (entries << at.work.arrays.order) / radix;
        const int stride = tiles_across(entries) * LANES;
        const real way = step > plan.passes ? -1 : 1; /* the way back is that of the conjugates */
        const mesh_entry<real> *from = array_before<real>(plan, step);
        mesh_entry<real> *to = array_before<real>(plan, step + 1);
        for (int item = at.tile * LANES + at.lane; item < count; item += stride) {
            const int line = item / apart, place = item - line * apart,
                      start = line * apart * radix;
            const int within = place % (pass.done * inner), k = within / inner;
            phasor<real> x[radix];
            if (step == 0) {
                read_fixed<radix>(at, start + place, apart, x);
            } else {
                UNROLLED
                for (int t = 0; t < radix; t++) {
                    const mesh_entry<real> entry = from[start + place + t * apart];
                    x[t] = {entry.re, entry.im * way};
                }
            }
            if (pass.done > 1) {
                phasor<real> twiddle[radix];
                twiddle[1] = phasor_at((real)-k / (real)(pass.done * radix));
                UNROLLED
                for (int t = 1; t < radix; t++) {
                    if (t > 1)
                        twiddle[t] = twiddle[t / 2] * twiddle[t - t / 2];
                    x[t] = x[t] * twiddle[t];
                }
            }
            butterfly<radix>(x);
            mesh_entry<real> *out = to + start + (place - within) * radix + within;
            UNROLLED
            for (int t = 0; t < radix; t++)
                out[t * pass.done * inner] = {{x[t].re, x[t].im * way}};
        }
    }

    static MEMBER int tiles_across(int entries) {
        return (entries + TILE_ENTRIES - 1) / TILE_ENTRIES;
    }

    template <int radix>
    static MEMBER void choose(const tile_place &at, const fourier_pass pass, int step) {
        if (pass.radix == radix)
            run_with<radix>(at, pass, step);
        else if constexpr (radix > 2)
            choose<radix - 1 - !IS_RADIX(radix - 1)>(at, pass, step);
    }

    static MEMBER void run(const tile_place &at) {
        const int pass = at.round % MOST_PASSES, passes = at.plan().passes;
        if (pass < passes)
            choose<MOST_RADIX>(at, at.plan().pass[pass],
                               at.round < MOST_PASSES ? pass : passes + 1 + pass);
    }
};

/* An entry holds two modes that are half the third edge apart, mixed with their opposites. */
template <typename kind>
struct solve_meshes {
    using real = typename kind::real;
    using number = typename kind::number;

    /* Modes that lie well outside the plain sum's sphere are left out. */
    static MEMBER phasor<number> solve(const batch_plan &plan, const int mode[3],
                                       const phasor<number> &structure, mode_sums<kind> &modes) {
        real k[3] = {0, 0, 0}, weight = 1, aliased = 0;
        bool is_nyquist = false;
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            is_nyquist |= 2 * abs(mode[axis]) == plan.grid[axis];
            UNROLLED
            for (int c = 0; c < 3; c++)
                k[c] += (real)mode[axis] * value_of(frame_of<kind>(plan).reciprocal[3 * axis + c]);
        }
        const real turns = (real)(plan.wave_cutoff / (2 * M_PI));
        if (is_nyquist || dot(k, k) > turns * turns)
            return {0, 0};
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            const undoing<real> own = undoings_of<real>(plan, axis)[abs(mode[axis])];
            weight *= own.factor;
            aliased += own.alias2;
        }
        const phasor<number> potential =
            modes.solve(plan, mode, 1, {structure.re * weight, structure.im * weight},
                        [=](real influence, real) { return influence * influence * aliased; });
        return {potential.re * weight, potential.im * weight};
    }

    static MEMBER phasor<number> read(const mesh_entry<real> *array, int entries, int entry) {
        phasor<number> all;
        UNROLLED
        for (int bits = 0; bits < kind::parts; bits++) {
            const mesh_entry<real> one = array[bits * entries + entry];
            part_of(all.re, bits) = one.re;
            part_of(all.im, bits) = one.im;
        }
        return all;
    }

    static MEMBER void run(const tile_place &at) {
        const batch_plan &plan = at.plan();
        const int edge[3] = {plan.grid[0], plan.grid[1], plan.grid[2] / 2},
                  entries = entries_of(plan);
        const mesh_entry<real> *from = array_before<real>(plan, plan.passes);
        mesh_entry<real> *to = array_before<real>(plan, plan.passes + 1);
        mode_sums<kind> modes;
        at.for_each(TILE_ENTRIES, entries, [&](int entry) {
            const int z = entry % edge[2], y = entry / edge[2] % edge[1],
                      x = entry / edge[2] / edge[1];
            const int opposite =
                ((x ? edge[0] - x : 0) * edge[1] + (y ? edge[1] - y : 0)) * edge[2] +
                (z ? edge[2] - z : 0);
            const phasor<number> own = read(from, entries, entry),
                                 other = read(from, entries, opposite);
            const phasor<real> twiddle = phasor_at((real)-z / (real)plan.grid[2]);
            const phasor<number> even = {(own.re + other.re) / 2, (own.im - other.im) / 2};
            const phasor<number> odd =
                phasor<number>{(own.im + other.im) / 2, (other.re - own.re) / 2} * twiddle;
            phasor<number> sum = {0, 0}, difference = {0, 0};
            UNROLLED_BY(1)
            for (int upper = 0; upper < 2; upper++) {
                const int mode[3] = {2 * x > edge[0] ? x - edge[0] : x,
                                     2 * y > edge[1] ? y - edge[1] : y, z - upper * edge[2]};
                const phasor<number> potential =
                    solve(plan, mode, upper ? even - odd : even + odd, modes);
                sum = sum + potential;
                difference = upper ? difference - potential : potential;
            }
            const phasor<number> both = sum + difference * phasor<real>{twiddle.im, twiddle.re};
            UNROLLED
            for (int bits = 0; bits < kind::parts; bits++)
                to[bits * entries + entry] = {{part_of(both.re, bits), part_of(both.im, bits)}};
        });
        modes.finish(at);
    }
};

#endif
