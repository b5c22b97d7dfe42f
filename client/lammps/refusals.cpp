#include "refusals.h"

#include "lennard_jones.h"

#include <lammps/atom.h>
#include <lammps/compute.h>
#include <lammps/domain.h>
#include <lammps/force.h>
#include <lammps/kspace.h>
#include <lammps/modify.h>
#include <lammps/neighbor.h>
#include <lammps/pair.h>
#include <lammps/update.h>

namespace coulombd {
namespace {

using LAMMPS_NS::utils::strmatch;

void check_pair_style(LAMMPS *lmp) {
    LAMMPS_NS::Pair *pair = lmp->force->pair;
    if (!pair)
        refuse(lmp, "needs a pair_style");
    const std::string name = std::string("pair_style ") + lmp->force->pair_style;
    if (pair->tip4pflag)
        refuse(lmp, name + " has TIP4P sites, which are not supported");
    if (pair->dispersionflag)
        refuse(lmp, name + " needs long-range dispersion, which is not supported");
    if (pair->dipoleflag || pair->spinflag)
        refuse(lmp, name + " has dipoles or spins, which are not supported");
    int dimension = 0;
    if (!pair->ewaldflag || !pair->extract("cut_coul", dimension))
        refuse(lmp, name + " has no Ewald real-space part; take one that ends in coul/long");
}

[[noreturn]] void refuse_with_pairs(LAMMPS *lmp, const std::string &what) {
    refuse(lmp, what + " is not supported with `pairs yes`");
}

} // namespace

void check_script(LAMMPS *lmp) {
    if (lmp->kokkos)
        refuse(lmp, "KOKKOS is not supported");
    if (lmp->domain->dimension != 3)
        refuse(lmp, "dimension 2 is not supported");
    if (!lmp->atom->q_flag)
        refuse(lmp, "needs an atom_style with charges");
    if (!lmp->atom->tag_enable)
        refuse(lmp, "atom_modify id no is not supported");
    if (strmatch(lmp->atom->atom_style, "^dielectric"))
        refuse(lmp, "atom_style dielectric is not supported");
    if (strmatch(lmp->update->integrate_style, "^verlet/split"))
        refuse(lmp, "run_style verlet/split is not supported");
    check_pair_style(lmp);
}

void check_script_without_pair_list(LAMMPS *lmp) {
    if (!LennardJones::knows(lmp->force->pair_style))
        refuse(lmp, fmt::format("`pairs yes` needs pair_style lj/cut/coul/long or "
                                "lj/charmm/coul/long, not {}",
                                lmp->force->pair_style));
    if (lmp->atom->molecular == LAMMPS_NS::Atom::TEMPLATE)
        refuse_with_pairs(lmp, "atom_style template");
    if (strmatch(lmp->update->integrate_style, "^respa"))
        refuse_with_pairs(lmp, "run_style respa");
    if (!lmp->force->pair->compute_flag)
        refuse_with_pairs(lmp, "pair_modify compute no");
    if (!lmp->force->kspace->compute_flag)
        refuse_with_pairs(lmp, "kspace_modify compute no");
    /* These call the pair style alone, listen in on its loop, or strain the atoms without the box.
     */
    for (const LAMMPS_NS::Compute *compute : lmp->modify->get_compute_list())
        if (strmatch(compute->style, "^fep") || strmatch(compute->style, "/tally$") ||
            strmatch(compute->style, "^born/matrix"))
            refuse_with_pairs(lmp, std::string("compute ") + compute->style);
    if (!lmp->modify->get_fix_by_style("^numdiff/virial").empty())
        refuse_with_pairs(lmp, "fix numdiff/virial");
    check_no_exclusions(lmp);
}

void check_no_exclusions(LAMMPS *lmp) {
    const LAMMPS_NS::Neighbor &neighbor = *lmp->neighbor;
    if (neighbor.nex_type || neighbor.nex_group || neighbor.nex_mol)
        refuse_with_pairs(lmp, "neigh_modify exclude, which fix gcmc also sets,");
    if (neighbor.includegroup)
        refuse_with_pairs(lmp, "neigh_modify include");
}

} // namespace coulombd
