#include "pairs/bins.h"

#include <cmath>
#include <numeric>

namespace coulombd {

Bins::Bins(const LAMMPS *lmp, const std::vector<int> &atoms, double radius)
    : lmp(lmp), radius(radius), sorted(atoms.size()), positions(atoms.size()) {
    double *const *x = lmp->atom->x;
    const double most_along_axis = 2 * std::cbrt(atoms.size()); /* bounds a gas's memory */
    for (int axis = 0; axis < 3 && !atoms.empty(); axis++) {
        const auto [low, high] = std::minmax_element(
            atoms.begin(), atoms.end(), [=](int a, int b) { return x[a][axis] < x[b][axis]; });
        corner[axis] = x[*low][axis];
        const double length = std::fmax(x[*high][axis] - corner[axis], radius);
        counts[axis] = static_cast<int>(std::fmin(2 * length / radius, most_along_axis));
        per_length[axis] = counts[axis] / length;
    }
    const auto bin_of_atom = [&](int i) {
        return (bin_of(x[i][0], 0) * counts[1] + bin_of(x[i][1], 1)) * counts[2] +
               bin_of(x[i][2], 2);
    };
    starts.resize(static_cast<size_t>(counts[0]) * counts[1] * counts[2] + 1);
    for (const int i : atoms)
        starts[bin_of_atom(i)]++;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const int i : atoms) {
        const int place = --starts[bin_of_atom(i)];
        sorted[place] = i;
        positions[place] = vector_at(x[i]);
    }
}

int special_level(const LAMMPS *lmp, int i, int j) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    if (atom.molecular != LAMMPS_NS::Atom::MOLECULAR)
        return 0;
    const int *ends = atom.nspecial[i];
    const auto place =
        std::find(atom.special[i], atom.special[i] + ends[2], atom.tag[j]) - atom.special[i];
    const Vector d = difference(atom.x[i], atom.x[j]);
    if (place == ends[2] || lmp->domain->minimum_image_check(d[0], d[1], d[2]))
        return 0;
    return place < ends[0] ? 1 : place < ends[1] ? 2 : 3;
}

} // namespace coulombd
