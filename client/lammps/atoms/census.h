/* All ranks' atoms at one moment, numbered in the order of their IDs. */
#ifndef COULOMB_LAMMPS_ATOMS_CENSUS_H
#define COULOMB_LAMMPS_ATOMS_CENSUS_H

#include "atoms/exclusions.h"
#include "atoms/sources.h"
#include "digest.h"
#include "fix_equilibrate.h"

#include <cstdint>
#include <lammps/force.h>

namespace coulombd {

/* Calls visit(ID, level) for the special neighbours of an owned atom whose weights are not both 1.
 * The level is 1 for a 1-2 pair, and so on. */
template <typename Visit>
void for_each_special(const LAMMPS *lmp, int owned, Visit visit) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    if (atom.molecular != LAMMPS_NS::Atom::MOLECULAR)
        return;
    for (int level = 1, place = 0; level <= 3; level++) {
        const int end = atom.nspecial[owned][level - 1];
        if (lmp->force->special_coul[level] == 1 && lmp->force->special_lj[level] == 1)
            place = end;
        for (; place < end; place++)
            visit(atom.special[owned][place], level);
    }
}

/* Of an owned atom's special neighbours, in whatever order, and of its molecule if that excludes.
 */
uint64_t partner_digest(const LAMMPS *lmp, const Exclusions &exclusions, int owned);

/* Two atoms or sites whose interactions have other weights than 1. */
struct ListedPair {
    int32_t first, second;
    double coulomb, vdw;
};

struct Census {
    struct Identity {
        tagint id;
        int32_t type, mask;
        double charge;
        uint64_t partner_digest;
    };
    struct Details {
        tagint id, molecule;
        Vector position, charge_position, dipole;
        FixEquilibrate::Traits traits;
    };

    std::vector<Identity> atoms; /* on every rank */
    int most_sites = 0;          /* that one rank owns */

    /* On rank 0. */
    std::vector<Details> details;
    std::vector<ListedPair> pairs; /* in order, each with the lower number first */

    /* Collective. */
    Census(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions = {});

    /* An atom's number, or -1 if it was not counted. */
    int32_t find(tagint id) const {
        return static_cast<size_t>(id - 1) < atoms.size() && atoms[id - 1].id == id ? id - 1
                                                                                    : search(id);
    }

  private:
    int32_t search(tagint id) const;
    void gather_atoms(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions);
    void gather_specials(LAMMPS *lmp);
    std::string list_excluded(int molecule_bits);
};

} // namespace coulombd

#endif
