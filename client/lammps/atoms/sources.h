/* What makes the script's atoms act on each other at long range, and where their charges sit. */
#ifndef COULOMB_LAMMPS_ATOMS_SOURCES_H
#define COULOMB_LAMMPS_ATOMS_SOURCES_H

#include "geometry.h"
#include "ranks.h"

#include <lammps/atom.h>
#include <lammps/pair.h>

namespace coulombd {

using LAMMPS_NS::tagint;

class FixEquilibrate;

/* A point that moves with one atom, or with the three of a TIP4P water. */
struct Site {
    Vector position;
    int count;
    std::array<int, 3> atoms;
    std::array<double, 3> weights;

    /* Calls visit(atom, its share of what acts on the site). */
    template <typename Visit>
    void share(Visit visit) const {
        for (int k = 0; k < count; k++)
            visit(atoms[k], weights[k]);
    }
};

class Sources {
  public:
    bool has_charges = false, has_dipoles = false;
    LAMMPS_NS::Pair *dispersion_style = nullptr; /* whose r^-6 term goes on past its cutoff */
    double dispersion_cutoff = 0;
    int oxygen_type = 0; /* of TIP4P water, whose charge sits on the site M */
    double oxygen_to_m = 0;
    FixEquilibrate *solver = nullptr;

    /* Refuses a pair style that the daemon has no long-range part for. */
    explicit Sources(LAMMPS *lmp);

    double coulomb_cutoff() const;

    double charge(int i) const {
        return has_charges ? lmp->atom->q[i] : 0;
    }
    bool has_m_site(int i) const {
        return lmp->atom->type[i] == oxygen_type;
    }
    Site atom_site(int i) const {
        return {vector_at(lmp->atom->x[i]), 1, {i}, {1}};
    }

    /* Needs the ghosts. */
    Site charge_site(int i) const {
        return has_m_site(i) ? m_site(i) : atom_site(i);
    }

    /* The positions of the owned atoms' charges, for when there are no ghosts. Collective. */
    std::vector<Vector> gather_charge_positions() const;

  private:
    LAMMPS *lmp;
    int hydrogen_type = 0;
    double hydrogen_weight = 0;

    void read_tip4p();
    Site m_site(int oxygen) const;
};

} // namespace coulombd

#endif
