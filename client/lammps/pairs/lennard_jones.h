/* Recognises the potentials that the daemon has analytic kernels for. */
#ifndef COULOMB_LAMMPS_PAIRS_LENNARD_JONES_H
#define COULOMB_LAMMPS_PAIRS_LENNARD_JONES_H

#include "pairs/vdw_model.h"

namespace coulombd {

/* Nothing, unless all of them have one form and cutoff. The model's rows are left to the caller. */
std::optional<VdwModel> fit_lennard_jones(Probe &probe, const std::vector<Potential> &potentials);

/* Of one row of an analytic model. */
PairValue lennard_jones(const VdwModel &model, size_t row, double r);

} // namespace coulombd

#endif
