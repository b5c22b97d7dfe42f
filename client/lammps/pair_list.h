/* Takes the pair style's neighbour list away.
 *
 * The pair style stays, with an empty list: it still holds the coefficients, writes them to data
 * and restart files, adds the tail correction, and serves dihedral_style charmm. Only a fix is
 * called between the pair style's request for a list and the making of the lists. */
#ifndef COULOMB_LAMMPS_PAIR_LIST_H
#define COULOMB_LAMMPS_PAIR_LIST_H

#include <lammps/fix.h>
#include <lammps/neighbor.h>

namespace coulombd {

/* Takes back a request for a neighbour list, and frees it. */
void withdraw_request(LAMMPS_NS::Neighbor &neighbor, LAMMPS_NS::NeighRequest *request);

class PairListRemover : public LAMMPS_NS::Fix {
  public:
    static constexpr const char *style_name = "COULOMBD";

    /* Adds the fix, unless it is there. It does nothing while another kspace style is in use. */
    static void install(LAMMPS_NS::LAMMPS *lmp);

    using Fix::Fix;
    int setmask() override {
        return 0;
    }
    void init() override;
};

} // namespace coulombd

#endif
