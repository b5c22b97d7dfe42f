/* Puts a factory of ours in front of each platform's own. */
#include "failure.h"
#include "kernels.h"

#include <openmm/kernels.h>

namespace coulombd {
namespace {

using Factories = std::map<std::string, OpenMM::KernelFactory *>;

/* A Platform does not tell which factory it has, and only an explicit instantiation may name a
 * private member. The other way would be to link against every platform, installed or not. */
Factories &factories_of(OpenMM::Platform &platform);

template <Factories OpenMM::Platform::*member>
struct FactoriesAccess {
    friend Factories &factories_of(OpenMM::Platform &platform) {
        return platform.*member;
    }
};

template struct FactoriesAccess<&OpenMM::Platform::kernelFactories>;

struct Factory : OpenMM::KernelFactory {
    const KernelFactory *stock = nullptr; /* the platform keeps it for its other kernels */
    StepperMaker make = nullptr;

    OpenMM::KernelImpl *createKernelImpl(std::string name, const OpenMM::Platform &platform,
                                         OpenMM::ContextImpl &context) const override {
        if (!first_marked_force(context.getSystem()))
            return stock->createKernelImpl(name, platform, context);
        return name == OpenMM::CalcNonbondedForceKernel::Name()
                   ? make_nonbonded_kernel(context, *stock, make)
                   : make_table_kernel(context, *stock);
    }
};

} // namespace

void adopt(OpenMM::Platform &platform, StepperMaker make) {
    const std::vector<std::string> names{OpenMM::CalcNonbondedForceKernel::Name(),
                                         OpenMM::CalcCustomNonbondedForceKernel::Name()};
    if (!platform.supportsKernels(names))
        return;
    for (const std::string &name : names) {
        OpenMM::KernelFactory *current = factories_of(platform).at(name);
        auto *ours = dynamic_cast<Factory *>(current);
        if (!ours) {
            ours = new Factory;
            ours->stock = current;
            platform.registerKernelFactory(name, ours);
        }
        ours->make = make;
    }
}

} // namespace coulombd

extern "C" void registerPlatforms() {}

extern "C" void registerKernelFactories() {
    using OpenMM::Platform;
    if (Platform::getOpenMMVersion() != HEADERS_RELEASE)
        coulombd::fail("the plugin was built for OpenMM " HEADERS_RELEASE ", not " +
                       Platform::getOpenMMVersion());
    for (int i = 0; i < Platform::getNumPlatforms(); i++)
        coulombd::adopt(Platform::getPlatform(i), coulombd::make_host_stepper);
}
