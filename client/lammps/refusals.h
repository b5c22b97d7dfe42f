/* What the kspace style cannot serve. Each check is collective, and stops the run by name. */
#ifndef COULOMB_LAMMPS_REFUSALS_H
#define COULOMB_LAMMPS_REFUSALS_H

#include <lammps/lammps.h>

namespace coulombd {

/* In either mode. */
void check_script(LAMMPS_NS::LAMMPS *lmp);

/* What only a pair style with a neighbour list can do. */
void check_script_without_pair_list(LAMMPS_NS::LAMMPS *lmp);

/* Of that, what a fix may also turn on later. Cheap enough for every step. */
void check_no_exclusions(LAMMPS_NS::LAMMPS *lmp);

} // namespace coulombd

#endif
