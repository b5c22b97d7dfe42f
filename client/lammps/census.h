/* All ranks' atoms at one moment, numbered in the order of their IDs. */
#ifndef COULOMB_LAMMPS_CENSUS_H
#define COULOMB_LAMMPS_CENSUS_H

#include "ranks.h"

#include <cstdint>
#include <lammps/atom.h>
#include <lammps/force.h>

namespace coulombd {

using LAMMPS_NS::tagint;

/* Calls visit(ID, level) for the special neighbours of an owned atom whose weights are not both 1.
 * The level is 1 for a 1-2 pair, and so on. */
template <typename Visit>
void for_each_special(const LAMMPS *lmp, int owned, Visit visit) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    if (atom.molecular != LAMMPS_NS::Atom::MOLECULAR)
        return;
    for (int level = 1, place = 0; level <= 3; level++)
        for (; place < atom.nspecial[owned][level - 1]; place++)
            if (lmp->force->special_coul[level] != 1 || lmp->force->special_lj[level] != 1)
                visit(atom.special[owned][place], level);
}

/* A digest of an owned atom's special neighbours and their weights, in whatever order. */
uint64_t special_digest(const LAMMPS *lmp, int owned);

struct Census {
    /* On every rank. */
    std::vector<tagint> ids;
    std::vector<int32_t> types; /* counted from 0 */
    std::vector<double> charges;
    std::vector<uint64_t> special_digests;
    int most_owned = 0;

    /* On rank 0. */
    std::vector<double> positions;
    std::vector<int32_t> pairs;
    std::vector<double> coulomb_scales;

    /* Collective. */
    explicit Census(LAMMPS *lmp);

    /* An atom's number, or -1 if it was not counted. A right guess saves the search. */
    int32_t find(tagint id, int32_t guess) const;

    /* Whether another differs in nothing but where the atoms are. */
    bool matches(const Census &other) const;

  private:
    void gather_atoms(LAMMPS *lmp);
    void gather_pairs(LAMMPS *lmp);
};

} // namespace coulombd

#endif
