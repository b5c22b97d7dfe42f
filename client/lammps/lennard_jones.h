/* The Lennard-Jones part of the script's own pair style. */
#ifndef COULOMB_LAMMPS_LENNARD_JONES_H
#define COULOMB_LAMMPS_LENNARD_JONES_H

#include "ranks.h"

#include <coulomb.h>

namespace coulombd {

struct LennardJones {
    int32_t form = COULOMB_VDW_NONE;
    double cutoff = 0, switch_start = 0;
    std::vector<double> table; /* the pair style's, laid out as coulomb_description's type_table */
    std::vector<size_t> switched_off; /* its pairs of types whose cutoff is 0 */

    /* Of a pair style that has been initialised. Refuses what the daemon cannot take. */
    static LennardJones read(LAMMPS *lmp);

    /* Whether the daemon can stand in for a pair style of this name. */
    static bool knows(const std::string &style);

    /* For the daemon, which has one cutoff: pairs that are switched off get an epsilon of 0. */
    std::vector<double> type_table() const;

    /* False once a fix has changed the pair style's coefficients. Cheap enough for every step. */
    bool is_current(LAMMPS *lmp) const;

    bool operator==(const LennardJones &other) const {
        return form == other.form && cutoff == other.cutoff && switch_start == other.switch_start &&
               table == other.table && switched_off == other.switched_off;
    }
};

/* Has the pair style add the Lennard-Jones force of special pairs that have a weight. The daemon
 * would neither cut, shift nor switch them, as LAMMPS does. */
void add_special_lennard_jones(LAMMPS *lmp, bool energy, bool virial);

} // namespace coulombd

#endif
