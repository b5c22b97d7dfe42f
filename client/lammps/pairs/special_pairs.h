/* What `pairs yes` has to do about special neighbours, in each step. */
#ifndef COULOMB_LAMMPS_PAIRS_SPECIAL_PAIRS_H
#define COULOMB_LAMMPS_PAIRS_SPECIAL_PAIRS_H

#include "atoms/census.h"
#include "pairs/tally.h"
#include "pairs/vdw_model.h"

namespace coulombd {

class SpecialPairs {
  public:
    /* Keeps the references. */
    SpecialPairs(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions)
        : lmp(lmp), sources(sources), exclusions(exclusions) {}

    /* Call in each step before the rest. Needs the ghosts. */
    void refresh(const Census &census);

    /* Whether an owned atom has one past the Coulomb cutoff. LAMMPS weights them only inside it,
     * and the daemon at any distance. */
    bool is_any_far() const {
        return has_far_pair;
    }

    /* Whether one nearly coincides with its partner, as a shell may with its core. */
    bool is_any_touching() const {
        return has_touching_pair;
    }

    /* For those that have a weight, with an analytic model. The daemon would neither cut, shift nor
     * switch them, as LAMMPS does. */
    void add_lennard_jones(const VdwModel &model, const Tally &tally) const;

  private:
    LAMMPS *lmp;
    const Sources &sources;
    const Exclusions &exclusions;
    Renumbering renumbering;
    std::vector<AtomPair> coulomb_pairs,
        vdw_pairs; /* the first from one end, the second from both */
    bool has_far_pair = false, has_touching_pair = false, has_missing_partner = false;

    /* The least and the greatest distance. */
    std::pair<double, double> span(const std::vector<AtomPair> &pairs) const;
    void list(const Census &census);
};

} // namespace coulombd

#endif
