/* The error of the force that LAMMPS ends up with: the daemon's and the pair style's together. */
#ifndef COULOMB_LAMMPS_ERRORS_WHOLE_ERROR_H
#define COULOMB_LAMMPS_ERRORS_WHOLE_ERROR_H

#include "errors/pair_sample.h"

namespace coulombd {

/* RMS force errors over the RMS Coulomb force. */
struct WholeError {
    double daemon = 0; /* includes the pairs past the cutoff, as it last saw them */
    PairErrors pairs;

    double whole() const;

    /* What to tell a user whose tolerance it exceeds. */
    std::string complaint(LAMMPS *lmp, double tolerance, double cutoff) const;
};

/* Collective. Gives each kernel a finer table if its erfc takes a notable share of the tolerance,
 * and returns the errors of them all. */
PairErrors refine_tables(const PairSample &sample, const std::vector<RealSpaceKernel> &kernels,
                         double tolerance);

} // namespace coulombd

#endif
