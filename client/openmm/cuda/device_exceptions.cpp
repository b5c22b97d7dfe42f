#include "device_exceptions.h"

#include <utility>

namespace coulombd {

DeviceExceptions::DeviceExceptions(OpenMM::CudaContext &device, const Model &model)
    : device(device), model(model) {
    if (model.settings.is_ewald)
        upload(pairs, model.parameters.pairs);
}

/* CUDA has read pageable memory by the time that it returns, so this need not block. */
template <class Element>
void DeviceExceptions::upload(OpenMM::CudaArray &array, const std::vector<Element> &values) {
    if (values.empty())
        return;
    if (!array.isInitialized())
        array.initialize(device, values.size(), sizeof(Element), "coulombd's exceptions");
    if (array.getSize() < values.size())
        array.resize(values.size());
    array.uploadSubArray(values.data(), 0, int(values.size()), false);
}

Exceptions DeviceExceptions::in(const Cell &cell) {
    const Parameters &parameters = model.parameters;
    const auto is_stale = [](uint64_t &version, uint64_t latest) {
        return std::exchange(version, latest) != latest;
    };
    Exceptions all = model.exceptions_in(cell);
    if (is_stale(acting_version, parameters.exceptions_version())) {
        const std::vector<Exception> latest = parameters.acting_exceptions();
        upload(acting, latest);
        acting_count = int(latest.size());
    }
    if (all.pair_count && is_stale(charges_version, parameters.particles.version(Columns::CHARGE)))
        upload(charges, parameters.particles[Columns::CHARGE]);
    if (all.pair_count && all.vdw_alpha != 0 && is_stale(vdw_version, parameters.vdw_version()))
        upload(c6_roots, parameters.c6_roots());
    all.acting_count = acting_count;
    all.acting = address_of<Exception>(acting);
    all.pairs = address_of<int32_t>(pairs);
    all.charges = address_of<double>(charges);
    all.c6_roots = address_of<double>(c6_roots);
    return all;
}

} // namespace coulombd
