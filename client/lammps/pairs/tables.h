/* Samples potentials into the daemon's tables, to the tolerance. */
#ifndef COULOMB_LAMMPS_PAIRS_TABLES_H
#define COULOMB_LAMMPS_PAIRS_TABLES_H

#include "pairs/vdw_model.h"

#include <variant>

namespace coulombd {

struct TableGoal {
    double tolerance;
    double force;   /* about the RMS Coulomb force, or 0 */
    double density; /* of atoms */
    size_t spares;  /* tables to keep for potentials that a fix may yet set apart */
};

/* The model, whose rows are left to the caller; or a potential that no table can hold. It keeps the
 * size of an earlier model where it can. */
std::variant<VdwModel, const Potential *> tabulate(Probe &probe,
                                                   const std::vector<Potential> &potentials,
                                                   const TableGoal &goal, const VdwModel *earlier);

} // namespace coulombd

#endif
