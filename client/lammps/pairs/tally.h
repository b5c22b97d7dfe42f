/* Adds to the forces, and to the energies and virials that LAMMPS reads from the pair style. */
#ifndef COULOMB_LAMMPS_PAIRS_TALLY_H
#define COULOMB_LAMMPS_PAIRS_TALLY_H

#include "atoms/sources.h"
#include "pairs/part.h"

namespace coulombd {

class Tally {
  public:
    /* The flags are those that the pair style has just been called with. */
    Tally(LAMMPS *lmp, int eflag, int vflag);

    /* One end of a pair: its force, and half of the rest. `apart` points to it from the other. */
    void add_end(const Site &site, const Vector &apart, double force_over_r, double vdw,
                 double coulomb) const;

    void add_atom_energy(int i, double energy) const {
        pair.eatom[i] += energy;
    }
    void add_atom_virial(int i, double weight, const double *six) const;

    /* Adds `sign` times what the parts compute from these lists, one for each. A part without a
     * list adds nothing. */
    void add_loops(const std::vector<Part> &parts, const std::vector<AtomList *> &lists,
                   double sign, bool with_charges) const;

  private:
    LAMMPS *lmp;
    Pair &pair;
    int eflag, vflag;
    bool has_atom_virials, has_centroid_virials;

    /* Each run of numbers that the pair style's loop starts anew or adds to. */
    std::vector<std::pair<double *, size_t>> sums() const;
};

} // namespace coulombd

#endif
