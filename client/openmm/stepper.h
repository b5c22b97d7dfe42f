/* What takes a context's positions to the engine, and the forces back. */
#ifndef COULOMB_OPENMM_STEPPER_H
#define COULOMB_OPENMM_STEPPER_H

#include "model.h"

#include <memory>

namespace coulombd {

class Stepper {
  public:
    virtual ~Stepper() = default;

    /* Returns the energy, unless the platform collects it later. */
    virtual double execute(bool wants_forces, bool wants_energy, uint32_t groups) = 0;

    /* The model has read a force again. */
    virtual void note_update() {}
};

using StepperMaker = std::unique_ptr<Stepper> (*)(OpenMM::ContextImpl &context, Model &model);

/* Through host arrays, on any platform. */
std::unique_ptr<Stepper> make_host_stepper(OpenMM::ContextImpl &context, Model &model);

/* Has the platform compute marked forces with that stepper. */
void adopt(OpenMM::Platform &platform, StepperMaker make);

} // namespace coulombd

#endif
