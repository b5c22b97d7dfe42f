/* The potential at an atom that is no source and lies far from a slab or a wire, as padding may.
 * From there each source is a uniform sheet or line. */
#ifndef KERNELS_BATCH_STAGES_FAR_FIELD_H
#define KERNELS_BATCH_STAGES_FAR_FIELD_H

#include "kernels/batch/stages/pairs.h"
#include "kernels/math/bessel.h"

/* Of a symmetric tensor, on both sides. */
template <typename number>
HOST_DEVICE void project_tensor(const number onto[9], number tensor[6]) {
    number turned[9];
    for (int a = 0; a < 3; a++)
        tensor_times(tensor, onto + 3 * a, turned + 3 * a);
    for (int k = 0; k < 9; k++)
        tensor[tensor_slot(k / 3, k % 3)] = dot(turned + k / 3 * 3, onto + k % 3 * 3);
}

/* Only what lies across the periodic vectors acts, and the kernel is harmonic in that space. */
template <int rank, typename number>
HOST_DEVICE void flatten_source(const number across[9], int open_axes, number *source) {
    if constexpr (rank > 0) {
        const number dipole[3] = {source[SOURCE_DIPOLE], source[SOURCE_DIPOLE + 1],
                                  source[SOURCE_DIPOLE + 2]};
        transform(dipole, across, source + SOURCE_DIPOLE);
    }
    if constexpr (rank > 1) {
        number *quadrupole = source + SOURCE_QUADRUPOLE;
        project_tensor(across, quadrupole);
        const number mean = (quadrupole[0] + quadrupole[1] + quadrupole[2]) / open_axes;
        for (int a = 0; a < 3; a++)
            for (int b = a; b < 3; b++)
                quadrupole[tensor_slot(a, b)] -= mean * across[3 * a + b];
    }
}

/* The measure is a wire's period or a slab's area, squared. */
template <typename number>
HOST_DEVICE void far_ladder(bool is_wire, const number &measure2, const number &r2, number *B) {
    const number per_measure = inverse_root_of(measure2), inverse = inverse_root_of(r2);
    const number inverse2 = inverse * inverse;
    B[1] = per_measure * (is_wire ? 2 * inverse2 : 2 * M_PI * inverse);
    B[0] = is_wire ? per_measure * (logarithm_of(4 * measure2 * inverse2) - 2 * EULER_GAMMA)
                   : -(B[1] * r2);
    for (int n = 1; n < RUNGS - 1; n++)
        B[n + 1] = (2 * n - 1 + is_wire) * B[n] * inverse2;
}

/* Sets the potential and its derivatives. Distances cancel, so this is never in floats. */
template <typename kind>
HOST_DEVICE void take_far_field(site<kind> &self) {
    using number = typename kind::number;
    const frame<number> &axes = frame_of<kind>(self.plan);
    const bool is_wire = self.plan.periodic_axes == 1;
    number across[9], face[3], felt[EFFECT_PARTS];
    for (int k = 0; k < 9; k++)
        across[k] = -axes.periodic[k] + (k % 4 == 0);
    for (number &part : felt)
        part = 0;
    cross_product(axes.cell, axes.cell + 3, face);
    const number measure2 = is_wire ? dot(axes.cell, axes.cell) : dot(face, face);
    for (int other = 0; other < self.plan.sources; other++) {
        const double none[3] = {0, 0, 0};
        double exact[3];
        self.exact_offset(other, none, exact);
        number whole[3] = {exact[0], exact[1], exact[2]}, d[3], source[SOURCE_PARTS], B[RUNGS];
        add_directions<kind>(self.plan, self.atoms, self.slot, other, none, whole);
        transform(whole, across, d);
        self.load_source(other, source);
        flatten_source<kind::rank>(across, 3 - self.plan.periodic_axes, source);
        far_ladder(is_wire, measure2, dot(d, d), B);
        number along[3] = {0, 0, 0}, turned[3] = {0, 0, 0};
        project(kind::rank, source, d, along, turned);
        add_potential({kind::rank, DETAIL_ALL}, source, d, B, along, turned, felt);
    }
    project_tensor(across, felt + EFFECT_HESSIAN);
    UNROLLED
    for (int part = EFFECT_POTENTIAL; part < EFFECT_WIDTH; part++)
        self.effect[part] = felt[part];
}

#endif
