/* Neighbour lists that the plugin fills, for LAMMPS's pair styles to loop over. */
#ifndef COULOMB_LAMMPS_PAIRS_ATOM_LIST_H
#define COULOMB_LAMMPS_PAIRS_ATOM_LIST_H

#include "ranks.h"

#include <lammps/neigh_list.h>

namespace coulombd {

/* The level is 1 for 1-2 neighbours, and so on, or 0. */
struct AtomPair {
    int owned, other, level;
};

class AtomList {
  public:
    explicit AtomList(LAMMPS *lmp) : list(lmp) {
        list.copymode = 1; /* it does not own its arrays */
    }

    /* An owned atom's pairs must follow each other. Adding without a partner gives it a row. */
    void add_row(int owned) {
        if (rows.empty() || rows.back() != owned) {
            rows.push_back(owned);
            starts.push_back(partners.size());
        }
    }
    void add(const AtomPair &pair) {
        add_row(pair.owned);
        partners.push_back(pair.other |
                           static_cast<int>(static_cast<unsigned>(pair.level) << SBBITS));
    }

    void clear() {
        rows.clear();
        starts.clear();
        partners.clear();
        list.inum = 0;
    }

    bool is_empty() const {
        return rows.empty();
    }

    /* Call after the last pair, with the number of owned atoms. */
    void finish(int owned) {
        counts.resize(owned);
        firsts.resize(owned);
        for (size_t k = 0; k < rows.size(); k++) {
            const size_t end = k + 1 < rows.size() ? starts[k + 1] : partners.size();
            counts[rows[k]] = static_cast<int>(end - starts[k]);
            firsts[rows[k]] = partners.data() + starts[k];
        }
        list.inum = static_cast<int>(rows.size());
        list.ilist = rows.data();
        list.numneigh = counts.data();
        list.firstneigh = firsts.data();
    }

    LAMMPS_NS::NeighList *get() {
        return &list;
    }

  private:
    LAMMPS_NS::NeighList list;
    std::vector<int> rows, counts, partners;
    std::vector<size_t> starts;
    std::vector<int *> firsts;
};

} // namespace coulombd

#endif
