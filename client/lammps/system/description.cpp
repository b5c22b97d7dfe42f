#include "system/description.h"

#include <tuple>

namespace coulombd {
namespace {

template <typename Value>
const Value *data_or_null(const std::vector<Value> &values) {
    return values.empty() ? nullptr : values.data();
}

template <typename Value>
const Value *if_changed(const std::vector<Value> &values, const std::vector<Value> &before) {
    return values == before ? nullptr : values.data();
}

/* The per-site arrays of a description. */
struct SiteArrays {
    std::vector<double> charges, widths, electronegativities, hardnesses;
    std::vector<Vector> dipoles;
    std::vector<int32_t> groups;

    SiteArrays(const Recipe &recipe, const Census &census, const Seating &seating)
        : charges(seating.positions.size()), dipoles(recipe.with_dipoles ? charges.size() : 0) {
        std::vector<FixEquilibrate::Traits> traits(recipe.solver_groups ? charges.size() : 0);
        for (size_t number = 0; number < census.atoms.size(); number++) {
            const int32_t site = seating.sites[number];
            const int32_t charge_site = site + (census.atoms[number].type == recipe.oxygen_type);
            charges[charge_site] = census.atoms[number].charge;
            if (recipe.with_dipoles)
                dipoles[site] = census.details[number].dipole;
            if (recipe.solver_groups)
                traits[charge_site] = census.details[number].traits;
        }
        for (const FixEquilibrate::Traits &each : traits) {
            widths.push_back(each.width);
            electronegativities.push_back(each.electronegativity);
            hardnesses.push_back(each.hardness);
            groups.push_back(each.group);
        }
    }
};

} // namespace

bool Recipe::operator==(const Recipe &other) const {
    const auto rest = [](const Recipe &each) {
        return std::tie(each.coulomb_constant, each.boundary, each.outputs, each.oxygen_type,
                        each.with_pairs, each.with_dipoles, each.solver_groups);
    };
    /* Options have no padding, and other bits for the same value would only cost a new system. */
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
    return std::memcmp(&options, &other.options, sizeof options) == 0 && rest(*this) == rest(other);
}

Description::Description(LAMMPS *lmp, const Recipe &recipe, const Census &census,
                         const Exclusions &exclusions, Potentials given, const Seating *outgrown)
    : lmp(lmp), recipe(recipe), first(std::move(given)), potentials(first),
      seating(census, recipe.oxygen_type, outgrown, 0.1 * lmp->force->angstrom),
      kinds(lmp->atom->ntypes, census, exclusions) {
    if (potentials.form() != COULOMB_VDW_NONE && complaint().empty())
        arrays = *kinds.arrays(census, seating, exclusions, potentials);
}

std::string Description::complaint() const {
    if (potentials.form() == COULOMB_VDW_NONE || kinds.count() <= COULOMB_MAX_TYPES)
        return "";
    return fmt::format("the atom types, counted once for each set of excluded groups, are {}; the "
                       "limit is {}",
                       kinds.of_atoms(), COULOMB_MAX_TYPES - (kinds.count() - kinds.of_atoms()));
}

coulomb_status Description::create(coulomb_connection *connection, const Census &census,
                                   const Sources &sources, int capacity,
                                   coulomb_system **created) const {
    const Cell cell = cell_of(*lmp->domain);
    const SiteArrays sites(recipe, census, seating);
    coulomb_options options = recipe.options;
    coulomb_description description = COULOMB_INIT(coulomb_description);
    description.atoms = seating.positions.size();
    description.coulomb_constant = recipe.coulomb_constant;
    description.boundary = recipe.boundary;
    description.cell = cell.data();
    description.positions = seating.positions.data();
    description.charges = sites.charges.data();
    description.dipoles = data_or_null(sites.dipoles);
    description.outputs = recipe.outputs;
    description.members = lmp->comm->nprocs;
    description.max_patch_atoms = capacity;
    description.member_timeout = 300; /* a rank may be held up by a slow file system */

    std::vector<int32_t> pairs;
    std::vector<double> coulomb_scales, vdw_scales;
    for (const ListedPair &pair : seating.pairs) {
        pairs.insert(pairs.end(), {pair.first, pair.second});
        coulomb_scales.push_back(pair.coulomb);
        vdw_scales.push_back(pair.vdw);
    }
    description.pair_count = seating.pairs.size();
    description.pairs = pairs.data();
    description.coulomb_scales = coulomb_scales.data();

    const VdwModel &model = *potentials.model;
    if ((options.vdw = potentials.form()) != COULOMB_VDW_NONE) {
        options.terms |= options.terms ? COULOMB_TERM_VDW : 0;
        options.vdw_cutoff = std::fmax(model.cutoff, potentials.dispersion_cutoff);
        options.vdw_switch = model.switch_start;
        description.type_count = kinds.count();
        description.types = arrays.types.data();
        description.type_table = data_or_null(arrays.type_table);
        description.table_indices = data_or_null(arrays.table_indices);
        description.type_dispersions = data_or_null(arrays.dispersions);
    }
    if (model.form == COULOMB_VDW_TABULATED) {
        description.table_count = model.ranges.size() / 2;
        description.table_points = model.points;
        description.table_ranges = model.ranges.data();
        description.table_values = model.values.data();
        description.table_spacing = COULOMB_SPACING_GEOMETRIC;
        description.table_fit = COULOMB_FIT_FORCES;
        description.vdw_scales = vdw_scales.data();
    }
    if (recipe.solver_groups) {
        const FixEquilibrate::Targets &targets = sources.solver->targets();
        description.widths = sites.widths.data();
        description.electronegativities = sites.electronegativities.data();
        description.hardnesses = sites.hardnesses.data();
        description.group_count = recipe.solver_groups;
        description.groups = sites.groups.data();
        description.group_charges = targets.charges.data();
        description.group_potentials = targets.potentials.data();
        description.total_charge = &targets.total;
    }
    return coulomb_create(connection, &description, &options, created);
}

bool Description::revise(coulomb_system *system, const Census &before, const Census &census,
                         const Exclusions &exclusions, const Potentials &wanted) {
    if (!wanted.model->can_replace(*first.model) ||
        wanted.dispersion_cutoff != first.dispersion_cutoff || !seating.reseat(before, census))
        return false;
    if (wanted.form() == COULOMB_VDW_NONE)
        return true;
    std::optional<KindArrays> revised = kinds.arrays(census, seating, exclusions, wanted);
    if (!revised)
        return false;
    coulomb_parameters parameters = COULOMB_INIT(coulomb_parameters);
    parameters.types = if_changed(revised->types, arrays.types);
    parameters.type_table = if_changed(revised->type_table, arrays.type_table);
    parameters.table_indices = if_changed(revised->table_indices, arrays.table_indices);
    parameters.type_dispersions = if_changed(revised->dispersions, arrays.dispersions);
    if (wanted.model != potentials.model) {
        parameters.table_ranges = if_changed(wanted.model->ranges, potentials.model->ranges);
        parameters.table_values = if_changed(wanted.model->values, potentials.model->values);
    }
    const bool has_any = parameters.types || parameters.type_table || parameters.table_indices ||
                         parameters.type_dispersions || parameters.table_ranges ||
                         parameters.table_values;
    /* Whatever the daemon objects to, it will say again of a new system. */
    if (has_any && coulomb_set_parameters(system, &parameters))
        return false;
    arrays = std::move(*revised);
    potentials = wanted;
    return true;
}

} // namespace coulombd
