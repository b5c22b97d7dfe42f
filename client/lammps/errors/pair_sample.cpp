#include "errors/pair_sample.h"

#include <algorithm>
#include <cmath>

namespace coulombd {
namespace {

/* An RMS over so many atoms scatters by about 3%. */
constexpr int draws = 256;

/* A liquid's RMS field is below this many times its median; that of a close contact is not. */
constexpr double most_field_in_medians = 3;

/* Bounds the cost where alpha is so small that the error is plain from these alone. */
constexpr double most_neighbours = 4000;

/* A shell that starts in the place of its core is this far from it a step later, in cutoffs. */
constexpr double first_gap = 1e-5;

/* A cell from cell_of is triangular. */
Vector to_fractional(const Cell &cell, const double *x) {
    const double c = x[2] / cell[8], b = (x[1] - c * cell[7]) / cell[4];
    return {(x[0] - b * cell[3] - c * cell[6]) / cell[0], b, c};
}

Vector to_cartesian(const Cell &cell, const Vector &s) {
    return {s[0] * cell[0] + s[1] * cell[3] + s[2] * cell[6], s[1] * cell[4] + s[2] * cell[7],
            s[2] * cell[8]};
}

/* How far a sphere extends along each fractional coordinate. */
Vector fractional_extent(const Cell &cell, double radius) {
    Vector extent = {};
    for (int axis = 0; axis < 3; axis++) {
        Vector step = {};
        step[axis] = radius;
        const Vector s = to_fractional(cell, step.data());
        for (int k = 0; k < 3; k++)
            extent[k] = std::hypot(extent[k], s[k]);
    }
    return extent;
}

/* Calls visit(separation, is_nearest) for each image of a fractional separation inside the extent.
 */
template <typename Visit>
void for_each_image(Vector s, const Vector &extent, const int *periodic, Visit visit) {
    int low[3] = {}, high[3] = {};
    for (int axis = 0; axis < 3; axis++) {
        if (periodic[axis])
            s[axis] -= std::rint(s[axis]);
        if (std::fabs(s[axis]) > extent[axis])
            return;
        if (periodic[axis]) {
            low[axis] = -static_cast<int>(extent[axis] + s[axis]);
            high[axis] = static_cast<int>(extent[axis] - s[axis]);
        }
    }
    for (int a = low[0]; a <= high[0]; a++)
        for (int b = low[1]; b <= high[1]; b++)
            for (int c = low[2]; c <= high[2]; c++)
                visit(Vector{s[0] + a, s[1] + b, s[2] + c}, a == 0 && b == 0 && c == 0);
}

} // namespace

PairSample::PairSample(LAMMPS *lmp, const Sources &sources, double alpha,
                       const std::vector<Vector> &mesh_forces)
    : lmp(lmp), alpha(alpha), cutoff(sources.coulomb_cutoff()), census(lmp, sources),
      cell(cell_of(*lmp->domain)),
      density(number_density(*lmp->domain, static_cast<double>(census.atoms.size()), cutoff)) {
    draw_atoms();
    gather_mesh_fields(mesh_forces);
    for (const Census::Details &each : census.details)
        fractional.push_back(to_fractional(cell, each.charge_position.data()));
    for (const ListedPair &pair : census.pairs)
        for (const auto &[own, other] :
             {std::pair(pair.first, pair.second), std::pair(pair.second, pair.first)})
            if (const auto found = atoms.find(own); found != atoms.end())
                found->second.special_weights[other] = pair.coulomb;
}

/* An atom counts in a mean squared force by its squared charge, so that is its chance. There is one
 * draw from each equal share of the total, at offsets that fall in step with no lattice. */
void PairSample::draw_atoms() {
    std::vector<double> charges;
    for (const Census::Identity &atom : census.atoms)
        charges.push_back(atom.charge);
    const auto count = static_cast<double>(charges.size());
    const auto charged =
        std::count_if(charges.begin(), charges.end(), [](double q) { return q != 0; });
    double total = 0, passed = 0;
    for (const double q : charges)
        total += q * q;
    const auto place_of = [total](int draw) {
        return total * (draw + std::fmod(M_SQRT2 * draw * draw + 0.5, 1)) / draws;
    };
    int draw = 0;
    for (int32_t i = 0; i < count; i++) {
        const double squared = charges[i] * charges[i];
        passed += squared;
        if (charged <= draws && squared > 0)
            atoms[i].weight = squared / count;
        for (; charged > draws && draw < draws && place_of(draw) < passed; draw++)
            atoms[i].weight += total / count / draws;
    }
}

void PairSample::gather_mesh_fields(const std::vector<Vector> &mesh_forces) {
    struct Entry {
        int32_t number;
        Vector field;
    };
    std::vector<Entry> own;
    for (int i = 0; i < lmp->atom->nlocal; i++) {
        const int32_t number = census.find(lmp->atom->tag[i]);
        if (!atoms.count(number))
            continue;
        const Vector &f = mesh_forces[i];
        const double unit = lmp->force->qqrd2e * lmp->atom->q[i];
        own.push_back({number, {f[0] / unit, f[1] / unit, f[2] / unit}});
    }
    for (const Entry &each : gather(lmp, std::move(own), lmp->comm->me == 0))
        atoms[each.number].mesh_field = each.field;
}

/* Where the screened force has fallen to 2% of what it is at the cutoff. */
double PairSample::reach() const {
    const double affordable = std::cbrt(3 * most_neighbours / (4 * M_PI * density));
    return std::fmin(std::hypot(cutoff, 2 / alpha), std::fmax(affordable, 1.5 * cutoff));
}

PairSample::Squares PairSample::sum_fields(int32_t number, const Atom &atom,
                                           const RealSpaceKernel &kernel) const {
    const double radius = reach();
    const Vector extent = fractional_extent(cell, radius);
    Vector whole = atom.mesh_field, truncation = {}, erfc = {};
    for (size_t j = 0; j < fractional.size(); j++) {
        Vector apart = fractional[number];
        add(apart, -1, fractional[j]);
        for_each_image(
            apart, extent, lmp->domain->periodicity, [&](const Vector &s, bool is_nearest) {
                const auto special = atom.special_weights.find(static_cast<int32_t>(j));
                Vector d = to_cartesian(cell, s);
                const bool is_special = is_nearest && square(d) < cutoff * cutoff &&
                                        special != atom.special_weights.end();
                if (is_special && special->second == 0 && square(d) == 0)
                    d[0] = first_gap * cutoff;
                const double r_squared = square(d), r = std::sqrt(r_squared);
                if (r == 0 || r > radius || census.atoms[j].charge == 0)
                    return;
                const double weight = is_special ? special->second : 1;
                const double exact = (screening(alpha * r).force - (1 - weight)) / r;
                const double factor = census.atoms[j].charge / r_squared;
                add(whole, factor * exact, d);
                if (r >= cutoff)
                    add(truncation, factor * exact, d);
                else if (kernel.has_types(census.atoms[number].type, census.atoms[j].type))
                    add(erfc, factor * (kernel.force_times_r(alpha, r_squared, weight) - exact), d);
            });
    }
    return {square(whole), square(truncation), square(erfc)};
}

PairErrors PairSample::measure_on_rank_0(const RealSpaceKernel &kernel) const {
    Squares mean = {};
    double squared_charge = 0;
    std::vector<double> fields;
    for (const auto &[number, atom] : atoms) {
        const Squares own = sum_fields(number, atom, kernel);
        mean.whole += atom.weight * own.whole;
        mean.truncation += atom.weight * own.truncation;
        mean.erfc += atom.weight * own.erfc;
        squared_charge += atom.weight;
        fields.push_back(std::sqrt(own.whole));
    }
    std::sort(fields.begin(), fields.end());
    const double most_usual =
        most_field_in_medians * fields[fields.size() / 2] * std::sqrt(squared_charge);
    const double floor = force_floor(squared_charge, density);
    const double force = std::fmax(std::sqrt(mean.whole), floor);
    return {std::sqrt(mean.truncation) / force, std::sqrt(mean.erfc) / force,
            std::sqrt(mean.erfc) / std::fmin(force, std::fmax(most_usual, floor))};
}

PairErrors PairSample::measure(const RealSpaceKernel &kernel) const {
    return broadcast(lmp, lmp->comm->me == 0 && !atoms.empty() ? measure_on_rank_0(kernel)
                                                               : PairErrors());
}

} // namespace coulombd
