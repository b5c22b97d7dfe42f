/* A model's exceptions, kept on the GPU. */
#ifndef COULOMB_OPENMM_CUDA_DEVICE_EXCEPTIONS_H
#define COULOMB_OPENMM_CUDA_DEVICE_EXCEPTIONS_H

#include "../model.h"

#include <openmm/cuda/CudaContext.h>

namespace coulombd {

template <class Element = void>
Element *address_of(OpenMM::CudaArray &array) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's pointers are integers */
    return array.isInitialized() ? reinterpret_cast<Element *>(array.getDevicePointer()) : nullptr;
}

class DeviceExceptions {
  public:
    DeviceExceptions(OpenMM::CudaContext &device, const Model &model);

    /* Uploads what has changed. */
    Exceptions in(const Cell &cell);

  private:
    OpenMM::CudaContext &device;
    const Model &model;
    OpenMM::CudaArray acting, pairs, charges, c6_roots;
    int acting_count = 0;
    uint64_t acting_version = 0, charges_version = 0, vdw_version = 0;

    template <class Element>
    void upload(OpenMM::CudaArray &array, const std::vector<Element> &values);
};

} // namespace coulombd

#endif
