#include "refusals.h"

#include "styles.h"

#include <lammps/atom.h>
#include <lammps/compute.h>
#include <lammps/domain.h>
#include <lammps/kspace.h>
#include <lammps/modify.h>
#include <lammps/update.h>

namespace coulombd {
namespace {

using LAMMPS_NS::utils::strmatch;

[[noreturn]] void refuse_with_pairs(LAMMPS *lmp, const std::string &what) {
    refuse(lmp, what + " is not supported with `pairs yes`");
}

void check_script_for_pairs(LAMMPS *lmp) {
    const std::string style = lmp->force->pair_style;
    if (strmatch(style, "^hybrid/scaled") || strmatch(style, "^hybrid/molecular"))
        refuse_with_pairs(lmp, "pair_style " + style);
    /* The verification leaves dipoles out. */
    for (Pair *part : sub_styles(lmp))
        if (part->ewaldflag && part->dipoleflag &&
            !strmatch(name_of(lmp, part), "^lj/[a-z]*/dipole/long"))
            refuse_with_pairs(lmp, "pair_style " + name_of(lmp, part));
    if (lmp->atom->molecular == LAMMPS_NS::Atom::TEMPLATE)
        refuse_with_pairs(lmp, "atom_style template");
    if (strmatch(lmp->update->integrate_style, "^respa"))
        refuse_with_pairs(lmp, "run_style respa");
    if (!lmp->force->pair->compute_flag)
        refuse_with_pairs(lmp, "pair_modify compute no");
    if (!lmp->force->kspace->compute_flag)
        refuse_with_pairs(lmp, "kspace_modify compute no");
    /* These listen in on the pair style's loop, or strain the atoms without the box. */
    for (const LAMMPS_NS::Compute *compute : lmp->modify->get_compute_list())
        if (strmatch(compute->style, "/tally$") || strmatch(compute->style, "^born/matrix"))
            refuse_with_pairs(lmp, std::string("compute ") + compute->style);
    if (!lmp->modify->get_fix_by_style("^numdiff/virial").empty())
        refuse_with_pairs(lmp, "fix numdiff/virial");
}

} // namespace

void check_script(LAMMPS *lmp, bool with_pairs) {
    if (lmp->kokkos)
        refuse(lmp, "KOKKOS is not supported");
    if (lmp->domain->dimension != 3)
        refuse(lmp, "dimension 2 is not supported");
    if (!lmp->atom->tag_enable)
        refuse(lmp, "atom_modify id no is not supported");
    if (strmatch(lmp->atom->atom_style, "^dielectric"))
        refuse(lmp, "atom_style dielectric is not supported");
    if (strmatch(lmp->update->integrate_style, "^verlet/split"))
        refuse(lmp, "run_style verlet/split is not supported");
    if (!lmp->modify->get_fix_by_style("^tune/kspace").empty())
        refuse(lmp, "fix tune/kspace is not supported: the daemon chooses its own parameters");
    if (!lmp->force->pair)
        refuse(lmp, "needs a pair_style");
    if (with_pairs)
        check_script_for_pairs(lmp);
}

} // namespace coulombd
