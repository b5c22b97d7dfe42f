#include "atoms/census.h"

#include <algorithm>
#include <coulomb.h>
#include <map>

namespace coulombd {
namespace {

template <typename Entry>
std::vector<Entry> by_id(std::vector<Entry> entries) {
    std::sort(entries.begin(), entries.end(),
              [](const Entry &a, const Entry &b) { return a.id < b.id; });
    return entries;
}

bool precedes(const ListedPair &a, const ListedPair &b) {
    return std::pair(a.first, a.second) < std::pair(b.first, b.second);
}

} // namespace

uint64_t partner_digest(const LAMMPS *lmp, const Exclusions &exclusions, int owned) {
    const bool is_excluded = lmp->atom->mask[owned] & exclusions.molecule_bits;
    uint64_t digest = is_excluded ? mix(0, lmp->atom->molecule[owned]) : 0;
    for_each_special(lmp, owned, [&](tagint partner, int level) {
        digest += mix(static_cast<uint64_t>(partner) << 2, level);
    });
    return digest;
}

Census::Census(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions) {
    int sites = lmp->atom->nlocal;
    for (int i = 0; i < lmp->atom->nlocal; i++)
        sites += sources.has_m_site(i);
    size_t total = 0;
    for (const int each : gather(lmp, std::vector<int>{sites})) {
        most_sites = std::max(most_sites, each);
        total += each;
    }
    if (total > COULOMB_MAX_ATOMS)
        refuse(lmp, fmt::format("{} atoms are past the limit of {}", total,
                                static_cast<int>(COULOMB_MAX_ATOMS)));
    gather_atoms(lmp, sources, exclusions);
    gather_specials(lmp);
    if (exclusions.molecule_bits)
        refuse_if_any(lmp, list_excluded(exclusions.molecule_bits));
}

void Census::gather_atoms(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    const std::vector<Vector> charge_positions = sources.gather_charge_positions();
    for (int i = 0; i < atom.nlocal; i++) {
        atoms.push_back({atom.tag[i], atom.type[i], atom.mask[i], sources.charge(i),
                         partner_digest(lmp, exclusions, i)});
        details.push_back({atom.tag[i], atom.molecule ? atom.molecule[i] : 0, vector_at(atom.x[i]),
                           charge_positions[i],
                           sources.has_dipoles ? vector_at(atom.mu[i]) : Vector(),
                           sources.solver ? sources.solver->traits(i) : FixEquilibrate::Traits()});
    }
    atoms = by_id(gather(lmp, std::move(atoms)));
    details = by_id(gather(lmp, std::move(details), lmp->comm->me == 0));
    for (size_t k = 1; k < atoms.size(); k++)
        if (atoms[k].id == atoms[k - 1].id)
            refuse(lmp, fmt::format("two atoms have the ID {}", atoms[k].id));
}

void Census::gather_specials(LAMMPS *lmp) {
    const LAMMPS_NS::Force &force = *lmp->force;
    for (int i = 0; i < lmp->atom->nlocal; i++) {
        const int32_t first = find(lmp->atom->tag[i]);
        for_each_special(lmp, i, [&](tagint partner, int level) {
            /* A deleted atom stays in its partners' lists, and is not found. */
            if (const int32_t second = find(partner); second > first)
                pairs.push_back(
                    {first, second, force.special_coul[level], force.special_lj[level]});
        });
    }
    pairs = gather(lmp, std::move(pairs), lmp->comm->me == 0);
    std::sort(pairs.begin(), pairs.end(), precedes);
}

/* Their Coulomb part is settled with that of all other excluded pairs, in KeptPairs. */
std::string Census::list_excluded(int molecule_bits) {
    std::map<tagint, std::vector<int32_t>> molecules;
    size_t count = pairs.size();
    for (int32_t number = 0; number < static_cast<int32_t>(details.size()); number++)
        if (atoms[number].mask & molecule_bits) {
            std::vector<int32_t> &members = molecules[details[number].molecule];
            count += members.size();
            members.push_back(number);
        }
    if (count > COULOMB_MAX_LISTED_PAIRS)
        return fmt::format("neigh_modify exclude molecule/intra makes {} pairs, past the limit of "
                           "{}; exclude large bodies by group",
                           count, static_cast<int>(COULOMB_MAX_LISTED_PAIRS));
    const auto specials = static_cast<ptrdiff_t>(pairs.size());
    const auto exclude = [&](const ListedPair &pair) {
        const auto end = pairs.begin() + specials;
        const auto found = std::lower_bound(pairs.begin(), end, pair, precedes);
        if (found != end && !precedes(pair, *found))
            found->vdw = 0;
        else
            pairs.push_back(pair);
    };
    for (const auto &[molecule, members] : molecules)
        for (size_t a = 0; a < members.size(); a++)
            for (size_t b = a + 1; b < members.size(); b++)
                if (atoms[members[a]].mask & atoms[members[b]].mask & molecule_bits)
                    exclude({members[a], members[b], 1, 0});
    std::sort(pairs.begin(), pairs.end(), precedes);
    return "";
}

int32_t Census::search(tagint id) const {
    const auto found = std::partition_point(atoms.begin(), atoms.end(),
                                            [id](const Identity &each) { return each.id < id; });
    return found != atoms.end() && found->id == id ? static_cast<int32_t>(found - atoms.begin())
                                                   : -1;
}

} // namespace coulombd
