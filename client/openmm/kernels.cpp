#include "kernels.h"

#include "failure.h"

#include <algorithm>
#include <mutex>
#include <openmm/kernels.h>
#include <set>

namespace coulombd {
namespace {

using OpenMM::CalcCustomNonbondedForceKernel;
using OpenMM::CalcNonbondedForceKernel;
using OpenMM::ContextImpl;
using OpenMM::CustomNonbondedForce;
using OpenMM::KernelFactory;
using OpenMM::NonbondedForce;

/* Made only when needed, since one that was never initialised crashes when it is destroyed. */
template <class Kind, class PairForce>
std::unique_ptr<Kind> stock_kernel(const KernelFactory &factory, ContextImpl &context,
                                   const PairForce &force) {
    std::unique_ptr<Kind> kernel(static_cast<Kind *>(
        factory.createKernelImpl(Kind::Name(), context.getPlatform(), context)));
    kernel->initialize(context.getSystem(), force);
    return kernel;
}

/* A marked force in a context, listed so that its table's kernel and is_active can find it. */
struct Takeover {
    const ContextImpl *const context; /* after a failed creation a Context's address is reused */
    const NonbondedForce *const force;
    Model model;
    const std::unique_ptr<Stepper> stepper;

    static inline std::mutex lock;
    static inline std::set<Takeover *> all;

    Takeover(ContextImpl &context, const NonbondedForce &force, StepperMaker make)
        : context(&context), force(&force), model(context.getSystem(), force),
          stepper(make(context, model)) {
        const std::lock_guard<std::mutex> held(lock);
        all.insert(this);
    }

    ~Takeover() {
        const std::lock_guard<std::mutex> held(lock);
        all.erase(this);
    }

    static Takeover *find(const ContextImpl *context, const OpenMM::Force *force) {
        const std::lock_guard<std::mutex> held(lock);
        const auto found = std::find_if(all.begin(), all.end(), [&](const Takeover *one) {
            return one->context == context &&
                   (!force || force == one->force || force == one->model.table_force);
        });
        return found == all.end() ? nullptr : *found;
    }
};

class NonbondedKernel : public CalcNonbondedForceKernel {
  public:
    NonbondedKernel(ContextImpl &context, const KernelFactory &factory, StepperMaker make)
        : CalcNonbondedForceKernel(Name(), context.getPlatform()), context(context), make(make),
          factory(factory) {}

    void initialize(const OpenMM::System &, const NonbondedForce &force) override {
        if (is_marked(force))
            ours.emplace(context, force, make);
        else
            stock = stock_kernel<CalcNonbondedForceKernel>(factory, context, force);
    }

    /* OpenMM calls this whatever the groups are, so it serves the table's too. */
    double execute(ContextImpl &, bool forces, bool energy, bool direct, bool reciprocal) override {
        return ours ? ours->stepper->execute(forces, energy, context.getLastForceGroups())
                    : stock->execute(context, forces, energy, direct, reciprocal);
    }

    void copyParametersToContext(ContextImpl &, const NonbondedForce &force, int first_particle,
                                 int last_particle, int first_exception,
                                 int last_exception) override {
        if (!ours)
            return stock->copyParametersToContext(context, force, first_particle, last_particle,
                                                  first_exception, last_exception);
        ours->model.update(context.getSystem(), force, {first_particle, last_particle},
                           {first_exception, last_exception});
        ours->stepper->note_update();
    }

    void getPMEParameters(double &alpha, int &nx, int &ny, int &nz) const override {
        if (!ours)
            return stock->getPMEParameters(alpha, nx, ny, nz);
        const Settings &settings = ours->model.settings;
        if (!settings.is_ewald || settings.method == NonbondedForce::Ewald)
            fail("getPMEParametersInContext: this context is not using PME");
        report(settings.coulomb_mesh, alpha, nx, ny, nz);
    }

    void getLJPMEParameters(double &alpha, int &nx, int &ny, int &nz) const override {
        if (!ours)
            return stock->getLJPMEParameters(alpha, nx, ny, nz);
        if (ours->model.settings.method != NonbondedForce::LJPME)
            fail("getLJPMEParametersInContext: this context is not using LJPME");
        report(ours->model.settings.vdw_mesh, alpha, nx, ny, nz);
    }

  private:
    ContextImpl &context;
    const StepperMaker make;
    const KernelFactory &factory;
    std::unique_ptr<CalcNonbondedForceKernel> stock;
    std::optional<Takeover> ours;

    static void report(const StockMesh &mesh, double &alpha, int &nx, int &ny, int &nz) {
        std::tie(alpha, nx, ny, nz) =
            std::tie(mesh.alpha, mesh.grid[0], mesh.grid[1], mesh.grid[2]);
    }
};

/* The marked force's kernel computes the table, so this one only passes on its updates. */
class TableKernel : public CalcCustomNonbondedForceKernel {
  public:
    TableKernel(ContextImpl &context, const KernelFactory &factory)
        : CalcCustomNonbondedForceKernel(Name(), context.getPlatform()), context(context),
          factory(factory) {}

    void initialize(const OpenMM::System &system, const CustomNonbondedForce &force) override {
        is_ours = &force == table_to_take(system);
        if (!is_ours)
            stock = stock_kernel<CalcCustomNonbondedForceKernel>(factory, context, force);
    }

    double execute(ContextImpl &, bool forces, bool energy) override {
        return is_ours ? 0 : stock->execute(context, forces, energy);
    }

    void copyParametersToContext(ContextImpl &, const CustomNonbondedForce &force, int first,
                                 int last) override {
        if (!is_ours)
            return stock->copyParametersToContext(context, force, first, last);
        Takeover *takeover = Takeover::find(&context, &force);
        takeover->model.update_table();
        takeover->stepper->note_update();
    }

  private:
    ContextImpl &context;
    const KernelFactory &factory;
    std::unique_ptr<CalcCustomNonbondedForceKernel> stock;
    bool is_ours = false;
};

} // namespace

OpenMM::KernelImpl *make_nonbonded_kernel(ContextImpl &context, const KernelFactory &stock,
                                          StepperMaker make) {
    return new NonbondedKernel(context, stock, make);
}

OpenMM::KernelImpl *make_table_kernel(ContextImpl &context, const KernelFactory &stock) {
    return new TableKernel(context, stock);
}

bool computes(const OpenMM::Context &context, const OpenMM::Force *force) {
    using OpenMM::Platform;
    struct Insider : Platform { /* only a platform may look inside a context */
        using Platform::getContextImpl;
    };
    const ContextImpl &(Platform::*inside)(const OpenMM::Context &) const =
        &Insider::getContextImpl;
    return Takeover::find(&(context.getPlatform().*inside)(context), force) != nullptr;
}

} // namespace coulombd
