/* Holds what the plugin has learnt of a style against that style's own loop, on the real atoms. */
#ifndef COULOMB_LAMMPS_PAIRS_VERIFICATION_H
#define COULOMB_LAMMPS_PAIRS_VERIFICATION_H

#include "atoms/exclusions.h"
#include "atoms/sources.h"
#include "pairs/part.h"

namespace coulombd {

/* Tries so many atoms of every type on each rank. Collective, and needs the ghosts. Leaves the
 * forces and energies as they were. */
bool laws_match_loop(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions,
                     const std::vector<Part> &parts, size_t part, double negligible,
                     int atoms_per_type);

} // namespace coulombd

#endif
