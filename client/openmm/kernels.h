/* The kernels that take the place of a platform's own in a marked System. Each passes everything on
 * to the platform's unless its force is coulombd's. */
#ifndef COULOMB_OPENMM_KERNELS_H
#define COULOMB_OPENMM_KERNELS_H

#include "stepper.h"

#include <openmm/KernelFactory.h>

namespace coulombd {

OpenMM::KernelImpl *make_nonbonded_kernel(OpenMM::ContextImpl &context,
                                          const OpenMM::KernelFactory &stock, StepperMaker make);
OpenMM::KernelImpl *make_table_kernel(OpenMM::ContextImpl &context,
                                      const OpenMM::KernelFactory &stock);

/* With a null force, whether it computes any. */
bool computes(const OpenMM::Context &context, const OpenMM::Force *force);

} // namespace coulombd

#endif
