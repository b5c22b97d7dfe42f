/* The pairs that stay with LAMMPS under `pairs yes`, although it has no list of them.
 *
 * The daemon sums Coulomb's law for all pairs. Where the script wants something else, its styles
 * run on lists of just those pairs, and Ewald's real-space term is taken out again. So these pairs
 * get what the long-range mode would give them at the same g_ewald. */
#ifndef COULOMB_LAMMPS_PAIRS_KEPT_PAIRS_H
#define COULOMB_LAMMPS_PAIRS_KEPT_PAIRS_H

#include "atoms/exclusions.h"
#include "pairs/tally.h"

#include <deque>

namespace coulombd {

class KeptPairs {
  public:
    /* Collective. Keeps the references. */
    KeptPairs(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions,
              const std::vector<Part> &parts);

    /* Call in each step before the rest. */
    void refresh();

    /* Whether this rank has two charges that no style screens, or that a style screens in its own
     * way. */
    bool has_unscreened_pair() const {
        return is_any_unscreened;
    }
    bool has_deviant_pair() const {
        return is_any_deviant;
    }

    void add_forces(const Tally &tally);

    /* Whether it has any pairs to look for. The same on every rank. */
    bool is_active() const {
        return longest > 0;
    }

    /* To the owned atoms and then the ghosts, in the latest step. */
    const std::vector<Vector> &added_forces() const {
        return added;
    }

  private:
    struct Screened {
        AtomPair pair;
        Erfc form;
    };
    /* How far the pairs of two types are wanted. */
    struct Reach {
        double any = 0, charged = 0;
        bool is_screened = false;
    };

    LAMMPS *lmp;
    const Sources &sources;
    const Exclusions &exclusions;
    const std::vector<Part> &parts;
    double coulomb_reach; /* between atoms, whose charges may sit further apart or closer */

    std::vector<Reach> reaches;    /* by Part::place */
    std::vector<bool> needs_any;   /* by type: its uncharged atoms have pairs too */
    std::vector<bool> is_searched; /* by type. Every pair has an atom that is searched from */
    int searched_bits = 0;         /* or one in these groups */
    double longest = 0;

    Renumbering renumbering;
    std::vector<bool> was_charged; /* when the lists were made */
    std::vector<int> old_types;
    std::deque<AtomList> lists; /* one for each part */
    std::vector<Screened> screened;
    std::vector<Vector> added;
    bool is_any_unscreened = false, is_any_deviant = false;

    double wanted_range(const Part &part, const Law &law, bool is_charged) const;
    void find_reaches();
    void choose_searched();
    bool is_candidate(int i) const;
    bool is_searched_from(int i) const;
    bool owns(int i, int j) const;
    void consider(int i, int j, double distance);
    void build();
    void add_loops(const Tally &tally);
    void subtract_screened(const Tally &tally) const;
};

} // namespace coulombd

#endif
