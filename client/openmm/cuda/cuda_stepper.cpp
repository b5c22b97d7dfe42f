/* Steps the engine on OpenMM's own CUDA context, stream and buffers. */
#include "../failure.h"
#include "../stepper.h"
#include "../sum.h"
#include "atom_order.h"
#include "device_exceptions.h"
#include "kernels.h"

#include <openmm/common/ContextSelector.h>

namespace coulombd {
namespace {

using OpenMM::ContextSelector;
using OpenMM::CudaContext;

class CudaStepper : public Stepper {
  public:
    CudaStepper(OpenMM::ContextImpl &context, CudaContext &device, Model &model)
        : context(context), device(device), model(model),
          sums(model, "embedded",
               device.getUseDoublePrecision() ? Precision::DOUBLE : Precision::FLOAT),
          /* NOLINTNEXTLINE(bugprone-throw-keyword-missing): OpenMM's word for listed pairs */
          exceptions(device, model), order(device, model) {
        device.addPostComputation(new Collector(*this));
    }

    /* Only starts the work, so that OpenMM launches its other forces meanwhile. The forces are
     * added even if they are not wanted, since they cost nothing more. */
    double execute(bool, bool wants_energy, uint32_t groups) override {
        const ContextSelector selected(device);
        if (!in_flight.empty()) { /* the last evaluation threw, and may yet add its forces */
            in_flight.clear();
            sums.clear();
            device.setForcesValid(false);
        }
        order.put_off_sorting();
        const unsigned parts = model.parts_in(groups);
        if (!parts)
            return 0;
        model.parameters.follow(context.getParameters());
        cell = cell_of(context);
        arrays = arrays_now(wants_energy);
        for (Sum *sum : sums.of(parts)) {
            /* The library would check fixed point against new charges on the host. */
            const bool is_fixed = !sum->has_new_charges();
            if (is_fixed)
                check(submit(*sum, fixed_point_forces()));
            in_flight.push_back({sum, is_fixed});
        }
        if (parts & PART_DIRECT)
            launch_exceptions(exceptions.in(cell), arrays);
        return model.dispersion_correction(parts, cell);
    }

    void note_update() override {
        const ContextSelector selected(device);
        order.review();
    }

  private:
    /* OpenMM calls it after launching its last force, and before it uses any. */
    struct Collector : OpenMM::ComputeContext::ForcePostComputation {
        CudaStepper &stepper;

        explicit Collector(CudaStepper &stepper) : stepper(stepper) {}

        double computeForceAndEnergy(bool, bool, int) override {
            return stepper.collect();
        }
    };

    struct Step {
        Sum *sum;
        bool is_submitted;
    };

    OpenMM::ContextImpl &context;
    CudaContext &device;
    Model &model;
    Sums sums;
    DeviceExceptions exceptions;
    AtomOrder order;
    OpenMM::CudaArray wide_forces;
    Cell cell{};
    DeviceArrays arrays{};
    std::vector<Step> in_flight;

    DeviceArrays arrays_now(bool wants_energy) {
        return {device.getCurrentStream(),
                device.getNumAtoms(),
                device.getPaddedNumAtoms(),
                device.getUseDoublePrecision(),
                device.getUseDoublePrecision() || device.getUseMixedPrecision(),
                address_of(device.getPosq()),
                address_of<unsigned long long>(device.getLongForceBuffer()),
                wants_energy ? address_of(device.getEnergyBuffer()) : nullptr,
                int(device.getEnergyBuffer().getSize())};
    }

    coulomb_view fixed_point_forces() const {
        return {arrays.forces, COULOMB_FIXED64, COULOMB_VIEW_ADD, 1, arrays.padded_atoms};
    }

    coulomb_status submit(Sum &sum, const coulomb_view &forces,
                          const int32_t *index_map = nullptr) {
        coulomb_views views = COULOMB_INIT(coulomb_views);
        views.stream = arrays.stream;
        views.index_map = index_map;
        views.positions = {
            arrays.posq, arrays.has_double_positions ? COULOMB_FLOAT64 : COULOMB_FLOAT32, 0, 4, 1};
        views.forces = forces;
        coulomb_step step = COULOMB_INIT(coulomb_step);
        step.views = &views;
        step.flags = arrays.energies ? COULOMB_STEP_ENERGY : 0;
        return sum.submit(step, cell);
    }

    /* For forces that fixed point may not suit, being too large or too small. */
    void evaluate_in_doubles(Sum &sum, double &energy) {
        if (!wide_forces.isInitialized())
            wide_forces.initialize(device, 3 * size_t(arrays.atoms), sizeof(double),
                                   "coulombd's forces");
        const coulomb_view wide{address_of(wide_forces), COULOMB_FLOAT64, 0, 0, 0};
        const auto evaluate = [&](const int32_t *index_map) {
            const coulomb_status status = submit(sum, wide, index_map);
            return status == COULOMB_OK ? sum.wait(energy) : status;
        };
        const coulomb_status status = evaluate(nullptr);
        /* With the map, the error names particles and not rows. */
        const bool names_atoms = status == COULOMB_E_INVALID || status == COULOMB_E_LIMIT;
        check(names_atoms ? evaluate(address_of<int32_t>(device.getAtomIndexArray())) : status);
        launch_add_forces(address_of<double>(wide_forces), arrays);
    }

    double collect() {
        double energy = 0;
        for (const Step &step : in_flight)
            if (!step.is_submitted || step.sum->wait(energy) != COULOMB_OK) {
                const ContextSelector selected(device);
                evaluate_in_doubles(*step.sum, energy);
            }
        in_flight.clear();
        return energy;
    }
};

std::unique_ptr<Stepper> make_cuda_stepper(OpenMM::ContextImpl &context, Model &model) {
    const auto &devices =
        static_cast<OpenMM::CudaPlatform::PlatformData *>(context.getPlatformData())->contexts;
    if (devices.size() != 1)
        fail("a context on several GPUs is not supported");
    const ContextSelector selected(*devices[0]);
    return std::make_unique<CudaStepper>(context, *devices[0], model);
}

} // namespace
} // namespace coulombd

extern "C" void registerPlatforms() {}

extern "C" void registerKernelFactories() {
    coulombd::adopt(OpenMM::Platform::getPlatform("CUDA"), coulombd::make_cuda_stepper);
}
