/* OpenMM now and then sorts its atoms. It only ever swaps molecules that every force finds alike.
 * So a row of its arrays keeps its parameters, and the engine can take rows for atoms with no index
 * map. */
#ifndef COULOMB_OPENMM_CUDA_ATOM_ORDER_H
#define COULOMB_OPENMM_CUDA_ATOM_ORDER_H

#include "../model.h"

#include <openmm/common/ComputeContext.h>

namespace coulombd {

class AtomOrder {
  public:
    AtomOrder(OpenMM::ComputeContext &device, const Model &model);

    /* Parameters have changed, so molecules may no longer be alike. */
    void review();

    /* Called for each evaluation. */
    void put_off_sorting();

  private:
    OpenMM::ComputeContext &device;
    OpenMM::ComputeForceInfo *const likeness; /* the device owns it */
    int steps_put_off = 0;
};

} // namespace coulombd

#endif
