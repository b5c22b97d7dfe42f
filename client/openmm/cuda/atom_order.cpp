#include "atom_order.h"

#include "../wrapping.h"

namespace coulombd {
namespace {

class Likeness : public OpenMM::ComputeForceInfo {
  public:
    explicit Likeness(const Model &model) : model(model) {}

    bool areParticlesIdentical(int first, int second) override {
        return model.parameters.particles.are_alike(first, second) &&
               (!model.table_force || model.table.types[first] == model.table.types[second]);
    }

    int getNumParticleGroups() override {
        return int(model.parameters.pairs.size() / 2);
    }

    void getParticlesInGroup(int exception, std::vector<int> &particles) override {
        const int32_t *pair = &model.parameters.pairs[2 * size_t(exception)];
        particles.assign(pair, pair + 2);
    }

    bool areGroupsIdentical(int first, int second) override {
        return model.parameters.exceptions.are_alike(first, second);
    }

  private:
    const Model &model;
};

} // namespace

AtomOrder::AtomOrder(OpenMM::ComputeContext &device, const Model &model)
    : device(device), likeness(new Likeness(model)) {
    device.addForce(likeness);
    declare_cutoffs(device, model);
}

void AtomOrder::review() {
    device.invalidateMolecules(likeness);
}

/* OpenMM would sort on the host every 250 steps, and the engine would take each sort for a jump.
 * Where another force has a pair list, OpenMM still sorts as soon as that has grown by a tenth. */
void AtomOrder::put_off_sorting() {
    constexpr int stride = 100, most_steps_put_off = 10000;
    const int steps = device.getStepsSinceReorder();
    if (steps < stride) {
        steps_put_off = 0;
    } else if (steps >= 2 * stride && steps_put_off < most_steps_put_off) {
        device.setStepsSinceReorder(steps - stride);
        steps_put_off += stride;
    }
}

} // namespace coulombd
