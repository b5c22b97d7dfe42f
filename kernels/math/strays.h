/* Strays are computed where they are parked, beside the rest; see model/parking.h. This is the
 * difference that it makes to a pair of atoms from two groups. */
#ifndef KERNELS_MATH_STRAYS_H
#define KERNELS_MATH_STRAYS_H

#include "kernels/engine/step.h"
#include "kernels/math/formula.h"

/* From a group's parked place to its true one, given its leader's fractional coordinates. */
HOST_DEVICE void shift_of_group(int32_t boundary, const double place[3], const double leader[3],
                                double shift[3]) {
    for (int axis = 0; axis < 3; axis++)
        shift[axis] = boundary >> axis & 1 ? leader[axis] - place[axis] : 0;
}

/* Adds a charge's field, potential and virial at d from it. Beyond the gap, the images of a slab's
 * charge are a uniform sheet. */
HOST_DEVICE void add_far_charge(int32_t boundary, double per_area, double charge, const double d[3],
                                double field[4], double sums[SUMS]) {
    const double r2 = dot(d, d), inverse = 1 / sqrt(r2);
    const bool is_open = boundary == COULOMB_BOUNDARY_OPEN;
    const double potential = charge * inverse * (is_open ? 1 : -2 * M_PI * per_area * r2);
    const double force_over_r = (is_open ? 1 : -1) * potential * inverse * inverse;
    for (int c = 0; c < 3; c++) {
        field[c] += force_over_r * d[c];
        sums[SUM_VIRIAL + c] += is_open ? 0 : potential;
    }
    field[3] += potential;
    sums[SUM_ENERGY] += potential;
    add_to_virial(is_open ? force_over_r : 2 * force_over_r, d, sums);
}

/* Takes the fractional vector from the other atom as parked, and each atom's group's shift. Returns
 * whether the two keep their distance, both where they are and where they are parked. */
HOST_DEVICE bool add_stray_pair(const stray_rule *rule, const step_geometry *geometry,
                                const double apart[3], const double own_shift[3],
                                const double other_shift[3], double charge, double field[4],
                                double sums[SUMS]) {
    double as_parked[3], as_given[3], parked[3], given[3];
    for (int axis = 0; axis < 3; axis++) {
        as_parked[axis] = rule->boundary >> axis & 1 ? apart[axis] - rint(apart[axis]) : 0;
        as_given[axis] = as_parked[axis] + (own_shift[axis] - other_shift[axis]);
    }
    transform(as_parked, geometry->cell, parked);
    transform(as_given, geometry->cell, given);
    if (!(fmin(dot(parked, parked), dot(given, given)) > rule->gap * rule->gap))
        return false;
    if (rule->corrects) {
        const double per_area = rule->height * geometry->inverse_volume;
        add_far_charge(rule->boundary, per_area, charge, given, field, sums);
        add_far_charge(rule->boundary, per_area, -charge, parked, field, sums);
    }
    return true;
}

#endif
