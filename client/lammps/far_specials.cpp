#include "far_specials.h"

#include <algorithm>
#include <lammps/domain.h>
#include <lammps/neighbor.h>

namespace coulombd {

bool FarSpecials::is_far(int i, int j) const {
    const double *a = lmp->atom->x[i], *b = lmp->atom->x[j];
    const double d[] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2] >= cutoff * cutoff;
}

bool FarSpecials::are_present(const Census &census) {
    /* A listed pair that is far may have a nearer image by now, so it only prompts a search. */
    if (are_listed && lmp->neighbor->ago != 0 &&
        std::none_of(pairs.begin(), pairs.end(),
                     [this](const auto &pair) { return is_far(pair.first, pair.second); }))
        return false;

    LAMMPS_NS::Atom &atom = *lmp->atom;
    bool is_any_far = false;
    pairs.clear();
    for (int i = 0; i < atom.nlocal; i++)
        for_each_special(lmp, i, [&](tagint partner, int level) {
            if (partner < atom.tag[i] || lmp->force->special_coul[level] == 1)
                return;
            const int j = lmp->domain->closest_image(i, atom.map(partner));
            if (j >= 0)
                pairs.emplace_back(i, j);
            /* A partner that is not even a ghost is past the cutoff, unless it was deleted. */
            is_any_far |= j >= 0 ? is_far(i, j) : census.find(partner, -1) >= 0;
        });
    are_listed = !is_any_far;
    return is_any_far;
}

void FarSpecials::warn() const {
    if (lmp->comm->me == 0)
        lmp->error->warning(
            "coulombdplugin", 0,
            "kspace_style coulombd: special neighbours lie past the Coulomb cutoff. "
            "`pairs yes` applies their weights there too; LAMMPS would not");
}

} // namespace coulombd
