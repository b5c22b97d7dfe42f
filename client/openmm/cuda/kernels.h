/* The plugin's own kernels. Each runs in the current context, and throws if it cannot start. */
#ifndef COULOMB_OPENMM_CUDA_KERNELS_H
#define COULOMB_OPENMM_CUDA_KERNELS_H

#include "../exceptions.h"

namespace coulombd {

/* OpenMM's arrays on the GPU. */
struct DeviceArrays {
    void *stream;
    int atoms, padded_atoms;
    bool has_double_positions, has_double_energies;
    void *posq;
    unsigned long long *forces; /* fixed point; all x, then all y, then all z */
    void *energies;             /* OpenMM adds them up; null if it does not want them */
    int energy_count;
};

void launch_exceptions(const Exceptions &all, const DeviceArrays &arrays);

/* Adds packed forces. One that fixed point cannot hold is cut to nearly the largest, from which
 * OpenMM's minimiser knows to turn to the CPU. */
void launch_add_forces(const double *forces, const DeviceArrays &arrays);

} // namespace coulombd

#endif
