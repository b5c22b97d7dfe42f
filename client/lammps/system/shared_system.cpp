#include "system/shared_system.h"

#include <algorithm>

namespace coulombd {
namespace {

/* Whether the other members' steps are sure to have failed too. */
bool fails_all(coulomb_status status) {
    return status != COULOMB_E_TIMEOUT && status != COULOMB_E_DISCONNECTED &&
           status != COULOMB_E_PROTOCOL && status != COULOMB_E_SYSTEM;
}

bool is_overlap(const std::string &cause) {
    return cause.find("coincide") != std::string::npos ||
           cause.find("first distance") != std::string::npos;
}

/* The daemon counts sites, and a script knows IDs. Only rank 0 need get it right. */
std::string last_error(const Census &census, const std::vector<int32_t> &sites) {
    const std::string cause = coulomb_last_error();
    const std::string numbers = LAMMPS_NS::utils::strfind(cause, "atoms* [0-9]+[ and0-9]*");
    std::string ids;
    for (const std::string &word : LAMMPS_NS::utils::split_words(numbers)) {
        if (!LAMMPS_NS::utils::is_integer(word))
            continue;
        auto found = std::find(sites.begin(), sites.end(), std::stoll(word));
        if (found == sites.end()) /* an M site */
            found = std::find(sites.begin(), sites.end(), std::stoll(word) - 1);
        if (found != sites.end())
            ids += fmt::format("{}ID {}", ids.empty() ? "" : " and ",
                               census.atoms[found - sites.begin()].id);
    }
    const char *hint =
        cause.find("coincide") != std::string::npos
            ? "; with `pairs yes`, only special_bonds can let two atoms lie in one place"
            : "";
    return ids.empty() ? cause : fmt::format("{} (in LAMMPS, {}){}", cause, ids, hint);
}

} // namespace

SharedSystem::SharedSystem(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions,
                           const Connection &connection, const Recipe &recipe,
                           const Potentials &potentials, Census counted, const Seating *outgrown)
    : lmp(lmp), sources(sources), exclusions(exclusions), recipe(recipe),
      needs_types(recipe.with_pairs || !potentials.dispersions.empty()), census(std::move(counted)),
      handle(nullptr, coulomb_destroy) {
    if (lmp->comm->me == 0)
        description.emplace(lmp, recipe, census, exclusions, potentials, outgrown);
    refuse_if_any(lmp, description ? description->complaint() : "");
    /* A rank that outgrows this has the system made anew. */
    capacity = 2 * share_seats() + 64;

    coulomb_status status = COULOMB_OK;
    std::string complaint;
    if (description) {
        capacity = std::min(capacity, static_cast<int>(seats()->positions.size()));
        coulomb_system *created = nullptr;
        if ((status = description->create(connection.get(), census, sources, capacity, &created)))
            complaint = last_error(census, sites);
        handle.reset(created);
    }
    std::tie(status, capacity) = broadcast(lmp, std::pair(status, capacity));
    if (status && has_fixed_mesh())
        throw MeshIsInTheWay();
    if (status && status != COULOMB_E_INVALID && recipe.options.alpha != 0 && description)
        complaint += "; try without kspace_modify gewald";
    refuse_if_any(lmp, complaint);
    join(connection);
}

/* Returns the most rows that a rank's patch can have now. */
int SharedSystem::share_seats() {
    std::vector<Vacancy> all;
    if (description)
        for (const int32_t site : seats()->vacant_sites())
            all.push_back({site, seats()->positions[site]});
    all = broadcast(lmp, std::move(all));
    sites = broadcast(lmp, description ? seats()->sites : std::vector<int32_t>());
    const int ranks = lmp->comm->nprocs;
    vacancies.clear();
    for (size_t k = lmp->comm->me; k < all.size(); k += ranks)
        vacancies.push_back(all[k]);
    return census.most_sites + (static_cast<int>(all.size()) + ranks - 1) / ranks;
}

void SharedSystem::join(const Connection &connection) {
    const int rank = lmp->comm->me;
    uint64_t token = 0;
    if (rank == 0)
        coulomb_get_token(handle.get(), &token);
    token = broadcast(lmp, token);
    std::string complaint;
    if (rank != 0) {
        coulomb_system *joined = nullptr;
        if (coulomb_join(connection.get(), token, rank, &joined))
            complaint = fmt::format("rank {} cannot join rank 0's system: {}; ranks on several "
                                    "hosts need a tcp:// server",
                                    rank, coulomb_last_error());
        handle.reset(joined);
    }
    if (handle && coulomb_get_buffers(handle.get(), &buffers))
        complaint = coulomb_last_error();
    refuse_if_any(lmp, complaint);
}

bool SharedSystem::revise(const Recipe &wanted, const Potentials &potentials, Census &counted) {
    if (on_any_rank(lmp, !handle) || !(wanted == recipe) || counted.atoms.empty() ||
        !broadcast(lmp, description && description->revise(handle.get(), census, counted,
                                                           exclusions, potentials)))
        return false;
    const std::vector<int32_t> earlier_sites = sites;
    std::swap(census, counted);
    share_seats();
    has_first_charges &=
        sites == earlier_sites &&
        std::equal(census.atoms.begin(), census.atoms.end(), counted.atoms.begin(),
                   [this](const Census::Identity &a, const Census::Identity &b) {
                       return a.charge == b.charge &&
                              (a.type == recipe.oxygen_type) == (b.type == recipe.oxygen_type);
                   });
    int rows = lmp->atom->nlocal + static_cast<int>(vacancies.size());
    for (int i = 0; i < lmp->atom->nlocal; i++)
        rows += sources.has_m_site(i);
    if (!on_any_rank(lmp, rows > capacity))
        return true;
    std::swap(census, counted);
    return false;
}

/* ---- Steps ---- */

/* Fixes may swap types, move atoms between groups, and make or break bonds. LAMMPS itself sees new
 * special neighbours only when it builds its lists. */
bool SharedSystem::is_as_counted(int i, int32_t number, bool is_renumbered) const {
    const Census::Identity &counted = census.atoms[number];
    if (!needs_types)
        return sources.has_m_site(i) == (counted.type == recipe.oxygen_type);
    return lmp->atom->type[i] == counted.type &&
           !((lmp->atom->mask[i] ^ counted.mask) &
             (exclusions.group_bits | exclusions.molecule_bits)) &&
           !(is_renumbered && partner_digest(lmp, exclusions, i) != counted.partner_digest);
}

/* Returns false if an owned atom does not fit the system. */
bool SharedSystem::place_sites(bool has_ghosts, coulomb_step &step) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    const std::vector<Vector> gathered =
        has_ghosts ? std::vector<Vector>() : sources.gather_charge_positions();
    const bool is_renumbered = renumbering.has_happened(lmp);
    auto *positions = static_cast<Vector *>(buffers.positions);
    int rows = atom.nlocal;
    if (rows + static_cast<int>(vacancies.size()) > capacity)
        return false;
    bool has_new_charges = !has_first_charges;
    further_sites.clear();
    for (int i = 0; i < atom.nlocal; i++) {
        const int32_t number = census.find(atom.tag[i]);
        if (number < 0 || !is_as_counted(i, number, is_renumbered))
            return false;
        buffers.indices[i] = sites[number];
        positions[i] = vector_at(atom.x[i]);
        has_new_charges |= sources.charge(i) != census.atoms[number].charge;
        if (!sources.has_m_site(i))
            continue;
        if (rows + static_cast<int>(vacancies.size()) == capacity)
            return false;
        further_sites.push_back(has_ghosts ? sources.charge_site(i) : Site{gathered[i], 0, {}, {}});
        buffers.indices[rows] = sites[number] + 1;
        positions[rows++] = further_sites.back().position;
    }
    for (const Vacancy &vacancy : vacancies) {
        buffers.indices[rows] = vacancy.site;
        positions[rows++] = vacancy.position;
    }
    step.atoms = rows;
    step.charges = has_new_charges ? buffers.charges : nullptr;
    return true;
}

void SharedSystem::add_sources(coulomb_step &step) {
    if (step.charges) {
        auto *charges = static_cast<double *>(buffers.charges);
        std::fill_n(charges, step.atoms, 0);
        for_each_charge([&](int i, int row) { charges[row] = sources.charge(i); });
    }
    if (recipe.with_dipoles) {
        auto *dipoles = static_cast<Vector *>(buffers.dipoles);
        for (int row = 0; row < static_cast<int>(step.atoms); row++)
            dipoles[row] = row < lmp->atom->nlocal ? vector_at(lmp->atom->mu[row]) : Vector();
        step.dipoles = dipoles;
        step.fields = buffers.fields;
    }
    if (!recipe.solver_groups)
        return;
    const auto set = [this](int row, const FixEquilibrate::Traits &traits) {
        static_cast<double *>(buffers.widths)[row] = traits.width;
        static_cast<double *>(buffers.electronegativities)[row] = traits.electronegativity;
        static_cast<double *>(buffers.hardnesses)[row] = traits.hardness;
        buffers.groups[row] = traits.group;
    };
    for (int row = 0; row < static_cast<int>(step.atoms); row++)
        set(row, {});
    for_each_charge([&](int i, int row) { set(row, sources.solver->traits(i)); });
    step.widths = buffers.widths;
    step.electronegativities = buffers.electronegativities;
    step.hardnesses = buffers.hardnesses;
    step.groups = buffers.groups;
    step.solved_charges = buffers.solved_charges;
    if (lmp->comm->me != 0)
        return;
    const FixEquilibrate::Targets &targets = sources.solver->targets();
    step.group_charges = targets.charges.data();
    step.group_potentials = targets.potentials.data();
    step.total_charge = &targets.total;
}

/* A rank that aborts fails the others' steps, so all meet in explain_failure, and a good step needs
 * no message between ranks. */
void SharedSystem::submit(int wants, bool has_ghosts, bool interrupt) {
    const Cell cell = cell_of(*lmp->domain);
    coulomb_step step = COULOMB_INIT(coulomb_step);
    step.cell = lmp->comm->me == 0 ? cell.data() : nullptr;
    step.indices = buffers.indices;
    step.positions = buffers.positions;
    step.forces = buffers.forces;
    step.potentials = wants & POTENTIALS ? buffers.potentials : nullptr;
    step.atom_energies = wants & ATOM_ENERGIES ? buffers.atom_energies : nullptr;
    step.atom_virials = wants & ATOM_VIRIALS ? buffers.atom_virials : nullptr;
    intended = !place_sites(has_ghosts, step) ? Outcome::OUTDATED
               : interrupt                    ? Outcome::INTERRUPTED
                                              : Outcome::DONE;
    if (intended == Outcome::DONE)
        add_sources(step);
    step.flags = (wants & TOTALS ? COULOMB_STEP_ENERGY : 0) |
                 (intended != Outcome::DONE ? COULOMB_STEP_ABORT : 0);
    if (coulomb_submit(handle.get(), &step))
        lmp->error->one("coulombdplugin", 0, "kspace_style coulombd: " + last_error(census, sites));
}

Outcome SharedSystem::wait(bool is_trial) {
    const coulomb_status status = coulomb_wait(handle.get(), &totals);
    return status ? explain_failure(status, last_error(census, sites), is_trial) : Outcome::DONE;
}

Outcome SharedSystem::explain_failure(coulomb_status status, const std::string &cause,
                                      bool is_trial) {
    if (!fails_all(status))
        lmp->error->one("coulombdplugin", 0, "kspace_style coulombd: " + cause);
    struct Report {
        int owned;
        Outcome intended;
    };
    size_t owned = 0;
    Outcome outcome = Outcome::DONE;
    for (const Report &report : gather(lmp, std::vector<Report>{{lmp->atom->nlocal, intended}})) {
        owned += report.owned;
        outcome = std::max(outcome, report.intended);
    }
    if (owned != census.atoms.size())
        return Outcome::OUTDATED;
    if (outcome != Outcome::DONE)
        return outcome;
    if (is_trial && on_any_rank(lmp, is_overlap(cause)))
        return Outcome::OVERLAP;
    handle.reset();
    if (has_fixed_mesh() &&
        on_any_rank(lmp, status == COULOMB_E_TOLERANCE || status == COULOMB_E_LIMIT))
        throw MeshIsInTheWay();
    /* That a member has left says less than why it did. */
    refuse_if_any(lmp, status == COULOMB_E_MEMBER ? "" : cause);
    refuse(lmp, cause);
}

coulomb_plan SharedSystem::plan() const {
    coulomb_plan plan = COULOMB_INIT(coulomb_plan);
    coulomb_get_plan(handle.get(), &plan);
    return plan;
}

void SharedSystem::log_plan(double whole_error) const {
    const coulomb_plan used = plan();
    std::string line = fmt::format("coulombd: {} of {} atoms by {} in {} precision, cutoff {:.6g}",
                                   recipe.with_pairs ? "whole non-bonded force" : "long-range part",
                                   census.atoms.size(), coulomb_value_name("method", used.method),
                                   coulomb_value_name("precision", used.precision), used.cutoff);
    if (used.alpha != 0)
        line += fmt::format(", gewald {:.6g}", used.alpha);
    if (used.order != 0)
        line += fmt::format(", mesh {} {} {}, order {}", used.grid[0], used.grid[1], used.grid[2],
                            used.order);
    line += fmt::format(", measured error {:.2g}", whole_error);
    if (used.vdw_order != 0)
        line += fmt::format("; dispersion on mesh {} {} {}, error {:.2g}", used.vdw_grid[0],
                            used.vdw_grid[1], used.vdw_grid[2], used.vdw_measured_error);
    log_line(lmp, line);
}

} // namespace coulombd
