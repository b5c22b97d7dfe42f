/* The reciprocal-space terms of Ewald's sum (Ewald 1921), and of its form on a mesh
 * (Essmann et al. 1995). */
#ifndef KERNELS_MATH_MODE_H
#define KERNELS_MATH_MODE_H

#include "kernels/engine/step.h"
#include "kernels/math/curve.h"
#include "kernels/math/cylinder.h"

#include <stddef.h>

/* The signed wave numbers of an entry of the half spectrum. */
HOST_DEVICE void mode_of_entry(const int grid[3], int x, int y, int z, int mode[3]) {
    /* Two planes hold both k and -k. On a Nyquist line of a skewed cell their wave numbers would
     * not be opposite, so each takes those of the same one of the two. */
    const bool holds_both = z == 0 || 2 * z == grid[2];
    const bool y_is_own_mirror = y == 0 || 2 * y == grid[1];
    if (holds_both && (2 * y > grid[1] || (y_is_own_mirror && 2 * x > grid[0]))) {
        x = x ? grid[0] - x : 0;
        y = y ? grid[1] - y : 0;
    }
    mode[0] = 2 * x > grid[0] ? x - grid[0] : x;
    mode[1] = 2 * y > grid[1] ? y - grid[1] : y;
    mode[2] = z;
}

FORMULA void wave_vector(const int mode[3], const real reciprocal[9], real k[3]) {
    const real two_pi = (real)(2 * M_PI);
    const real turns[3] = {two_pi * mode[0], two_pi * mode[1], two_pi * mode[2]};
    transform(turns, reciprocal, k);
}

/* The factor that truncating 1/r puts on its transform, and its slope against k^2: at a sphere for
 * an open system (Rozzi et al. 2006), and at a height for a slab (Ismail-Beigi 2006). A slab's cell
 * is two radii high. Phases run to hundreds of turns, so this is never in floats. */
HOST_DEVICE void truncation_at(const truncation *range, const int mode[3],
                               const double reciprocal[9], double *factor, double *slope) {
    const double radius = range->radius;
    int periodic[3], across = 0;
    for (int axis = 0; axis < 3; axis++) {
        const bool is_normal = range->boundary == 1 << axis;
        periodic[axis] = is_normal ? 0 : mode[axis];
        across += is_normal ? mode[axis] : 0;
    }
    double k[3];
    wave_vector(periodic, reciprocal, k);
    const double length = sqrt(dot(k, k));
    if (range->boundary == COULOMB_BOUNDARY_OPEN) {
        double sine, cosine;
        sincos(length * radius, &sine, &cosine);
        *factor = 1 - cosine;
        *slope = radius * sine / (2 * length);
    } else {
        const double echo = (across & 1 ? -1 : 1) * exp(-length * radius);
        *factor = 1 - echo;
        *slope = echo * radius * (length > 0 ? 1 / length : -radius) / 2;
    }
}

HOST_DEVICE const truncation *truncation_if_any(const truncation *range) {
    return range->boundary == COULOMB_BOUNDARY_PERIODIC ? NULL : range;
}

/* The vector along which a wire is periodic, or -1 if it is no wire. */
HOST_DEVICE int wire_axis(const truncation *range) {
    return range->boundary == COULOMB_BOUNDARY_WIRE_A   ? 0
           : range->boundary == COULOMB_BOUNDARY_WIRE_B ? 1
           : range->boundary == COULOMB_BOUNDARY_WIRE_C ? 2
                                                        : -1;
}

/* influence() for a wire, whose virial has a part along its axis too. */
FORMULA real wire_influence(const curve *filter, const truncation *range,
                            const step_geometry *geometry, const int mode[3], const real k[3],
                            real weight_by_volume, real power, bool wants_energy, real sums[SUMS]) {
    const int axis = wire_axis(range);
    const cylinder_mode cut = cylinder_at(range->radius, geometry, axis, mode[0], mode[1], mode[2]);
    const real k2 = dot(k, k), inverse_k2 = k2 == 0 ? 1 : 1 / k2, factor = (real)cut.factor;
    const real bare = (real)(4 * M_PI) * weight_by_volume * inverse_k2;
    real value, slope;
    curve_at(filter, k2, &value, &slope);
    if (wants_energy) {
        const double *row = geometry->reciprocal + 3 * axis;
        const real along[3] = {(real)row[0], (real)row[1], (real)row[2]};
        const real untruncated = (real)0.5 * bare * value * power;
        sums[SUM_ENERGY] += untruncated * factor;
        for (int c = 0; c < 3; c++)
            sums[SUM_VIRIAL + c] += untruncated * (real)(cut.factor + cut.isotropic);
        add_to_virial(untruncated * (real)cut.axial / dot(along, along), along, sums);
        add_to_virial(bare * ((slope - value * inverse_k2) * factor + value * (real)cut.slope) *
                          power,
                      k, sums);
    }
    return bare * value * factor;
}

/* The influence function 4 pi f(k^2) / (V k^2) times weight, which undoes the window. With sums,
 * also adds the mode's energy and virial; power is its |rho|^2, doubled if it stands for -k too.
 * range is NULL if the cell is periodic. */
FORMULA real influence(const curve *filter, const truncation *range, const step_geometry *geometry,
                       const int mode[3], const real k[3], real inverse_volume, real weight,
                       real power, bool wants_energy, real sums[SUMS]) {
    const real k2 = dot(k, k);
    if ((k2 == 0 && !range) || k2 >= (real)filter->range)
        return 0;
    if (range && wire_axis(range) >= 0)
        return wire_influence(filter, range, geometry, mode, k, inverse_volume * weight, power,
                              wants_energy, sums);
    real value, slope;
    curve_at(filter, k2, &value, &slope);
    real inverse_k2 = 1 / k2;
    if (range && k2 == 0) { /* the limit, which is finite */
        inverse_k2 = (real)((range->boundary == COULOMB_BOUNDARY_OPEN ? 0.5 : -0.5) *
                            range->radius * range->radius);
    } else if (range) {
        double factor, factor_slope;
        truncation_at(range, mode, geometry->reciprocal, &factor, &factor_slope);
        slope = slope * (real)factor + value * (real)factor_slope;
        value *= (real)factor;
    }
    const real bare = (real)(4 * M_PI) * inverse_volume * inverse_k2 * weight;
    if (wants_energy) {
        const real energy = (real)0.5 * bare * value * power;
        sums[SUM_ENERGY] += energy;
        for (int c = 0; c < 3; c++)
            sums[SUM_VIRIAL + c] += energy;
        add_to_virial(bare * (slope - value * inverse_k2) * power, k, sums);
    }
    return bare * value;
}

/* In the plain sum a mode stands for -k too, unless it is 0. */
HOST_DEVICE int copies_of(const int mode[3]) {
    return mode[0] | mode[1] | mode[2] ? 2 : 1;
}

/* Likewise for dispersion, which attracts, and keeps k = 0 (LJ-PME; Essmann et al. 1995). */
FORMULA real dispersion_influence(real beta2, const real k[3], real inverse_volume, real weight,
                                  real power, bool wants_energy, real sums[SUMS]) {
    const real b2 = dot(k, k) / (4 * beta2), b = sqrt(b2), root_pi = (real)(2 / M_2_SQRTPI);
    if (b2 > 40)
        return 0;
    const real decay = exp(-b2), tail = root_pi * b * erfc(b) - decay;
    const real bare = -(real)(M_PI / 3) * root_pi * beta2 * sqrt(beta2) * inverse_volume * weight;
    const real value = bare * (decay + 2 * b2 * tail);
    if (wants_energy) {
        const real energy = (real)0.5 * value * power;
        sums[SUM_ENERGY] += energy;
        for (int c = 0; c < 3; c++)
            sums[SUM_VIRIAL + c] += energy;
        add_to_virial(bare * 3 * tail / (4 * beta2) * power, k, sums);
    }
    return value;
}

#endif
