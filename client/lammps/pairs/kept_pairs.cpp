#include "pairs/kept_pairs.h"

#include "fix_equilibrate.h"
#include "pairs/bins.h"

namespace coulombd {

KeptPairs::KeptPairs(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions,
                     const std::vector<Part> &parts)
    : lmp(lmp), sources(sources), exclusions(exclusions), parts(parts),
      coulomb_reach(sources.has_charges ? sources.coulomb_cutoff() + 2 * sources.oxygen_to_m : 0) {
    for (size_t k = 0; k < parts.size(); k++)
        lists.emplace_back(lmp);
    find_reaches();
    if (longest > 0 && sources.has_dipoles)
        refuse(lmp, "with dipoles, `pairs yes` must take the whole of every Ewald pair; it cannot "
                    "with exclusions or with this pair_style");
    if (longest > 0)
        choose_searched();
}

/* For a pair that is not excluded. A left part needs no list, but Ewald's term still has to go. */
double KeptPairs::wanted_range(const Part &part, const Law &law, bool is_charged) const {
    if (part.role == Role::KEPT)
        return law.range;
    if (!is_charged)
        return 0;
    if (part.role == Role::LEFT)
        return law.screening ? coulomb_reach : 0;
    return law.deviation_range > 0
               ? std::fmin(law.deviation_range + 2 * sources.oxygen_to_m, law.range)
               : 0;
}

void KeptPairs::find_reaches() {
    const int types = lmp->atom->ntypes;
    needs_any.resize(types + 1);
    for (int b = 1; b <= types; b++)
        for (int a = 1; a <= b; a++) {
            Reach &reach = reaches.emplace_back();
            for (const Part &part : parts) {
                const Law &law = part.law(a, b);
                reach.any = std::fmax(reach.any, wanted_range(part, law, false));
                reach.charged = std::fmax(reach.charged, wanted_range(part, law, true));
                reach.is_screened |= law.screening.has_value();
            }
            if (!reach.is_screened || exclusions.by_types(a, b))
                reach.charged = std::fmax(reach.charged, coulomb_reach);
            if (reach.any > 0)
                needs_any[a] = needs_any[b] = true;
            longest = std::fmax(longest, reach.charged);
        }
    if (exclusions.group_bits || exclusions.molecule_bits)
        longest = std::fmax(longest, coulomb_reach);
}

/* The rarer side of each kind of pair, so that a solute does not cost a search of its solvent. */
void KeptPairs::choose_searched() {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    const int types = atom.ntypes;
    std::vector<double> counts(types + 1 + 2 * exclusions.groups.size());
    for (int i = 0; i < atom.nlocal; i++) {
        counts[atom.type[i]]++;
        for (size_t k = 0; k < exclusions.groups.size(); k++) {
            counts[types + 1 + 2 * k] += (atom.mask[i] & exclusions.groups[k].first) != 0;
            counts[types + 2 + 2 * k] += (atom.mask[i] & exclusions.groups[k].second) != 0;
        }
    }
    counts = sum_over_ranks(lmp, std::move(counts));
    /* Without Newton's third law between ranks, both ends must find a pair. */
    const bool needs_both = !lmp->force->newton_pair;
    is_searched.resize(types + 1);
    for (int b = 1; b <= types; b++)
        for (int a = 1; a <= b; a++)
            if (reaches[Part::place(a, b)].charged > 0) {
                is_searched[a] = is_searched[a] || needs_both || counts[a] <= counts[b];
                is_searched[b] = is_searched[b] || needs_both || counts[a] > counts[b];
            }
    searched_bits = exclusions.molecule_bits;
    for (size_t k = 0; k < exclusions.groups.size(); k++) {
        const auto [first, second] = exclusions.groups[k];
        const bool is_first_rarer = counts[types + 1 + 2 * k] <= counts[types + 2 + 2 * k];
        searched_bits |= needs_both ? first | second : is_first_rarer ? first : second;
    }
}

bool KeptPairs::is_candidate(int i) const {
    return was_charged[i] || needs_any[lmp->atom->type[i]];
}

bool KeptPairs::is_searched_from(int i) const {
    return is_candidate(i) &&
           (is_searched[lmp->atom->type[i]] || lmp->atom->mask[i] & searched_bits);
}

/* Of the two ends that may find a pair, on this rank or another, just one lists it. */
bool KeptPairs::owns(int i, int j) const {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    if (!is_searched_from(j))
        return true;
    if (j < atom.nlocal)
        return i < j;
    if (!lmp->force->newton_pair)
        return true;
    if (atom.tag[i] != atom.tag[j]) /* by parity, to share the work evenly */
        return (atom.tag[i] < atom.tag[j]) == ((atom.tag[i] ^ atom.tag[j]) & 1);
    /* Its own image. No lattice vector is at right angles to this direction. */
    const Vector d = difference(atom.x[i], atom.x[j]);
    return d[0] + M_E * d[1] + M_PI * d[2] > 0;
}

/* The distance is the least that the pair can have while the lists last. */
void KeptPairs::consider(int i, int j, double distance) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    const bool is_charged = was_charged[i] && was_charged[j];
    const size_t place = Part::place(atom.type[i], atom.type[j]);
    const bool is_excluded = exclusions.has(atom, i, j);
    if (is_excluded && sources.solver && sources.solver->traits(i).width > 0 &&
        sources.solver->traits(j).width > 0)
        return; /* the charges are the minimum of an energy that has this pair */
    const auto is_within = [distance](double range) { return range > 0 && distance < range; };
    const double reach = is_excluded  ? (is_charged ? coulomb_reach : 0)
                         : is_charged ? reaches[place].charged
                                      : reaches[place].any;
    if (!is_within(reach) || !owns(i, j))
        return;
    const AtomPair pair = {i, j, special_level(lmp, i, j)};
    if (is_charged && (is_excluded || !reaches[place].is_screened)) {
        screened.push_back({pair, Erfc::EXACT});
        is_any_unscreened = true;
    }
    for (size_t k = 0; k < parts.size() && !is_excluded; k++) {
        const Law &law = parts[k].laws[place];
        if (!is_within(wanted_range(parts[k], law, is_charged)))
            continue;
        if (parts[k].role != Role::LEFT)
            lists[k].add(pair);
        if (is_charged && law.screening)
            screened.push_back({pair, *law.screening});
        is_any_deviant |= is_charged && law.deviation_range > 0;
    }
}

void KeptPairs::build() {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    /* Since LAMMPS made its lists, atoms may have moved one way, and may yet go the other. */
    const double skin = lmp->neighbor->skin * (lmp->neighbor->ago == 0 ? 1 : 2);
    std::vector<int> candidates;
    bool is_any_searched = false;
    for (int i = 0; i < atom.nlocal + atom.nghost; i++) {
        if (is_candidate(i))
            candidates.push_back(i);
        is_any_searched |= i < atom.nlocal && is_searched_from(i);
    }
    const Bins bins(lmp, is_any_searched ? candidates : std::vector<int>(), longest + skin);
    screened.clear();
    for (AtomList &list : lists)
        list.clear();
    for (int i = 0; i < atom.nlocal; i++) {
        /* A style may have a term for each of its atoms. */
        for (size_t k = 0; k < parts.size(); k++)
            if (parts[k].role == Role::KEPT && parts[k].law(atom.type[i], atom.type[i]).range > 0)
                lists[k].add_row(i);
        if (is_searched_from(i))
            bins.for_each_neighbour(
                i, [&](int j, double squared) { consider(i, j, std::sqrt(squared) - skin); });
    }
    for (AtomList &list : lists)
        list.finish(atom.nlocal);
}

void KeptPairs::refresh() {
    if (longest == 0)
        return;
    const int *types = lmp->atom->type;
    bool is_stale = renumbering.has_happened(lmp);
    was_charged.resize(lmp->atom->nlocal + lmp->atom->nghost);
    for (size_t i = 0; i < was_charged.size(); i++) {
        const bool is_charged = sources.charge(static_cast<int>(i)) != 0;
        is_stale |= is_charged != was_charged[i];
        was_charged[i] = is_charged;
    }
    is_stale |= !std::equal(old_types.begin(), old_types.end(), types, types + was_charged.size());
    if (!is_stale)
        return;
    old_types.assign(types, types + was_charged.size());
    build();
}

void KeptPairs::add_forces(const Tally &tally) {
    if (longest == 0)
        return;
    double *const *f = lmp->atom->f;
    added.resize(was_charged.size());
    for (size_t i = 0; i < added.size(); i++)
        added[i] = vector_at(f[i]);
    add_loops(tally);
    subtract_screened(tally);
    for (size_t i = 0; i < added.size(); i++)
        added[i] = difference(f[i], added[i].data());
}

void KeptPairs::add_loops(const Tally &tally) {
    /* The daemon has what a taken part computes without charges. */
    for (const bool with_charges : {true, false}) {
        std::vector<AtomList *> wanted(parts.size());
        for (size_t k = 0; k < parts.size(); k++)
            if (!lists[k].is_empty() && (with_charges || parts[k].role == Role::TAKEN))
                wanted[k] = &lists[k];
        if (std::any_of(wanted.begin(), wanted.end(), [](const AtomList *list) { return list; }))
            tally.add_loops(parts, wanted, with_charges ? 1 : -1, with_charges);
    }
}

void KeptPairs::subtract_screened(const Tally &tally) const {
    const LAMMPS_NS::Force &force = *lmp->force;
    const double cutoff = sources.coulomb_cutoff();
    for (const auto &[pair, form] : screened) {
        const Site a = sources.charge_site(pair.owned);
        const Vector rough = difference(lmp->atom->x[pair.owned], lmp->atom->x[pair.other]);
        if (square(rough) >= coulomb_reach * coulomb_reach)
            continue; /* its hydrogens may not even be ghosts */
        const Site b = sources.charge_site(pair.other);
        const Vector apart = difference(a.position.data(), b.position.data());
        const double r = std::sqrt(square(apart));
        if (r >= cutoff || r == 0)
            continue;
        const PairValue ewald = ewald_pair(
            force, form, sources.charge(pair.owned) * sources.charge(pair.other), pair.level, r);
        const double energy = -ewald.energy, force_over_r = -ewald.force / r;
        tally.add_end(a, apart, force_over_r, 0, energy);
        if (force.newton_pair || pair.other < lmp->atom->nlocal)
            tally.add_end(b, difference(b.position.data(), a.position.data()), force_over_r, 0,
                          energy);
    }
}

} // namespace coulombd
