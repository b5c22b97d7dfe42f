#include "hooks.h"

#include "kspace_coulombd.h"

#include <algorithm>
#include <lammps/modify.h>
#include <lammps/update.h>

namespace coulombd {
namespace {

using namespace LAMMPS_NS::FixConst;

KSpaceCoulombd *our_style(const LAMMPS_NS::Force *force) {
    return dynamic_cast<KSpaceCoulombd *>(force->kspace);
}

} // namespace

void install_hooks(LAMMPS *lmp, bool with_pairs) {
    LAMMPS_NS::Modify &modify = *lmp->modify;
    const std::string command = fmt::format("{0} all {0}", hook_name);
    if (!modify.get_fix_by_id(hook_name))
        modify.add_fix(command, 0);
    if (with_pairs && !modify.get_compute_by_style("^fep$").empty() &&
        !modify.get_compute_by_id(hook_name))
        modify.add_compute(command, 0);
}

int FixHook::setmask() {
    return PRE_FORCE | MIN_PRE_FORCE;
}

void FixHook::init() {
    if (KSpaceCoulombd *kspace = our_style(force))
        kspace->claim_lists();
}

/* A later fix may yet change charges or coefficients. */
void FixHook::before_forces(int vflag, int moment) {
    bool is_last = true;
    for (int k = modify->nfix - 1; modify->fix[k] != this; k--)
        is_last &= !(modify->fmask[k] & moment);
    if (KSpaceCoulombd *kspace = our_style(force))
        kspace->before_forces(vflag, is_last);
}

void FixHook::setup_pre_force(int vflag) {
    before_forces(vflag, PRE_FORCE | MIN_PRE_FORCE);
}

void FixHook::pre_force(int vflag) {
    before_forces(vflag, PRE_FORCE);
}

void FixHook::min_pre_force(int vflag) {
    before_forces(vflag, MIN_PRE_FORCE);
}

ComputeHook::~ComputeHook() {
    if (force && force->pair)
        force->pair->Pair::del_tally_callback(this);
}

/* A hybrid's own method would pass it on to the sub-styles. */
void ComputeHook::init() {
    perturbations = modify->get_compute_by_style("^fep$");
    if (force->pair)
        force->pair->Pair::add_tally_callback(this);
}

void ComputeHook::pair_setup_callback(int eflag, int vflag) {
    const auto &computes = modify->get_compute_list();
    const bool is_perturbed =
        eflag == LAMMPS_NS::ENERGY_GLOBAL && vflag == LAMMPS_NS::VIRIAL_NONE &&
        std::any_of(perturbations.begin(), perturbations.end(), [&](const Compute *each) {
            return std::count(computes.begin(), computes.end(), each) &&
                   each->invoked_vector == update->ntimestep;
        });
    if (KSpaceCoulombd *kspace = our_style(force))
        kspace->pair_style_starts(is_perturbed);
}

} // namespace coulombd
