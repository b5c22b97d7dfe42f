#include "atoms/exclusions.h"

#include <algorithm>
#include <lammps/neighbor.h>

namespace coulombd {

Exclusions Exclusions::read(LAMMPS *lmp) {
    const LAMMPS_NS::Neighbor &neighbor = *lmp->neighbor;
    if (neighbor.includegroup)
        refuse(lmp, "neigh_modify include is not supported with `pairs yes`");
    Exclusions found;
    for (int k = 0; k < neighbor.nex_type; k++)
        found.types.emplace_back(neighbor.ex1_type[k], neighbor.ex2_type[k]);
    for (int k = 0; k < neighbor.nex_group; k++) {
        found.groups.emplace_back(neighbor.ex1_bit[k], neighbor.ex2_bit[k]);
        found.group_bits |= neighbor.ex1_bit[k] | neighbor.ex2_bit[k];
    }
    for (int k = 0; k < neighbor.nex_mol; k++) {
        if (!neighbor.ex_mol_intra[k])
            refuse(lmp, "neigh_modify exclude molecule/inter is not supported with `pairs yes`");
        found.molecule_bits |= neighbor.ex_mol_bit[k];
    }
    return found;
}

bool Exclusions::by_types(int a, int b) const {
    return std::any_of(types.begin(), types.end(), [=](const auto &pair) {
        return pair == std::pair(a, b) || pair == std::pair(b, a);
    });
}

bool Exclusions::by_groups(int mask_a, int mask_b) const {
    return std::any_of(groups.begin(), groups.end(), [=](const auto &bits) {
        return (mask_a & bits.first && mask_b & bits.second) ||
               (mask_b & bits.first && mask_a & bits.second);
    });
}

} // namespace coulombd
