/* Finds special neighbours past the Coulomb cutoff. LAMMPS weights them only inside it, and the
 * daemon at any distance. */
#ifndef COULOMB_LAMMPS_FAR_SPECIALS_H
#define COULOMB_LAMMPS_FAR_SPECIALS_H

#include "census.h"

namespace coulombd {

class FarSpecials {
  public:
    FarSpecials(LAMMPS *lmp, double cutoff) : lmp(lmp), cutoff(cutoff) {}

    /* Whether an owned atom has one. Needs the ghosts, and is cheap enough for every step. */
    bool are_present(const Census &census);

    /* Call on every rank. */
    void warn() const;

  private:
    LAMMPS *lmp;
    double cutoff;
    std::vector<std::pair<int, int>> pairs; /* LAMMPS's indices, good until it rebuilds its lists */
    bool are_listed = false;

    bool is_far(int i, int j) const;
};

} // namespace coulombd

#endif
