/* One multipole's effect on another, to quadrupoles (Smith 1982). For a radial kernel g, the ladder
 * B holds g and its derivatives B[n] = (-1/r d/dr)^n g. */
#ifndef KERNELS_MATH_MULTIPOLES_PAIR_H
#define KERNELS_MATH_MULTIPOLES_PAIR_H

#include "kernels/math/formula.h"
#include "kernels/math/multipoles/work.h"

enum { RUNGS = 6 };

/* The highest rung that such an effect needs. */
HOST_DEVICE int top_rung(multipole_detail detail) {
    if (detail.level == DETAIL_RESPONSE)
        return 2 * detail.rank;
    return detail.level == DETAIL_ALL && detail.rank == 0 ? 2 : 2 * detail.rank + 1;
}

HOST_DEVICE bool has_part(int level, int part) {
    return level == DETAIL_FORCES     ? part < EFFECT_POTENTIAL
           : level == DETAIL_RESPONSE ? part >= EFFECT_POTENTIAL && part < EFFECT_ENERGY
                                      : part < EFFECT_VIRIAL + 6;
}

/* From a site's force to the field that the stages of point charges go on with. */
FORMULA real per_strength(const real *source) {
    const real strength = source[SOURCE_STRENGTH];
    return fabs(strength) > (real)1e-30 ? 1 / strength : 0;
}

FORMULA void tensor_times(const real tensor[6], const real v[3], real out[3]) {
    UNROLLED
    for (int a = 0; a < 3; a++)
        out[a] = tensor[tensor_slot(a, 0)] * v[0] + tensor[tensor_slot(a, 1)] * v[1] +
                 tensor[tensor_slot(a, 2)] * v[2];
}

FORMULA real contract(const real a[6], const real b[6]) {
    return dot(a, b) + 2 * dot(a + 3, b + 3);
}

/* Adds factor times the symmetric part of u v. */
FORMULA void add_outer(real factor, const real u[3], const real v[3], real tensor[6]) {
    UNROLLED
    for (int a = 0; a < 3; a++)
        UNROLLED
    for (int b = a; b < 3; b++)
        tensor[tensor_slot(a, b)] +=
            factor * (a == b ? u[a] * v[a] : (u[a] * v[b] + u[b] * v[a]) / 2);
}

/* The pair's energy is the sum of weight[n] B[n]. */
FORMULA void weigh_rungs(int rank, const real *own, const real *other, const real own_along[3],
                         const real other_along[3], const real own_turned[3],
                         const real other_turned[3], real weight[RUNGS - 1]) {
    const real *own_dipole = own + SOURCE_DIPOLE, *other_dipole = other + SOURCE_DIPOLE;
    weight[0] = own_along[0] * other_along[0];
    if (rank < 1)
        return;
    weight[1] = own_along[0] * other_along[1] - own_along[1] * other_along[0] +
                dot(own_dipole, other_dipole);
    weight[2] = -own_along[1] * other_along[1];
    if (rank < 2)
        return;
    weight[2] += own_along[0] * other_along[2] + own_along[2] * other_along[0] +
                 2 * (dot(own_dipole, other_turned) - dot(other_dipole, own_turned) +
                      contract(own + SOURCE_QUADRUPOLE, other + SOURCE_QUADRUPOLE));
    weight[3] = own_along[2] * other_along[1] - own_along[1] * other_along[2] -
                4 * dot(own_turned, other_turned);
    weight[4] = own_along[2] * other_along[2];
}

/* The sum of the first count weights times the ladder's rungs from there on. */
FORMULA real climb(const real *weight, int count, const real *ladder) {
    real sum = weight[0] * ladder[0];
    UNROLLED
    for (int n = 1; n < RUNGS - 1; n++)
        if (n < count)
            sum += weight[n] * ladder[n];
    return sum;
}

/* The same for a source's moments along d. */
FORMULA real climb_moments(int rank, const real along[3], const real *ladder) {
    real sum = along[0] * ladder[0];
    if (rank > 0)
        sum += along[1] * ladder[1];
    if (rank > 1)
        sum += along[2] * ladder[2];
    return sum;
}

/* A source's moments along d, and its quadrupole times d. */
FORMULA void project(int rank, const real *source, const real d[3], real along[3], real turned[3]) {
    along[0] = source[SOURCE_CHARGE];
    if (rank > 0)
        along[1] = dot(source + SOURCE_DIPOLE, d);
    if (rank > 1) {
        tensor_times(source + SOURCE_QUADRUPOLE, d, turned);
        along[2] = dot(turned, d);
    }
}

/* What the force has beside its part along d. */
FORMULA void add_turning_force(int rank, const real *own, const real *other, const real *B,
                               const real own_along[3], const real other_along[3],
                               const real own_turned[3], const real other_turned[3],
                               real force[3]) {
    const real mirrored[3] = {own_along[0], -own_along[1], own_along[2]};
    const real on_own = climb_moments(rank, other_along, B + 1),
               on_other = climb_moments(rank, mirrored, B + 1);
    UNROLLED
    for (int c = 0; c < 3; c++)
        force[c] += on_own * own[SOURCE_DIPOLE + c] - on_other * other[SOURCE_DIPOLE + c];
    if (rank < 2)
        return;
    const real by_own = 2 * climb_moments(rank, other_along, B + 2),
               by_other = 2 * climb_moments(rank, mirrored, B + 2);
    real of_own[3], of_other[3], for_own[3], for_other[3];
    UNROLLED
    for (int c = 0; c < 3; c++) {
        of_other[c] = 2 * B[2] * other[SOURCE_DIPOLE + c] + 4 * B[3] * other_turned[c];
        of_own[c] = 4 * B[3] * own_turned[c] - 2 * B[2] * own[SOURCE_DIPOLE + c];
    }
    tensor_times(own + SOURCE_QUADRUPOLE, of_other, for_own);
    tensor_times(other + SOURCE_QUADRUPOLE, of_own, for_other);
    UNROLLED
    for (int c = 0; c < 3; c++)
        force[c] += for_own[c] + for_other[c] - by_own * own_turned[c] - by_other * other_turned[c];
}

/* The other's potential at the site, and as many of its derivatives as the level has. */
FORMULA void add_potential(multipole_detail detail, const real *other, const real d[3],
                           const real *B, const real along[3], const real turned[3], real *effect) {
    const int rank = detail.rank;
    effect[EFFECT_POTENTIAL] += climb_moments(rank, along, B);
    if (detail.level == DETAIL_RESPONSE && rank == 0)
        return;
    const real radial = climb_moments(rank, along, B + 1);
    real bent[3] = {0, 0, 0};
    UNROLLED
    for (int c = 0; c < 3; c++) {
        effect[EFFECT_GRADIENT + c] -= radial * d[c];
        if (rank > 0) {
            effect[EFFECT_GRADIENT + c] += B[1] * other[SOURCE_DIPOLE + c];
            bent[c] = B[2] * other[SOURCE_DIPOLE + c];
        }
        if (rank > 1) {
            effect[EFFECT_GRADIENT + c] += 2 * B[2] * turned[c];
            bent[c] += 2 * B[3] * turned[c];
        }
    }
    if (detail.level != DETAIL_ALL)
        return;
    real *hessian = effect + EFFECT_HESSIAN;
    add_outer(climb_moments(rank, along, B + 2), d, d, hessian);
    if (rank > 0)
        add_outer((real)-2, d, bent, hessian);
    UNROLLED
    for (int v = 0; v < 6; v++) {
        hessian[v] -= v < 3 ? radial : 0;
        if (rank > 1)
            hessian[v] += 2 * B[2] * other[SOURCE_QUADRUPOLE + v];
    }
}

/* d points at the site. widening is the ladder's derivative by the site's width, over that width.
 */
FORMULA void add_multipole_pair(multipole_detail detail, const real *own, const real *other,
                                const real d[3], const real B[RUNGS], const real widening[RUNGS],
                                int energy_part, real *effect) {
    const int rank = detail.rank;
    real own_along[3] = {0, 0, 0}, own_turned[3] = {0, 0, 0};
    real other_along[3] = {0, 0, 0}, other_turned[3] = {0, 0, 0};
    project(rank, other, d, other_along, other_turned);
    if (detail.level != DETAIL_FORCES)
        add_potential(detail, other, d, B, other_along, other_turned, effect);
    if (detail.level == DETAIL_RESPONSE)
        return;

    real weight[RUNGS - 1] = {0, 0, 0, 0, 0};
    project(rank, own, d, own_along, own_turned);
    weigh_rungs(rank, own, other, own_along, other_along, own_turned, other_turned, weight);
    const real radial = climb(weight, 2 * rank + 1, B + 1);
    real force[3] = {radial * d[0], radial * d[1], radial * d[2]};
    if (rank > 0)
        add_turning_force(rank, own, other, B, own_along, other_along, own_turned, other_turned,
                          force);
    UNROLLED
    for (int c = 0; c < 3; c++)
        effect[EFFECT_FORCE + c] += force[c];
    if (detail.level != DETAIL_ALL)
        return;
    effect[energy_part] += climb(weight, 2 * rank + 1, B);
    effect[EFFECT_WIDTH] += climb(weight, 2 * rank + 1, widening);
    add_outer((real)1, d, force, effect + EFFECT_VIRIAL);
}

#endif
