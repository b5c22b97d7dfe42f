/* The pairs that `neigh_modify exclude` takes out of the pair style's sum. */
#ifndef COULOMB_LAMMPS_ATOMS_EXCLUSIONS_H
#define COULOMB_LAMMPS_ATOMS_EXCLUSIONS_H

#include "ranks.h"

#include <lammps/atom.h>

namespace coulombd {

struct Exclusions {
    std::vector<std::pair<int, int>> types;  /* counted from 1 */
    std::vector<std::pair<int, int>> groups; /* as their bits in an atom's mask */
    int molecule_bits = 0; /* of the groups whose molecules do not act on themselves */
    int group_bits = 0;    /* all of those in `groups` */

    /* Call after LAMMPS has initialised its lists. Refuses what it cannot express. */
    static Exclusions read(LAMMPS *lmp);

    bool by_types(int a, int b) const;
    bool by_groups(int mask_a, int mask_b) const;

    /* Of two owned atoms or ghosts. */
    bool has(const LAMMPS_NS::Atom &atom, int i, int j) const {
        return (!types.empty() && by_types(atom.type[i], atom.type[j])) ||
               (group_bits && by_groups(atom.mask[i], atom.mask[j])) ||
               (atom.mask[i] & atom.mask[j] & molecule_bits &&
                atom.molecule[i] == atom.molecule[j]);
    }
};

} // namespace coulombd

#endif
