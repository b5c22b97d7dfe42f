/* Shares the pair style's work between the daemon and LAMMPS, for `pairs yes`.
 *
 * The pair style stays, with empty lists: it still holds the coefficients, writes them to data and
 * restart files, adds the tail correction, and serves dihedral_style charmm. */
#ifndef COULOMB_LAMMPS_PAIRS_TAKEOVER_H
#define COULOMB_LAMMPS_PAIRS_TAKEOVER_H

#include "atoms/exclusions.h"
#include "atoms/sources.h"
#include "pairs/part.h"
#include "pairs/tables.h"

#include <map>
#include <memory>

namespace coulombd {

class Takeover {
  public:
    Takeover(LAMMPS *lmp, double tolerance) : lmp(lmp), tolerance(tolerance), no_pairs(lmp) {}

    /* Call between the styles' requests for lists and the making of the lists. */
    void claim_lists(const Sources &sources);
    bool has_claimed_lists();

    /* Learns the styles anew if they may have changed, and returns whether they had. Collective. At
     * a set-up it also verifies what it has learnt. */
    bool update(const Sources &sources, const Exclusions &exclusions, bool is_setup);

    const std::vector<Part> &parts() const {
        return all;
    }
    std::shared_ptr<const VdwModel> vdw() const {
        return model;
    }

    /* Whether a deviation from Ewald's pairs changes with g_ewald, as a soft core's does. */
    bool depends_on_split() const {
        return is_split_dependent;
    }

    /* Gives a hybrid's Ewald sub-style its energies, for compute pair and ti. */
    void share_energies() const;

  private:
    LAMMPS *lmp;
    double tolerance;
    AtomList no_pairs;
    std::vector<Part> all;
    std::shared_ptr<const VdwModel> model;
    bool is_new = true, is_verified = false, is_split_dependent = false;
    std::map<const Pair *, double> marks; /* by which a reinit shows */
    std::string last_report;

    double negligible() const;
    std::string reason_to_leave(Pair *style, const Sources &sources) const;
    std::vector<Part> find_parts(const Sources &sources) const;
    bool were_coefficients_touched();
    bool measure_laws(bool is_setup);
    bool verify(const Sources &sources, const Exclusions &exclusions, bool is_setup);
    TableGoal goal(const Sources &sources) const;
    void update_model(const Sources &sources);
    bool find_split_dependence(const Part &part) const;
    void report();
};

} // namespace coulombd

#endif
