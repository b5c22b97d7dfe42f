#include "settings.h"

#include "failure.h"

#include <openmm/internal/NonbondedForceImpl.h>

namespace coulombd {
namespace {

using OpenMM::NonbondedForce;
using OpenMM::NonbondedForceImpl;

/* Then all are neighbours, and more could pass the engine's limit on an atom's neighbours. */
constexpr int most_particles_without_cutoff = 20000;
constexpr int most_grid_points = 4096;

StockMesh stock_mesh(const OpenMM::System &system, const NonbondedForce &force, bool is_vdw) {
    StockMesh mesh;
    int *grid = mesh.grid;
    if (force.getNonbondedMethod() == NonbondedForce::Ewald)
        NonbondedForceImpl::calcEwaldParameters(system, force, mesh.alpha, grid[0], grid[1],
                                                grid[2]);
    else
        NonbondedForceImpl::calcPMEParameters(system, force, mesh.alpha, grid[0], grid[1], grid[2],
                                              is_vdw);
    return mesh;
}

bool has_pme_parameters(const NonbondedForce &force) {
    StockMesh given;
    force.getPMEParameters(given.alpha, given.grid[0], given.grid[1], given.grid[2]);
    return given.alpha != 0 && force.getNonbondedMethod() != NonbondedForce::Ewald;
}

void refuse_unsupported(const Settings &settings, int particles) {
    const int32_t method = settings.mark.options.method;
    if (settings.method == NonbondedForce::LJPME &&
        settings.direct_group != settings.reciprocal_group)
        fail(std::string("LJPME is not supported ") +
             (settings.direct_group ? "with a separate force group for reciprocal space"
                                    : "without its direct space"));
    if (settings.method == NonbondedForce::NoCutoff && particles > most_particles_without_cutoff)
        fail("NoCutoff is supported for up to " + std::to_string(most_particles_without_cutoff) +
             " particles, not " + std::to_string(particles));
    if (!settings.is_ewald && settings.method != NonbondedForce::NoCutoff &&
        !(settings.dielectric >= 1))
        fail("a reaction field's dielectric constant must be 1 or more");
    for (const int points : settings.coulomb_mesh.grid)
        if (settings.is_mesh_given && (points < stock_order || points > most_grid_points))
            fail("setPMEParameters needs " + std::to_string(stock_order) + " to " +
                 std::to_string(most_grid_points) + " points along each edge, not " +
                 std::to_string(points));
    if (!settings.is_ewald && settings.mark.shapes_the_sum())
        fail("the options method, cutoff, order and differentiation need Ewald, PME or LJPME");
    if (method == COULOMB_METHOD_CUTOFF || method == COULOMB_METHOD_REACTION_FIELD ||
        method == COULOMB_METHOD_DIRECT)
        fail(std::string("the method '") + coulomb_value_name("method", method) +
             "' is no Ewald sum; set the force's own nonbonded method instead");
}

} // namespace

Settings::Settings(const OpenMM::System &system, const NonbondedForce &force, const Mark &mark)
    : mark(mark), method(force.getNonbondedMethod()),
      is_periodic(force.usesPeriodicBoundaryConditions()),
      is_ewald(is_periodic && method != NonbondedForce::CutoffPeriodic),
      has_periodic_exceptions(is_periodic && force.getExceptionsUsePeriodicBoundaryConditions()),
      cutoff(force.getCutoffDistance()), dielectric(force.getReactionFieldDielectric()),
      tolerance(mark.options.tolerance != 0 ? mark.options.tolerance
                                            : force.getEwaldErrorTolerance()),
      vdw(VdwRange::of(force)),
      direct_group(force.getIncludeDirectSpace() ? 1U << force.getForceGroup() : 0),
      reciprocal_group(0) {
    if (is_ewald) {
        const int own_group = force.getReciprocalSpaceForceGroup();
        reciprocal_group = 1U << (own_group < 0 ? force.getForceGroup() : own_group);
        coulomb_mesh = stock_mesh(system, force, false);
        is_mesh_given =
            has_pme_parameters(force) && mark.options.tolerance == 0 && !mark.shapes_the_sum();
    }
    if (method == NonbondedForce::LJPME) { /* OpenMM never switches it */
        vdw = {COULOMB_VDW_PME, cutoff};
        vdw_mesh = stock_mesh(system, force, true);
    }
    refuse_unsupported(*this, force.getNumParticles());
}

} // namespace coulombd
