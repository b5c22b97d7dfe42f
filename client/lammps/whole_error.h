/* The error of the force that LAMMPS ends up with: the daemon's and the pair style's together. */
#ifndef COULOMB_LAMMPS_WHOLE_ERROR_H
#define COULOMB_LAMMPS_WHOLE_ERROR_H

#include "pair_sample.h"

namespace coulombd {

/* RMS force errors over the RMS Coulomb force. They are independent, and add in squares. */
struct WholeError {
    double daemon = 0;
    /* Whether the daemon's is sure to include the truncation. If not, the whole is a bound. */
    bool daemon_saw_truncation = true;
    PairErrors pairs;

    /* The part of the pair style's that the daemon leaves no room for by itself. */
    double unplanned() const;

    double whole() const;

    /* What to tell a user whose tolerance it exceeds. */
    std::string complaint(LAMMPS *lmp, double tolerance, double cutoff) const;
};

/* Collective. Gives each kernel a finer table if its erfc takes a notable share of the tolerance,
 * and returns the errors of the one that is then the worst. */
PairErrors refine_tables(const PairSample &sample, const std::vector<RealSpaceKernel> &kernels,
                         double tolerance);

} // namespace coulombd

#endif
