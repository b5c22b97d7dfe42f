/* Vectors, and LAMMPS's box as a cell. */
#ifndef COULOMB_LAMMPS_GEOMETRY_H
#define COULOMB_LAMMPS_GEOMETRY_H

#include <array>
#include <cmath>
#include <lammps/domain.h>

namespace coulombd {

using Vector = std::array<double, 3>;
using Cell = std::array<double, 9>; /* the rows are the cell vectors */

/* Where LAMMPS's six components of a virial lie in the matrix. */
constexpr int xx_yy_zz_xy_xz_yz[] = {0, 4, 8, 1, 2, 5};

inline Vector vector_at(const double *v) {
    return {v[0], v[1], v[2]};
}

inline Vector difference(const double *a, const double *b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

inline double square(const Vector &v) {
    return v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
}

inline void add(double *sum, double factor, const double *v) {
    for (int axis = 0; axis < 3; axis++)
        sum[axis] += factor * v[axis];
}

inline void add(Vector &sum, double factor, const Vector &v) {
    add(sum.data(), factor, v.data());
}

inline Cell cell_of(const LAMMPS_NS::Domain &box) {
    if (!box.triclinic)
        return {box.xprd, 0, 0, 0, box.yprd, 0, 0, 0, box.zprd};
    return {box.xprd, 0, 0, box.xy, box.yprd, 0, box.xz, box.yz, box.zprd};
}

/* A box that is shrink-wrapped round a flat molecule has next to no volume, so an open direction
 * counts as no thinner than `least`. */
inline double number_density(const LAMMPS_NS::Domain &box, double atoms, double least) {
    for (int axis = 0; axis < 3; axis++)
        atoms /= std::fmax(box.prd[axis], box.periodicity[axis] ? 0 : least);
    return atoms;
}

/* The least force that the tolerance is relative to. `strength` is k times the mean squared charge.
 */
inline double force_floor(double strength, double density) {
    return 0.1 * strength * std::pow(density, 2.0 / 3);
}

} // namespace coulombd

#endif
