#include "pairs/verification.h"

#include "pairs/bins.h"
#include "pairs/tally.h"

#include <numeric>
#include <utility>

namespace coulombd {
namespace {

/* Closer than this share of its cutoff, a style may guard against dividing by zero. */
constexpr double least_share = 0.02;

/* Of rounding, relative to the terms of a sum. */
constexpr double rounding = 1e-9;

/* The loop's results less the laws', and how far from zero they may be. */
struct Misfit {
    std::vector<Vector> forces;
    std::vector<double> force_room;
    double energy = 0, energy_room = 0;

    void subtract(const Site &a, const Site &b, PairValue value, PairValue room) {
        const Vector apart = difference(a.position.data(), b.position.data());
        const double r = std::sqrt(square(apart));
        for (const auto &[site, sign] : {std::pair(&a, -1.0), std::pair(&b, 1.0)})
            site->share([&, sign = sign](int i, double weight) {
                add(forces[i], sign * weight * value.force / r, apart);
                force_room[i] += std::fabs(room.force);
            });
        energy -= value.energy;
        energy_room += std::fabs(room.energy);
    }

    bool is_small() const {
        for (size_t i = 0; i < forces.size(); i++)
            if (!(std::sqrt(square(forces[i])) <= force_room[i]))
                return false;
        return std::fabs(energy) <= energy_room;
    }
};

std::vector<AtomPair> sample_pairs(LAMMPS *lmp, const Exclusions &exclusions, const Part &part,
                                   int atoms_per_type) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    double radius = 0;
    for (const Law &law : part.laws)
        radius = std::fmax(radius, law.range);
    std::vector<int> all(atom.nlocal + atom.nghost), counts(part.types + 1), seen(part.types + 1);
    std::iota(all.begin(), all.end(), 0);
    for (int i = 0; i < atom.nlocal; i++)
        counts[atom.type[i]]++;
    std::vector<AtomPair> pairs;
    if (radius == 0)
        return pairs;
    const Bins bins(lmp, all, radius);
    for (int i = 0; i < atom.nlocal; i++) {
        if (seen[atom.type[i]]++ % (counts[atom.type[i]] / atoms_per_type + 1) != 0)
            continue;
        bins.for_each_neighbour(i, [&](int j, double squared) {
            const Law &law = part.law(atom.type[i], atom.type[j]);
            const double r = std::sqrt(squared);
            if (r < law.range && r > std::fmax(least_share * law.range, law.nearest) &&
                !exclusions.has(atom, i, j))
                pairs.push_back({i, j, special_level(lmp, i, j)});
        });
    }
    return pairs;
}

Misfit run_loop(LAMMPS *lmp, const std::vector<Part> &parts, size_t part,
                const std::vector<AtomPair> &pairs, bool with_charges) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    Pair &pair = *lmp->force->pair;
    AtomList list(lmp);
    for (const AtomPair &each : pairs)
        list.add(each);
    list.finish(atom.nlocal);
    std::vector<AtomList *> lists(parts.size());
    lists[part] = &list;

    Misfit misfit;
    misfit.forces.resize(atom.nlocal + atom.nghost);
    misfit.force_room.resize(misfit.forces.size());
    const auto swap_forces = [&] {
        for (size_t i = 0; i < misfit.forces.size(); i++)
            std::swap_ranges(atom.f[i], atom.f[i] + 3, misfit.forces[i].begin());
    };
    const double vdw = std::exchange(pair.eng_vdwl, 0), coulomb = std::exchange(pair.eng_coul, 0);
    const int newton = std::exchange(lmp->force->newton_pair, 1);
    swap_forces();
    Tally(lmp, LAMMPS_NS::ENERGY_GLOBAL, 0).add_loops(parts, lists, 1, with_charges);
    swap_forces();
    lmp->force->newton_pair = newton;
    misfit.energy = std::exchange(pair.eng_vdwl, vdw) + std::exchange(pair.eng_coul, coulomb);
    return misfit;
}

void subtract_uncharged(LAMMPS *lmp, const Sources &sources, const Part &part,
                        const std::vector<AtomPair> &pairs, Misfit &misfit) {
    const int *types = lmp->atom->type;
    std::vector<Site> sites;
    for (size_t i = 0; i < misfit.forces.size(); i++)
        sites.push_back(sources.atom_site(static_cast<int>(i)));
    Probe probe(lmp);
    for (const AtomPair &pair : pairs) {
        const Law &law = part.law(types[pair.owned], types[pair.other]);
        const Site &a = sites[pair.owned], &b = sites[pair.other];
        const double r = std::sqrt(square(difference(a.position.data(), b.position.data())));
        if (r >= law.cutoff)
            continue;
        const PairValue value = probe.at(law, r);
        const double weight = pair.level ? lmp->force->special_lj[pair.level] : 1;
        misfit.subtract(a, b, {weight * value.energy, weight * value.force},
                        {rounding * (std::fabs(value.energy) + std::fabs(value.force) * r),
                         rounding * (std::fabs(value.energy) / r + std::fabs(value.force))});
    }
}

void subtract_screened(LAMMPS *lmp, const Sources &sources, const Part &part,
                       const std::vector<AtomPair> &pairs, double negligible, Misfit &misfit) {
    const double cutoff = sources.coulomb_cutoff();
    for (const AtomPair &pair : pairs) {
        const double product = sources.charge(pair.owned) * sources.charge(pair.other);
        if (product == 0)
            continue;
        const Law &law = part.law(lmp->atom->type[pair.owned], lmp->atom->type[pair.other]);
        const Site a =
            law.screening ? sources.charge_site(pair.owned) : sources.atom_site(pair.owned);
        const Site b =
            law.screening ? sources.charge_site(pair.other) : sources.atom_site(pair.other);
        const double r = std::sqrt(square(difference(a.position.data(), b.position.data())));
        const double bare = lmp->force->qqrd2e * product / r;
        const PairValue value =
            law.screening && r < cutoff
                ? ewald_pair(*lmp->force, *law.screening, product, pair.level, r)
                : PairValue();
        /* The core-shell styles move special neighbours apart by a millionth. */
        const double room = 2 * negligible + (pair.level ? 1e-5 / r : 0);
        misfit.subtract(a, b, value, {room * bare, room * bare / r});
    }
}

} // namespace

bool laws_match_loop(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions,
                     const std::vector<Part> &parts, size_t part, double negligible,
                     int atoms_per_type) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    std::vector<AtomPair> pairs = sample_pairs(lmp, exclusions, parts[part], atoms_per_type);
    Misfit uncharged = run_loop(lmp, parts, part, pairs, false);
    subtract_uncharged(lmp, sources, parts[part], pairs, uncharged);
    if (!sources.has_charges)
        return !on_any_rank(lmp, !uncharged.is_small());

    /* Charged pairs inside a deviation's range stay with the style. */
    const auto stays = [&](const AtomPair &pair) {
        const double range =
            parts[part].law(atom.type[pair.owned], atom.type[pair.other]).deviation_range;
        return range > 0 && atom.q[pair.owned] * atom.q[pair.other] != 0 &&
               std::sqrt(square(difference(atom.x[pair.owned], atom.x[pair.other]))) <
                   range + 2 * sources.oxygen_to_m;
    };
    pairs.erase(std::remove_if(pairs.begin(), pairs.end(), stays), pairs.end());
    Misfit charged = run_loop(lmp, parts, part, pairs, true);
    subtract_uncharged(lmp, sources, parts[part], pairs, charged);
    subtract_screened(lmp, sources, parts[part], pairs, negligible, charged);
    return !on_any_rank(lmp, !uncharged.is_small() || !charged.is_small());
}

} // namespace coulombd
