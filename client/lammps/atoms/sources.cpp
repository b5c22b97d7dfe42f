#include "atoms/sources.h"

#include "fix_equilibrate.h"
#include "styles.h"

#include <algorithm>
#include <cmath>
#include <lammps/angle.h>
#include <lammps/bond.h>
#include <lammps/modify.h>

namespace coulombd {
namespace {

std::string lacks_hydrogens(tagint oxygen) {
    return fmt::format("the TIP4P oxygen with ID {} is not followed by its two hydrogens", oxygen);
}

} // namespace

Sources::Sources(LAMMPS *lmp) : lmp(lmp) {
    const std::string name = std::string("pair_style ") + lmp->force->pair_style;
    if (lmp->force->pair->spinflag)
        refuse(lmp, name + " has spins, which are not supported");
    for (Pair *style : sub_styles(lmp)) {
        const int *orders = extract<int>(style, "ewald_order");
        has_charges |= has_ewald_pairs(style);
        has_dipoles |= style->dipoleflag && orders && *orders & DIPOLE_ORDER;
        if (!orders || !(*orders & DISPERSION_ORDER))
            continue;
        const double *cutoff = extract<double>(style, "cut_LJ");
        if (dispersion_style || !cutoff)
            refuse(lmp, name + " must have one sub-style with long-range dispersion at most");
        dispersion_style = style;
        dispersion_cutoff = *cutoff;
    }
    if (!(has_charges || dispersion_style) || !extract<double>(lmp->force->pair, "cut_coul"))
        refuse(lmp, name + " has no Ewald real-space part; take one that ends in coul/long");
    if (has_charges && !lmp->atom->q_flag)
        refuse(lmp, "needs an atom_style with charges");
    if (has_dipoles && !(lmp->atom->mu_flag && lmp->atom->torque_flag))
        refuse(lmp, name + " needs an atom_style with dipoles and torques");
    if (lmp->force->pair->tip4pflag)
        read_tip4p();
    for (LAMMPS_NS::Fix *fix : lmp->modify->get_fix_list())
        if (auto *found = dynamic_cast<FixEquilibrate *>(fix)) {
            if (solver)
                refuse(lmp, "there can be only one fix coulombd/equilibrate");
            solver = found;
        }
}

double Sources::coulomb_cutoff() const {
    return *extract<double>(lmp->force->pair, "cut_coul");
}

void Sources::read_tip4p() {
    const LAMMPS_NS::Force &force = *lmp->force;
    const double *distance = extract<double>(force.pair, "qdist");
    const int *oxygen = extract<int>(force.pair, "typeO"),
              *hydrogen = extract<int>(force.pair, "typeH");
    const int *bond = extract<int>(force.pair, "typeB"), *angle = extract<int>(force.pair, "typeA");
    if (!distance || !oxygen || !hydrogen || !bond || !angle)
        refuse(lmp, fmt::format("pair_style {} does not show its TIP4P site", force.pair_style));
    if (!force.bond || !force.bond->setflag || *bond < 1 || *bond > lmp->atom->nbondtypes ||
        !force.bond->setflag[*bond] || !force.angle || !force.angle->setflag || *angle < 1 ||
        *angle > lmp->atom->nangletypes || !force.angle->setflag[*angle])
        refuse(lmp, fmt::format("TIP4P needs coefficients for bond type {} and angle type {}",
                                *bond, *angle));
    if (!force.newton_pair)
        refuse(lmp, "TIP4P needs newton on");
    oxygen_type = *oxygen;
    hydrogen_type = *hydrogen;
    oxygen_to_m = std::fabs(*distance);
    const double to_midpoint = force.bond->equilibrium_distance(*bond) *
                               std::cos(force.angle->equilibrium_angle(*angle) / 2);
    hydrogen_weight = *distance / to_midpoint / 2;
}

Site Sources::m_site(int oxygen) const {
    LAMMPS_NS::Atom &atom = *lmp->atom;
    Site site = {vector_at(atom.x[oxygen]),
                 3,
                 {oxygen},
                 {1 - 2 * hydrogen_weight, hydrogen_weight, hydrogen_weight}};
    for (int k = 1; k <= 2; k++) {
        const int hydrogen = lmp->domain->closest_image(oxygen, atom.map(atom.tag[oxygen] + k));
        if (hydrogen < 0 || atom.type[hydrogen] != hydrogen_type)
            lmp->error->one("coulombdplugin", 0,
                            "kspace_style coulombd: " + lacks_hydrogens(atom.tag[oxygen]));
        site.atoms[k] = hydrogen;
        add(site.position, hydrogen_weight, difference(atom.x[hydrogen], atom.x[oxygen]));
    }
    return site;
}

std::vector<Vector> Sources::gather_charge_positions() const {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    std::vector<Vector> positions(atom.nlocal);
    for (int i = 0; i < atom.nlocal; i++)
        positions[i] = vector_at(atom.x[i]);
    if (!oxygen_type)
        return positions;

    std::vector<std::pair<tagint, Vector>> hydrogens;
    for (int i = 0; i < atom.nlocal; i++)
        if (atom.type[i] == hydrogen_type)
            hydrogens.emplace_back(atom.tag[i], positions[i]);
    hydrogens = gather(lmp, std::move(hydrogens));
    std::sort(hydrogens.begin(), hydrogens.end());
    std::string complaint;
    for (int i = 0; i < atom.nlocal; i++)
        for (int k = 1; k <= 2 && has_m_site(i); k++) {
            const auto found =
                std::partition_point(hydrogens.begin(), hydrogens.end(), [&](const auto &each) {
                    return each.first < atom.tag[i] + k;
                });
            if (found == hydrogens.end() || found->first != atom.tag[i] + k) {
                complaint = lacks_hydrogens(atom.tag[i]);
                continue;
            }
            Vector bond = difference(found->second.data(), atom.x[i]);
            lmp->domain->minimum_image_big("coulombdplugin", 0, bond.data());
            add(positions[i], hydrogen_weight, bond);
        }
    refuse_if_any(lmp, complaint);
    return positions;
}

} // namespace coulombd
