/* What the fixes of LAMMPS's ELECTRODE package ask of a kspace style. No installed header has it,
 * and they find it by this name. The Coulomb constant is 1 in all of it. */
#ifndef COULOMB_LAMMPS_ELECTRODE_KSPACE_H
#define COULOMB_LAMMPS_ELECTRODE_KSPACE_H

#include <lammps/lmptype.h>

namespace LAMMPS_NS {

class ElectrodeKSpace {
  public:
    virtual ~ElectrodeKSpace() noexcept(false) {} // NOLINT(modernize-use-equals-default)

    /* Adds the reciprocal sum's potential at the owned sensors, of the sources or of all others. */
    virtual void compute_vector(double *potentials, int sensor_bit, int source_bit,
                                bool invert) = 0;
    virtual void compute_vector_corr(double *, int, int, bool) = 0; /* a slab's or a wire's part */

    /* The same between unit charges on the atoms that have a row. The ranks' matrices are added. */
    virtual void compute_matrix(bigint *rows, double **matrix, bool is_timed) = 0;
    virtual void compute_matrix_corr(bigint *, double **) = 0;
};

} // namespace LAMMPS_NS

#endif
