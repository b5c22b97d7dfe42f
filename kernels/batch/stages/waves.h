/* The plain sum over half a sphere of wave vectors. One sine and cosine and a recurrence give the
 * phases of a whole run. */
#ifndef KERNELS_BATCH_STAGES_WAVES_H
#define KERNELS_BATCH_STAGES_WAVES_H

#include "kernels/batch/stages/modes.h"
#include "kernels/batch/stages/monomials.h"

/* The runs fill the box round the half sphere, and many are empty. */
HOST_DEVICE wave_run locate_run(const batch_plan &plan, int number) {
    const int row = number / plan.row_runs, depth = 2 * plan.top[1] + 1;
    wave_run run = {{row / depth, row % depth - plan.top[1], 0}, 0};
    if (number >= plan.runs || (run.first[0] == 0 && run.first[1] < 0))
        return run;
    const double *third = plan.reciprocal + 6, turns = plan.wave_cutoff / (2 * M_PI);
    double base[3];
    UNROLLED
    for (int c = 0; c < 3; c++)
        base[c] = run.first[0] * plan.reciprocal[c] + run.first[1] * plan.reciprocal[3 + c];
    const double per_square = 1 / dot(third, third), middle = -dot(base, third) * per_square;
    const double half2 = middle * middle + (turns * turns - dot(base, base)) * per_square;
    if (half2 < 0)
        return run;
    const double half = sqrt(half2);
    const int lowest = run.first[0] | run.first[1] ? (int)ceil(middle - half) : 0;
    run.first[2] = lowest + number % plan.row_runs * RUN_LENGTH;
    run.count = larger(lesser((int)floor(middle + half) - run.first[2] + 1, (int)RUN_LENGTH), 0);
    return run;
}

/* A site as the sums over waves see it. */
template <typename kind>
struct far_site {
    using number = typename kind::number;

    uint64_t turns[3];
    number drift[3], moment[MONOMIALS(kind::rank)];

    MEMBER far_site(const batch_memory &memory, int atoms, int slot) {
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            turns[axis] = columns<uint64_t>(memory.turns, atoms)(axis, slot);
            drift[axis] = kind::order ? columns<number>(memory.drifts, atoms)(axis, slot) : 0;
        }
        UNROLLED
        for (int k = 0; k < MONOMIALS(kind::rank); k++)
            moment[k] = columns<number>(memory.moments, atoms)(k, slot);
    }

    MEMBER phasor<number> phase_of(const int mode[3]) const {
        uint64_t phase = 0;
        number moved = 0;
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            phase += (uint64_t)(int64_t)mode[axis] * turns[axis];
            moved += drift[axis] * (typename kind::real)mode[axis];
        }
        return phasor_at(phase, moved);
    }
};

template <typename real>
HOST_DEVICE real power_of(real base, int exponent) {
    return exponent == 0   ? 1
           : exponent == 1 ? base
           : exponent == 2 ? base * base
                           : base * base * base;
}

/* A derivative by a fractional coordinate multiplies a wave by i times this. */
template <typename real>
HOST_DEVICE real angle_of(int wave_number) {
    return (real)(2 * M_PI) * (real)wave_number;
}

/* Finds the structure factors of a tile's runs, and stores their potentials. */
template <typename kind>
struct solve_waves {
    using real = typename kind::real;
    using number = typename kind::number;
    static constexpr int MODES = TILE_RUNS * RUN_LENGTH;

    static MEMBER void add_site(const far_site<kind> &site, const phasor<number> &stride,
                                const wave_run &run, phasor<number> structure[RUN_LENGTH]) {
        phasor<number> wave = site.phase_of(run.first);
        if constexpr (kind::rank == 0)
            wave = {wave.re * site.moment[0], wave.im * site.moment[0]};
        UNROLLED
        for (int m = 0; m < RUN_LENGTH; m++) {
            phasor<number> factor = {0, 0};
            for_monomials<kind::rank>([&](int a, int b, int c) {
                const number term = site.moment[monomial(a, b, c)] *
                                    (power_of(angle_of<real>(run.first[0]), a) *
                                     power_of(angle_of<real>(run.first[1]), b) *
                                     power_of(angle_of<real>(run.first[2] + m), c));
                (a + b + c == 1 ? factor.im : factor.re) += a + b + c == 2 ? -term : term;
            });
            structure[m] = structure[m] + (kind::rank ? wave * factor : wave);
            wave = wave * stride;
        }
    }

    static MEMBER void run(const tile_place &at) {
        const batch_plan &plan = at.plan();
        const batch_memory &memory = plan.memory;
        phasor<number> own[MODES / LANES] = {};
        UNROLLED_BY(1)
        for (int r = 0; r < TILE_RUNS; r++) {
            const wave_run run = locate_run(plan, at.tile * TILE_RUNS + r);
            if (at.lane == 0)
                memory.runs[at.tile * TILE_RUNS + r] = run;
            if (run.count == 0)
                continue;
            phasor<number> structure[RUN_LENGTH] = {};
            for (int slot = at.lane; slot < plan.sources; slot += LANES)
                add_site(far_site<kind>(memory, at.outline().atoms, slot),
                         ((const phasor<number> *)memory.strides)[slot], run, structure);
            UNROLLED
            for (int m = 0; m < RUN_LENGTH; m++) {
                const phasor<number> all = {sum_of_lanes(structure[m].re),
                                            sum_of_lanes(structure[m].im)};
                if ((r * RUN_LENGTH + m) % LANES == at.lane)
                    own[LANES == MODES ? 0 : (r * RUN_LENGTH + m) / LANES] = all;
            }
        }
        /* The outermost modes stand for those that are left out. */
        const real per_cutoff2 = (real)(1 / (plan.wave_cutoff * plan.wave_cutoff));
        const auto risk = [=](real, real k2) { return power_of(k2 * per_cutoff2, 3); };
        mode_sums<kind> modes;
        for (int k = 0; k < MODES / LANES; k++) {
            const int entry = at.tile * MODES + k * LANES + at.lane, m = entry % RUN_LENGTH;
            const wave_run run = locate_run(plan, entry / RUN_LENGTH);
            const int mode[3] = {run.first[0], run.first[1], run.first[2] + m};
            ((phasor<number> *)memory.waves)[entry] =
                m < run.count
                    ? modes.solve(plan, mode, mode[0] | mode[1] | mode[2] ? 2 : 1, own[k], risk)
                    : phasor<number>{0, 0};
        }
        modes.finish(at);
    }
};

/* Adds the potential's derivatives at a site. */
template <typename kind>
HOST_DEVICE void gather_waves(const batch_plan &plan, const far_site<kind> &site, int slot,
                              typename kind::number *derivative) {
    using real = typename kind::real;
    using number = typename kind::number;
    constexpr int degree = kind::rank + 1;
    const phasor<number> stride = ((const phasor<number> *)plan.memory.strides)[slot];
    const wave_run *runs = plan.memory.runs;
    const phasor<number> *potentials = (const phasor<number> *)plan.memory.waves;
    for (const wave_run *end = runs + plan.runs; runs < end; runs++, potentials += RUN_LENGTH) {
        const wave_run run = *runs;
        if (run.count == 0)
            continue;
        phasor<number> wave = site.phase_of(run.first), by_third[degree + 1] = {};
        UNROLLED
        for (int m = 0; m < RUN_LENGTH; m++) {
            const phasor<number> term = wave * phasor<number>{potentials[m].re, -potentials[m].im};
            UNROLLED
            for (int c = 0; c <= degree; c++) {
                const real factor = power_of(angle_of<real>(run.first[2]) + angle_of<real>(m), c);
                by_third[c].re += term.re * factor;
                by_third[c].im += term.im * factor;
            }
            wave = wave * stride;
        }
        for_monomials<degree>([&](int a, int b, int c) {
            const int n = a + b + c; /* the real part of i^n times the sum */
            const real factor = power_of(angle_of<real>(run.first[0]), a) *
                                power_of(angle_of<real>(run.first[1]), b);
            derivative[monomial(a, b, c)] +=
                (n % 2 ? by_third[c].im : by_third[c].re) * (n == 1 || n == 2 ? -factor : factor);
        });
    }
}

#endif
