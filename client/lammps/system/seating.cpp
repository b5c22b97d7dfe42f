#include "system/seating.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace coulombd {
namespace {

/* Room for this many further molecules, or a quarter more; but not for many large ones. */
constexpr size_t least_vacant_blocks = 16, least_vacant_sites = 1024;

/* The lowest number that each atom is joined to. */
std::vector<int32_t> find_roots(const Census &census) {
    std::vector<int32_t> roots(census.atoms.size());
    std::iota(roots.begin(), roots.end(), 0);
    const auto root_of = [&roots](int32_t number) {
        while (roots[number] != number)
            number = roots[number] = roots[roots[number]];
        return number;
    };
    for (const ListedPair &pair : census.pairs) {
        const int32_t a = root_of(pair.first), b = root_of(pair.second);
        roots[std::max(a, b)] = std::min(a, b);
    }
    for (int32_t &root : roots)
        root = roots[root];
    return roots;
}

} // namespace

Seating::Blocks Seating::find_molecules(const Census &census) const {
    const std::vector<int32_t> roots = find_roots(census);
    std::vector<int32_t> molecule_of(roots.size()), place(roots.size());
    Blocks molecules;
    for (int32_t number = 0; number < static_cast<int32_t>(roots.size()); number++) {
        if (roots[number] == number) {
            molecule_of[number] = static_cast<int32_t>(molecules.shapes.size());
            molecules.shapes.push_back(0);
            molecules.starts.push_back(0);
        }
        const int32_t molecule = molecule_of[number] = molecule_of[roots[number]];
        place[number] = static_cast<int32_t>(molecules.starts[molecule + 1]++);
        molecules.shapes[molecule] = mix(molecules.shapes[molecule], has_m_site(census, number));
    }
    for (const ListedPair &pair : census.pairs) {
        uint64_t &shape = molecules.shapes[molecule_of[pair.first]];
        shape = mix(mix(shape, place[pair.first]), place[pair.second]);
        shape = mix(mix(shape, bits_of(pair.coulomb)), bits_of(pair.vdw));
    }
    std::partial_sum(molecules.starts.begin(), molecules.starts.end(), molecules.starts.begin());
    molecules.members.resize(roots.size());
    for (int32_t number = 0; number < static_cast<int32_t>(roots.size()); number++)
        molecules.members[molecules.starts[molecule_of[number]] + place[number]] = number;
    return molecules;
}

/* Returns the first. */
int32_t Seating::add_sites(const Census &census, int32_t number, const Vector &shift) {
    const auto site = static_cast<int32_t>(positions.size());
    positions.push_back(census.details[number].position);
    if (has_m_site(census, number))
        positions.push_back(census.details[number].charge_position);
    types.push_back(census.atoms[number].type);
    types.resize(positions.size());
    for (size_t k = site; k < positions.size(); k++)
        add(positions[k], 1, shift);
    return site;
}

void Seating::add_pair(const Census &census, const ListedPair &pair, int32_t first,
                       int32_t second) {
    pairs.push_back({first, second, pair.coulomb, pair.vdw});
    const bool is_first_split = has_m_site(census, pair.first);
    const bool is_second_split = has_m_site(census, pair.second);
    if (is_first_split || is_second_split)
        pairs.push_back({first + is_first_split, second + is_second_split, pair.coulomb, 0});
}

/* It lies a little off its model, where the density is like the atoms'. */
void Seating::add_vacant_block(const Census &census, const Blocks &molecules, size_t model,
                               double spacing) {
    Vector shift;
    for (int axis = 0; axis < 3; axis++)
        shift[axis] = spacing * (std::ldexp(mix(positions.size(), axis), -64) - 0.5);
    std::map<int32_t, int32_t> site_of;
    for (size_t k = 0; k < molecules.size(model); k++) {
        const int32_t number = molecules.of(model)[k];
        blocks.members.push_back(site_of[number] = add_sites(census, number, shift));
    }
    for (const auto &[number, site] : site_of)
        for (auto pair = std::partition_point(
                 census.pairs.begin(), census.pairs.end(),
                 [first = number](const ListedPair &each) { return each.first < first; });
             pair != census.pairs.end() && pair->first == number; pair++)
            add_pair(census, *pair, site, site_of[pair->second]);
    block_of_site.resize(positions.size(), static_cast<int32_t>(blocks.shapes.size()));
    blocks.shapes.push_back(molecules.shapes[model]);
    blocks.starts.push_back(blocks.members.size());
    is_taken.push_back(false);
}

Seating::Seating(const Census &census, int oxygen_type, const Seating *outgrown, double spacing)
    : oxygen_type(oxygen_type) {
    for (int32_t number = 0; number < static_cast<int32_t>(census.atoms.size()); number++)
        sites.push_back(add_sites(census, number, {}));
    for (const ListedPair &pair : census.pairs)
        add_pair(census, pair, sites[pair.first], sites[pair.second]);

    const Blocks molecules = find_molecules(census);
    blocks = molecules;
    is_taken.assign(blocks.shapes.size(), true);
    block_of_site.resize(positions.size());
    for (size_t block = 0; block < blocks.shapes.size(); block++)
        for (size_t k = blocks.starts[block]; k < blocks.starts[block + 1]; k++) {
            const int32_t number = molecules.members[k];
            blocks.members[k] = sites[number];
            std::fill_n(&block_of_site[sites[number]], 1 + has_m_site(census, number), block);
        }
    if (!outgrown)
        return;

    std::map<uint64_t, std::vector<size_t>> of_shape;
    std::map<uint64_t, size_t> earlier;
    for (size_t molecule = 0; molecule < molecules.shapes.size(); molecule++)
        of_shape[molecules.shapes[molecule]].push_back(molecule);
    for (const uint64_t shape : outgrown->blocks.shapes)
        earlier[shape]++;
    const bool has_more_atoms = census.atoms.size() > outgrown->sites.size();
    for (const auto &[shape, models] : of_shape) {
        size_t blocks_wanted = earlier[shape]; /* a species keeps its room while another grows */
        if (models.size() > blocks_wanted && has_more_atoms)
            blocks_wanted =
                models.size() + std::max(models.size() / 4,
                                         std::min(least_vacant_blocks,
                                                  least_vacant_sites / molecules.size(models[0])));
        const size_t vacant = std::min(std::max(blocks_wanted, models.size()) - models.size(),
                                       models.size() / 4 + least_vacant_blocks);
        for (size_t k = 0; k < vacant; k++)
            add_vacant_block(census, molecules, models[k * models.size() / vacant], spacing);
    }
}

bool Seating::reseat(const Census &before, const Census &census) {
    if (blocks.members.size() > 2 * census.atoms.size() + 2 * least_vacant_sites)
        return false;
    const Blocks molecules = find_molecules(census);
    std::vector<int32_t> block_of(molecules.shapes.size(), -1);
    std::vector<bool> will_be_taken(blocks.shapes.size());
    for (size_t molecule = 0; molecule < block_of.size(); molecule++) {
        const int32_t number = before.find(census.atoms[*molecules.of(molecule)].id);
        const int32_t block = number < 0 ? -1 : block_of_site[sites[number]];
        if (block >= 0 && !will_be_taken[block] &&
            blocks.shapes[block] == molecules.shapes[molecule])
            will_be_taken[block_of[molecule] = block] = true;
    }
    std::multimap<uint64_t, int32_t> vacant;
    for (int32_t block = 0; block < static_cast<int32_t>(will_be_taken.size()); block++)
        if (!will_be_taken[block])
            vacant.emplace(blocks.shapes[block], block);
    for (size_t molecule = 0; molecule < block_of.size(); molecule++) {
        if (block_of[molecule] >= 0)
            continue;
        const auto found = vacant.lower_bound(molecules.shapes[molecule]);
        if (found == vacant.end() || found->first != molecules.shapes[molecule])
            return false;
        will_be_taken[block_of[molecule] = found->second] = true;
        vacant.erase(found);
    }

    is_taken = std::move(will_be_taken);
    sites.resize(census.atoms.size());
    for (size_t molecule = 0; molecule < block_of.size(); molecule++)
        for (size_t k = 0; k < molecules.size(molecule); k++) {
            const int32_t number = molecules.of(molecule)[k];
            const int32_t site = sites[number] = blocks.of(block_of[molecule])[k];
            types[site] = census.atoms[number].type;
            positions[site] = census.details[number].position;
            if (has_m_site(census, number))
                positions[site + 1] = census.details[number].charge_position;
        }
    return true;
}

std::vector<int32_t> Seating::vacant_sites() const {
    std::vector<int32_t> vacant;
    for (int32_t site = 0; site < static_cast<int32_t>(positions.size()); site++)
        if (!is_taken[block_of_site[site]])
            vacant.push_back(site);
    return vacant;
}

} // namespace coulombd
