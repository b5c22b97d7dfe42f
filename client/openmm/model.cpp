#include "model.h"

#include "failure.h"

#include <cstring>
#include <openmm/internal/NonbondedForceImpl.h>

namespace coulombd {

using OpenMM::NonbondedForce;

Cell cell_of(OpenMM::ContextImpl &context) {
    OpenMM::Vec3 a, b, c;
    context.getPeriodicBoxVectors(a, b, c);
    return {a[0], a[1], a[2], b[0], b[1], b[2], c[0], c[1], c[2]};
}

Model::Model(const OpenMM::System &system, const NonbondedForce &force)
    : settings(system, force, mark_of(force)), parameters(force),
      table_force(&force == first_marked_force(system) ? table_to_take(system) : nullptr) {
    sum_up(system, force);
    if (!table_force)
        return;
    table_range = VdwRange::of(*table_force);
    table_group = 1U << table_force->getForceGroup();
    update_table();
}

/* OpenMM's correction, unlike the engine's, makes up for a switch. */
void Model::sum_up(const OpenMM::System &system, const NonbondedForce &force) {
    has_own_vdw = !parameters.particles.is_always_zero(Columns::EPSILON);
    const bool is_corrected = force.getUseDispersionCorrection() && has_own_vdw &&
                              settings.is_periodic && settings.method != NonbondedForce::LJPME;
    dispersion =
        is_corrected ? OpenMM::NonbondedForceImpl::calcDispersionCorrection(system, force) : 0;
}

void Model::update(const OpenMM::System &system, const NonbondedForce &force, Rows of_particles,
                   Rows of_exceptions) {
    parameters.read(force, of_particles, of_exceptions);
    sum_up(system, force);
}

void Model::update_table() {
    std::optional<VdwTable> read = read_table(*table_force);
    if (!read || read->types.size() != parameters.particles[0].size())
        fail("updateParametersInContext: '" + table_force->getName() +
             "' is no longer a table of sigmas and epsilons; reinitialize the context");
    table = std::move(*read);
    table_version++;
    const bool is_corrected = table_force->getUseLongRangeCorrection() && settings.is_periodic;
    table_dispersion = is_corrected ? long_range_correction(table, table_range) : 0;
}

double Model::dispersion_correction(unsigned parts, const Cell &cell) const {
    const double sum =
        (parts & PART_DIRECT ? dispersion : 0) + (parts & PART_TABLE ? table_dispersion : 0);
    return sum / (cell[0] * cell[4] * cell[8]);
}

unsigned Model::parts_in(uint32_t groups) const {
    return (groups & settings.direct_group ? PART_DIRECT : 0U) |
           (groups & settings.reciprocal_group ? PART_RECIPROCAL : 0U) |
           (groups & table_group ? PART_TABLE : 0U);
}

Exceptions Model::exceptions_in(const Cell &cell) const {
    Exceptions all{};
    std::memcpy(all.cell, cell.data(), sizeof all.cell);
    all.is_periodic = settings.has_periodic_exceptions;
    all.pair_count = settings.is_ewald ? int(parameters.pairs.size() / 2) : 0;
    all.alpha = settings.coulomb_mesh.alpha;
    all.vdw_alpha = settings.vdw_mesh.alpha;
    return all;
}

} // namespace coulombd
