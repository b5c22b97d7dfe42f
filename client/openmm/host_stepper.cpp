/* Every platform can give positions to host code and add its forces, as a CustomCPPForceImpl. Such
 * a force has one group, so there is one for each of the model's. */
#include "failure.h"
#include "stepper.h"
#include "sum.h"
#include "wrapping.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <openmm/internal/CustomCPPForceImpl.h>
#include <openmm/opencl/OpenCLPlatform.h>

namespace coulombd {
namespace {

using OpenMM::Vec3;
static_assert(sizeof(Vec3) == 3 * sizeof(double), "vectors of Vec3 are the engine's arrays");

struct HostParticles {
    const std::vector<Vec3> &positions;
    std::vector<Vec3> &forces;

    double position(int particle, int axis) const {
        return positions[particle][axis];
    }

    void add_force(int particle, int axis, double value) const {
        forces[particle][axis] += value;
    }
};

double add_exceptions(const Model &model, const Cell &cell, const HostParticles &particles) {
    const Parameters &parameters = model.parameters;
    Exceptions all = model.exceptions_in(cell);
    const std::vector<Exception> acting = parameters.acting_exceptions();
    const std::vector<double> c6_roots =
        all.vdw_alpha != 0 ? parameters.c6_roots() : std::vector<double>();
    all.acting_count = int(acting.size());
    all.acting = acting.data();
    all.pairs = parameters.pairs.data();
    all.charges = parameters.particles[Columns::CHARGE].data();
    all.c6_roots = c6_roots.empty() ? nullptr : c6_roots.data();
    double energy = 0;
    for (int term = 0; term < all.terms(); term++)
        energy += add_exception_term<double>(all, term, particles);
    return energy;
}

/* The engine would add up images where OpenMM refuses. */
void check_width(const Model &model, const Cell &cell) {
    const double cutoff = std::max(model.settings.cutoff, model.table_range.cutoff);
    if (model.settings.is_periodic && std::min({cell[0], cell[4], cell[8]}) < 1.999999 * cutoff)
        fail("the periodic box is less than twice the nonbonded cutoff");
}

/* It claims no periodic boundaries, so that the platform wraps no position. */
class GroupOwner : public OpenMM::Force {
  public:
    explicit GroupOwner(int group) {
        setForceGroup(group);
    }

    bool usesPeriodicBoundaryConditions() const override {
        return false;
    }

  protected:
    OpenMM::ForceImpl *createImpl() const override {
        return nullptr; /* it joins no System */
    }
};

/* The owner is a base so that it is made first. */
class Group : GroupOwner, public OpenMM::CustomCPPForceImpl {
  public:
    Group(int group, Model &model, Sums &sums)
        : GroupOwner(group), CustomCPPForceImpl(static_cast<const Force &>(*this)), model(model),
          sums(sums), parts(model.parts_in(1U << group)) {}

    const OpenMM::Force &getOwner() const override {
        return *this;
    }

    double computeForce(OpenMM::ContextImpl &context, const std::vector<Vec3> &positions,
                        std::vector<Vec3> &forces) override {
        model.parameters.follow(context.getParameters());
        const Cell cell = cell_of(context);
        check_width(model, cell);
        std::fill(forces.begin(), forces.end(), Vec3());
        coulomb_views views = COULOMB_INIT(coulomb_views);
        views.memory = COULOMB_MEMORY_HOST;
        views.forces = {forces.data(), COULOMB_FLOAT64, COULOMB_VIEW_ADD, 0, 0};
        coulomb_step step = COULOMB_INIT(coulomb_step);
        step.positions = positions.data();
        step.views = &views;
        step.flags = COULOMB_STEP_ENERGY;
        double energy = 0;
        for (Sum *sum : sums.of(parts)) {
            check(sum->submit(step, cell));
            check(sum->wait(energy));
        }
        if (parts & PART_DIRECT)
            energy += add_exceptions(model, cell, {positions, forces});
        return energy + model.dispersion_correction(parts, cell);
    }

  private:
    Model &model;
    Sums &sums;
    const unsigned parts;
};

const char *default_endpoint() {
    const char *named = std::getenv("COULOMB_SERVER");
    return named && *named ? named : "embedded";
}

/* The cast is to the only base of a class whose header would need OpenCL's. */
void keep_opencl_wrapping(OpenMM::ContextImpl &context, const Model &model) {
    if (context.getPlatform().getName() != "OpenCL")
        return;
    auto *data = static_cast<OpenMM::OpenCLPlatform::PlatformData *>(context.getPlatformData());
    for (OpenMM::OpenCLContext *device : data->contexts)
        declare_cutoffs(*reinterpret_cast<OpenMM::ComputeContext *>(device), model);
}

class HostStepper : public Stepper {
  public:
    HostStepper(OpenMM::ContextImpl &context, Model &model)
        : context(context), sums(model, default_endpoint(), Precision::HOST) {
        keep_opencl_wrapping(context, model);
        for (int group = 0; group < 32; group++)
            if (model.parts_in(1U << group))
                by_group.emplace_back(group, model, sums).initialize(context);
    }

    double execute(bool wants_forces, bool wants_energy, uint32_t groups) override {
        double energy = 0;
        for (Group &group : by_group)
            energy += group.calcForcesAndEnergy(context, wants_forces, wants_energy, int(groups));
        return energy;
    }

  private:
    OpenMM::ContextImpl &context;
    Sums sums;
    std::list<Group> by_group;
};

} // namespace

std::unique_ptr<Stepper> make_host_stepper(OpenMM::ContextImpl &context, Model &model) {
    return std::make_unique<HostStepper>(context, model);
}

} // namespace coulombd
