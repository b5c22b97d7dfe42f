#include "census.h"

#include <algorithm>
#include <coulomb.h>
#include <functional>

namespace coulombd {

uint64_t special_digest(const LAMMPS *lmp, int owned) {
    uint64_t digest = 0;
    for_each_special(lmp, owned, [&](tagint partner, int level) {
        const double entry[] = {static_cast<double>(partner), lmp->force->special_coul[level]};
        digest +=
            std::hash<std::string_view>()({reinterpret_cast<const char *>(entry), sizeof entry});
    });
    return digest;
}

Census::Census(LAMMPS *lmp) {
    size_t total = 0;
    for (const int owned : gather(lmp, std::vector<int>{lmp->atom->nlocal})) {
        most_owned = std::max(most_owned, owned);
        total += owned;
    }
    if (total > COULOMB_MAX_ATOMS)
        refuse(lmp, fmt::format("{} atoms are past the limit of {}", total,
                                static_cast<int>(COULOMB_MAX_ATOMS)));
    gather_atoms(lmp);
    gather_pairs(lmp);
}

void Census::gather_atoms(LAMMPS *lmp) {
    struct Entry {
        tagint id;
        int32_t type;
        double charge, x, y, z;
        uint64_t special_digest;
    };
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    std::vector<Entry> own(atom.nlocal);
    for (int i = 0; i < atom.nlocal; i++) {
        const double *x = atom.x[i];
        own[i] = {atom.tag[i], atom.type[i] - 1,      atom.q[i], x[0], x[1],
                  x[2],        special_digest(lmp, i)};
    }
    auto all = gather(lmp, std::move(own));
    std::sort(all.begin(), all.end(), [](const Entry &a, const Entry &b) { return a.id < b.id; });
    for (const Entry &each : all) {
        if (!ids.empty() && ids.back() == each.id)
            refuse(lmp, fmt::format("two atoms have the ID {}", each.id));
        ids.push_back(each.id);
        types.push_back(each.type);
        charges.push_back(each.charge);
        special_digests.push_back(each.special_digest);
        if (lmp->comm->me == 0)
            positions.insert(positions.end(), {each.x, each.y, each.z});
    }
}

void Census::gather_pairs(LAMMPS *lmp) {
    struct Entry {
        int32_t first, second, level;
    };
    std::vector<Entry> own;
    for (int i = 0; i < lmp->atom->nlocal; i++) {
        const int32_t first = find(lmp->atom->tag[i], -1);
        for_each_special(lmp, i, [&](tagint partner, int level) {
            /* A deleted atom stays in its partners' lists, and is not found. */
            const int32_t second = find(partner, -1);
            if (second > first)
                own.push_back({first, second, level});
        });
    }
    for (const Entry &each : gather(lmp, std::move(own), lmp->comm->me == 0)) {
        pairs.insert(pairs.end(), {each.first, each.second});
        coulomb_scales.push_back(lmp->force->special_coul[each.level]);
    }
}

int32_t Census::find(tagint id, int32_t guess) const {
    for (const tagint place : {id - 1, static_cast<tagint>(guess)})
        if (static_cast<size_t>(place) < ids.size() && ids[place] == id)
            return static_cast<int32_t>(place);
    const auto found = std::lower_bound(ids.begin(), ids.end(), id);
    return found != ids.end() && *found == id ? static_cast<int32_t>(found - ids.begin()) : -1;
}

bool Census::matches(const Census &other) const {
    return ids == other.ids && types == other.types && charges == other.charges &&
           special_digests == other.special_digests;
}

} // namespace coulombd
