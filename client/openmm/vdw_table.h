/* The CustomNonbondedForce in which OpenMM's readers put Lennard-Jones where no mixing rule of a
 * NonbondedForce holds, as in CHARMM36. */
#ifndef COULOMB_OPENMM_VDW_TABLE_H
#define COULOMB_OPENMM_VDW_TABLE_H

#include "settings.h"

#include <openmm/CustomNonbondedForce.h>
#include <optional>
#include <vector>

namespace coulombd {

struct VdwTable {
    int type_count;
    std::vector<int32_t> types;
    std::vector<double> entries; /* as the engine's type_table */
};

/* Nothing unless the force is such a table, and sigmas and epsilons can express it. */
std::optional<VdwTable> read_table(const OpenMM::CustomNonbondedForce &force);

/* OpenMM's long-range correction, times the volume. OpenMM's own routine cannot be called, since
 * the layout of its argument depends on how OpenMM was built. */
double long_range_correction(const VdwTable &table, const VdwRange &range);

/* The first table with the pairs and the boundaries of the first marked force, or null. */
const OpenMM::CustomNonbondedForce *table_to_take(const OpenMM::System &system);

} // namespace coulombd

#endif
