/* LAMMPS's box as a cell. */
#ifndef COULOMB_LAMMPS_CELL_H
#define COULOMB_LAMMPS_CELL_H

#include <array>
#include <lammps/domain.h>

namespace coulombd {

/* The rows are the cell vectors. */
inline std::array<double, 9> cell_of(const LAMMPS_NS::Domain &box) {
    if (!box.triclinic)
        return {box.xprd, 0, 0, 0, box.yprd, 0, 0, 0, box.zprd};
    return {box.xprd, 0, 0, box.xy, box.yprd, 0, box.xz, box.yz, box.zprd};
}

} // namespace coulombd

#endif
