#include "system/kinds.h"

#include "pairs/part.h"

#include <algorithm>
#include <set>

namespace coulombd {
namespace {

/* By type, counted from 1. */
std::vector<bool> have_potentials(int types, const Potentials &potentials) {
    const std::vector<int32_t> &rows = potentials.model->rows;
    std::vector<bool> found(types + 1);
    for (int a = 1; a <= types; a++) {
        found[a] = !potentials.dispersions.empty() && potentials.dispersions[a - 1] > 0;
        for (int b = 1; b <= types && !rows.empty(); b++)
            found[a] = found[a] || rows[Part::place(a, b)] != COULOMB_NO_TABLE;
    }
    return found;
}

} // namespace

Kinds::Kinds(int types, const Census &census, const Exclusions &exclusions) : types(types) {
    std::set<int> found;
    int used_bits = 0;
    for (const Census::Identity &atom : census.atoms) {
        found.insert(atom.mask & exclusions.group_bits);
        used_bits |= atom.mask;
    }
    /* Monte Carlo tries a deletion by moving atoms to an empty group, and out of all others. */
    for (const auto &[first, second] : exclusions.groups)
        for (const int bit : {first, second})
            if (!(used_bits & bit))
                found.insert(bit);
    masks.assign(found.begin(), found.end());
}

std::optional<KindArrays> Kinds::arrays(const Census &census, const Seating &seating,
                                        const Exclusions &exclusions,
                                        const Potentials &potentials) const {
    const VdwModel &model = *potentials.model;
    const size_t kinds = count();
    KindArrays made;
    made.types.assign(seating.positions.size(), static_cast<int32_t>(of_atoms() + INERT));
    const size_t vacant = of_atoms() + VACANT, absent = of_atoms() + ABSENT;
    const std::vector<bool> is_active = have_potentials(types, potentials);
    for (const int32_t site : seating.vacant_sites())
        if (is_active[seating.types[site]])
            made.types[site] = static_cast<int32_t>(vacant);
    for (size_t number = 0; number < census.atoms.size(); number++) {
        const Census::Identity &atom = census.atoms[number];
        const auto mask = std::find(masks.begin(), masks.end(), atom.mask & exclusions.group_bits);
        if (mask == masks.end())
            return std::nullopt;
        made.types[seating.sites[number]] =
            static_cast<int32_t>(mask - masks.begin()) * types + atom.type - 1;
    }

    const auto type_of = [this](size_t kind) { return static_cast<int>(kind % types) + 1; };
    std::vector<int32_t> rows(kinds * kinds, COULOMB_NO_TABLE);
    for (size_t a = 0; a < of_atoms() && !model.rows.empty(); a++)
        for (size_t b = 0; b < of_atoms(); b++)
            if (!exclusions.by_types(type_of(a), type_of(b)) &&
                !exclusions.by_groups(masks[a / types], masks[b / types]))
                rows[a * kinds + b] = model.rows[Part::place(type_of(a), type_of(b))];
    if (model.form != COULOMB_VDW_NONE)
        rows[vacant * kinds + absent] = rows[absent * kinds + vacant] = 0;
    if (model.is_analytic())
        for (const int32_t row : rows)
            made.type_table.insert(made.type_table.end(), {row < 0 ? 0 : model.sigmas[row],
                                                           row < 0 ? 0 : model.epsilons[row]});
    else
        made.table_indices = std::move(rows);
    if (potentials.dispersions.empty())
        return made;
    made.dispersions.resize(kinds);
    for (size_t kind = 0; kind < of_atoms(); kind++)
        made.dispersions[kind] = potentials.dispersions[kind % types];
    /* Without tables, only a trace of dispersion can keep that place. */
    made.dispersions[vacant] =
        1e-12 * *std::max_element(made.dispersions.begin(), made.dispersions.end());
    return made;
}

} // namespace coulombd
