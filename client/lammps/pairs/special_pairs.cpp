#include "pairs/special_pairs.h"

#include "pairs/lennard_jones.h"

#include <algorithm>

namespace coulombd {
namespace {

/* Of the cutoff. Inside it, no usual table of erfc reaches and the polynomials fail. */
constexpr double touching_share = 1e-3;

} // namespace

std::pair<double, double> SpecialPairs::span(const std::vector<AtomPair> &pairs) const {
    double *const *x = lmp->atom->x;
    double least = INFINITY, greatest = 0;
    for (const AtomPair &pair : pairs) {
        const double squared = square(difference(x[pair.owned], x[pair.other]));
        least = std::min(least, squared);
        greatest = std::max(greatest, squared);
    }
    return {std::sqrt(least), std::sqrt(greatest)};
}

void SpecialPairs::list(const Census &census) {
    LAMMPS_NS::Atom &atom = *lmp->atom;
    coulomb_pairs.clear();
    vdw_pairs.clear();
    has_missing_partner = false;
    for (int i = 0; i < atom.nlocal; i++)
        for_each_special(lmp, i, [&](tagint partner, int level) {
            const bool has_coulomb = partner > atom.tag[i] && lmp->force->special_coul[level] != 1;
            const bool has_vdw = lmp->force->special_lj[level] != 0;
            if (!has_coulomb && !has_vdw)
                return;
            const int j = lmp->domain->closest_image(i, atom.map(partner));
            /* A partner that is not even a ghost is past every cutoff, unless it was deleted. */
            if (j < 0)
                has_missing_partner |= has_coulomb && census.find(partner) >= 0;
            if (j >= 0 && has_coulomb)
                coulomb_pairs.push_back({i, j, level});
            if (j >= 0 && has_vdw && !exclusions.has(atom, i, j))
                vdw_pairs.push_back({i, j, level});
        });
}

void SpecialPairs::refresh(const Census &census) {
    const double cutoff = sources.coulomb_cutoff();
    const Cell cell = cell_of(*lmp->domain);
    const double half_box = std::min({cell[0], cell[4], cell[8]}) / 2;
    const bool is_renumbered = renumbering.has_happened(lmp);
    if (is_renumbered)
        list(census);
    auto [least, greatest] = span(coulomb_pairs);
    /* A listed pair that is far may have a nearer image by now. */
    if (!is_renumbered &&
        (greatest >= std::fmin(cutoff, half_box) || span(vdw_pairs).second >= half_box)) {
        list(census);
        std::tie(least, greatest) = span(coulomb_pairs);
    }
    has_far_pair = sources.has_charges &&
                   (has_missing_partner || (greatest >= cutoff && !coulomb_pairs.empty()));
    has_touching_pair = sources.has_charges && least < touching_share * cutoff;
}

/* Each atom takes its own end, so no ghost needs any. */
void SpecialPairs::add_lennard_jones(const VdwModel &model, const Tally &tally) const {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    for (const auto &[i, j, level] : vdw_pairs) {
        const int32_t row = model.rows[Part::place(atom.type[i], atom.type[j])];
        if (row == COULOMB_NO_TABLE)
            continue;
        const Vector apart = difference(atom.x[i], atom.x[j]);
        const double r = std::sqrt(square(apart)), weight = lmp->force->special_lj[level];
        const PairValue value = lennard_jones(model, row, r);
        tally.add_end(sources.atom_site(i), apart, weight * value.force / r, weight * value.energy,
                      0);
    }
}

} // namespace coulombd
