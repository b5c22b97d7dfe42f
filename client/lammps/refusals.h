/* What a script may not have beside this kspace style. */
#ifndef COULOMB_LAMMPS_REFUSALS_H
#define COULOMB_LAMMPS_REFUSALS_H

#include "ranks.h"

namespace coulombd {

/* Stops the run at the first such thing, and names it. */
void check_script(LAMMPS *lmp, bool with_pairs);

} // namespace coulombd

#endif
