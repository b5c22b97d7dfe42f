/* The long-ranged r^-6 term of lj/long and buck/long. The pair style is given so small a split that
 * it sums its plain potential, and the daemon adds all that lies past the cutoff. */
#ifndef COULOMB_LAMMPS_ATOMS_DISPERSION_H
#define COULOMB_LAMMPS_ATOMS_DISPERSION_H

#include "atoms/sources.h"

namespace coulombd {

/* Call before the pair style is initialised. Returns g_ewald_6. */
double prepare_dispersion(LAMMPS *lmp, const Sources &sources);

/* The root of each type's C6. Empty without such a style. */
std::vector<double> read_dispersions(LAMMPS *lmp, const Sources &sources);

/* Refuses pairs of types that have another cutoff or, unless the script has asked for it, whose C6
 * is not the product of those roots. Call after the pair style is initialised. */
void check_dispersions(LAMMPS *lmp, const Sources &sources, bool may_mix);

} // namespace coulombd

#endif
