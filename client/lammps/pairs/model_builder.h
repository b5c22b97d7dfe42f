/* Makes the daemon's model of the laws that it takes: analytic where that fits, and else tables. */
#ifndef COULOMB_LAMMPS_PAIRS_MODEL_BUILDER_H
#define COULOMB_LAMMPS_PAIRS_MODEL_BUILDER_H

#include "pairs/part.h"
#include "pairs/tables.h"

namespace coulombd {

/* Returns a law that has to go, if there is no model with it. `earlier` may be null. */
const Law *build_model(LAMMPS *lmp, const std::vector<Part> &parts, const TableGoal &goal,
                       bool needs_tables, const VdwModel *earlier, VdwModel &built);

} // namespace coulombd

#endif
