/* The influence function of Ewald's sum in a batch, with its derivatives along the directions. In a
 * padded cell 1/r is truncated as in math/mode.h and math/cylinder.h. */
#ifndef KERNELS_BATCH_STAGES_MODES_H
#define KERNELS_BATCH_STAGES_MODES_H

#include "kernels/batch/stages/frame.h"
#include "kernels/math/cylinder.h"
#include "kernels/math/multipoles/pair.h"

/* The factor on a mode, and its slope against the square of the wave vector's periodic part. */
template <typename wide>
struct truncated {
    wide factor, slope;
};

template <typename wide>
HOST_DEVICE truncated<wide> truncate_wire(double radius, double x, const wide &along2) {
    const double bessel_j0 = j0(x), x_j1 = x * j1(x);
    if (value_of(along2) == 0)
        return {1 - bessel_j0, 0};
    const wide per_y = inverse_root_of(along2) / radius, y = along2 * per_y * (radius * radius);
    const double at = value_of(y);
    if (at > 50) /* K0 and K1 are below 1e-22 */
        return {1, 0};
    const bessel_pair k = bessel_k(at);
    const double of_k0[3] = {k.k0, -k.k1, k.k0 + k.k1 / at};
    const double of_y_k1[3] = {at * k.k1, -at * k.k0, at * k.k1 - k.k0};
    const wide k0 = chain(y, of_k0), y_k1 = chain(y, of_y_k1);
    return {x_j1 * k0 - bessel_j0 * y_k1 + 1,
            (bessel_j0 * k0 - x_j1 * y_k1 * per_y * per_y) * (radius * radius / 2)};
}

/* Phases run to hundreds of turns, so this is never in floats. At k = 0 the factor is the whole
 * kernel over 4 pi, and the slope is against the logarithm of a wire's period. */
template <typename wide>
OUT_OF_LINE truncated<wide> truncate_mode(const batch_plan &plan, int a, int b, int c) {
    const frame<wide> &axes = *(const frame<wide> *)plan.memory.wide_frame;
    const int mode[3] = {a, b, c}, periodic = plan.periodic_axes;
    const double radius = plan.radius;
    wide along[3] = {0, 0, 0};
    double across2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double angle = 2 * M_PI * mode[axis], *row = plan.reciprocal + 3 * axis;
        across2 += axis < periodic ? 0 : angle * angle * dot(row, row);
        for (int k = 0; k < 3 && axis < periodic; k++)
            along[k] += axes.reciprocal[3 * axis + k] * angle;
    }
    const wide along2 = dot(along, along);
    if (!(a | b | c) && periodic == 1) {
        const wide period2 = dot(axes.cell, axes.cell);
        const double section =
            1 / (2 * M_PI * value_of(axes.inverse_volume) * sqrt(value_of(period2)));
        const wide logarithm = logarithm_of(period2 * (4 / (radius * radius))) / 2 - EULER_GAMMA;
        return {logarithm * section + radius * radius / 4, section};
    }
    if (!(a | b | c))
        return {(periodic ? -0.5 : 0.5) * radius * radius, 0};
    if (periodic == 0)
        return {1 - cos(radius * sqrt(across2)), 0};
    if (periodic == 1)
        return truncate_wire(radius, radius * sqrt(across2), along2);
    const double sign = c & 1 ? -1 : 1;
    if (!(a | b))
        return {1 - sign, 0};
    const wide inverse = inverse_root_of(along2), echo = decay_of(along2 * inverse * radius) * sign;
    return {-echo + 1, echo * inverse * (radius / 2)};
}

/* A lane's modes. What they add to the energy is counted at the sites. */
template <typename kind>
struct mode_sums {
    using real = typename kind::real;
    using number = typename kind::number;

    tally<real> sums;
    number isotropic = 0, by_wave[6] = {0, 0, 0, 0, 0, 0}; /* of the derivative by strain */

    /* Returns the mode's potential. The weight is of its energy, and the risk, over the influence
     * function's square, of its share in the error. */
    template <typename estimate>
    MEMBER phasor<number> solve(const batch_plan &plan, const int mode[3], real weight,
                                const phasor<number> &structure, estimate risk) {
        const frame<number> &axes = frame_of<kind>(plan);
        const bool is_origin = !(mode[0] | mode[1] | mode[2]);
        if (is_origin && plan.periodic_axes == 3)
            return {0, 0};
        number along[3] = {0, 0, 0};
        real across2 = 0;
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            const real angle = (real)(2 * M_PI) * (real)mode[axis];
            UNROLLED
            for (int c = 0; c < 3; c++) {
                const number part = axes.reciprocal[3 * axis + c] * angle;
                if (axis < plan.periodic_axes)
                    along[c] += part;
                else
                    across2 += value_of(part) * value_of(part);
            }
        }
        const real narrowing = (real)(0.25 / (plan.alpha * plan.alpha));
        const number k2 = dot(along, along) + across2, inverse = is_origin ? 1 : inverse_of(k2);
        const number bare =
            axes.inverse_volume * decay_of(k2 * narrowing) * inverse * ((real)(4 * M_PI) * weight);
        const number half_power = (structure.re * structure.re + structure.im * structure.im) / 2;
        number influence = bare, slope = -(bare * (inverse + narrowing));
        if (plan.periodic_axes < 3) {
            const auto cut = truncate_mode<typename kind::wide>(plan, mode[0], mode[1], mode[2]);
            const number factor = converted<real>(cut.factor);
            const number more = bare * converted<real>(cut.slope);
            influence = bare * factor;
            slope = slope * factor + more;
            if (is_origin)
                isotropic += more * half_power;
        }
        isotropic -= influence * half_power;
        add_outer(-2 * slope * half_power, along, along, by_wave);
        const real share = is_origin ? 0 : risk(value_of(bare), value_of(k2));
        sums.sum[SUMMED_POWER] += share * 2 * value_of(half_power);
        sums.sum[SUMMED_WEIGHTS] += share;
        return {structure.re * influence, structure.im * influence};
    }

    MEMBER void finish(const tile_place &at) {
        const frame<number> &axes = frame_of<kind>(at.plan());
        number by_strain[9];
        UNROLLED
        for (int k = 0; k < 9; k++)
            by_strain[k] = isotropic * axes.periodic[k] + by_wave[tensor_slot(k / 3, k % 3)];
        add_strain<kind>(at, by_strain, sums);
        write_row(at, at.outline().atoms / TILE_ATOMS + 1 + at.tile, sums);
    }
};

#endif
