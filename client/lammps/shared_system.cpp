#include "shared_system.h"

#include "cell.h"

#include <algorithm>
#include <lammps/neighbor.h>
#include <numeric>

namespace coulombd {
namespace {

/* Whether the other members' steps are sure to have failed too. */
bool fails_all(coulomb_status status) {
    return status != COULOMB_E_TIMEOUT && status != COULOMB_E_DISCONNECTED &&
           status != COULOMB_E_PROTOCOL && status != COULOMB_E_SYSTEM;
}

std::string last_error() {
    const std::string cause = coulomb_last_error();
    const bool numbers_atoms = LAMMPS_NS::utils::strmatch(cause, "atoms* [0-9]");
    return cause + (numbers_atoms ? " (counted from 0 in the order of their IDs)" : "");
}

const char *hint(const coulomb_options &options, coulomb_status refusal) {
    const bool has_fixed_any = options.alpha != 0 || options.grid[0] || options.order;
    return has_fixed_any && refusal != COULOMB_E_INVALID
               ? "; try without kspace_modify gewald, mesh and order"
               : "";
}

} // namespace

bool Recipe::operator==(const Recipe &other) const {
    /* Options have no padding, and other bits for the same value would only cost a new system. */
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
    return std::memcmp(&options, &other.options, sizeof options) == 0 &&
           coulomb_constant == other.coulomb_constant && boundary == other.boundary &&
           pairs == other.pairs;
}

SharedSystem::SharedSystem(LAMMPS *lmp, const Connection &connection, Recipe given, Census counted)
    : lmp(lmp), recipe(std::move(given)), census(std::move(counted)),
      /* A rank that outgrows this has the system made anew. */
      capacity(std::min(static_cast<int>(census.ids.size()), 2 * census.most_owned + 64)),
      handle(nullptr, coulomb_destroy) {
    const int rank = lmp->comm->me;
    const coulomb_status created = rank == 0 ? create(connection) : COULOMB_OK;
    refuse_if_any(lmp, created ? last_error() + hint(recipe.options, created) : "");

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

coulomb_status SharedSystem::create(const Connection &connection) {
    const auto cell = cell_of(*lmp->domain);
    coulomb_options options = recipe.options;
    coulomb_description description = COULOMB_INIT(coulomb_description);
    description.atoms = census.ids.size();
    description.coulomb_constant = recipe.coulomb_constant;
    description.boundary = recipe.boundary;
    description.cell = cell.data();
    description.positions = census.positions.data();
    description.charges = census.charges.data();
    description.pair_count = census.coulomb_scales.size();
    description.pairs = census.pairs.data();
    description.coulomb_scales = census.coulomb_scales.data();
    description.members = lmp->comm->nprocs;
    description.max_patch_atoms = capacity;
    description.member_timeout = 300; /* a rank may be held up by a slow file system */
    std::vector<double> type_table;
    if (recipe.pairs && recipe.pairs->form != COULOMB_VDW_NONE) {
        type_table = recipe.pairs->type_table();
        options.vdw = recipe.pairs->form;
        options.vdw_cutoff = recipe.pairs->cutoff;
        options.vdw_switch = recipe.pairs->switch_start;
        description.type_count = lmp->atom->ntypes;
        description.types = census.types.data();
        description.type_table = type_table.data();
    }
    coulomb_system *created = nullptr;
    const coulomb_status status =
        coulomb_create(connection.get(), &description, &options, &created);
    handle.reset(created);
    return status;
}

bool SharedSystem::is_made_of(const Recipe &other_recipe, const Census &other_census) const {
    return handle && recipe == other_recipe && census.matches(other_census);
}

/* Returns false if an owned atom does not fit the system. */
bool SharedSystem::fill_patch(coulomb_step &step) {
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    if (atom.nlocal > capacity)
        return false;
    bool new_charges = false;
    for (int i = 0; i < atom.nlocal; i++) {
        const int32_t index = census.find(atom.tag[i], buffers.indices[i]);
        if (index < 0)
            return false;
        buffers.indices[i] = index;
        new_charges |= atom.q[i] != census.charges[index];
    }
    step.atoms = atom.nlocal;
    step.indices = buffers.indices;
    step.positions = buffers.positions;
    if (atom.nlocal > 0)
        std::copy_n(atom.x[0], 3 * atom.nlocal, static_cast<double *>(buffers.positions));
    if (new_charges) {
        std::copy_n(atom.q, atom.nlocal, static_cast<double *>(buffers.charges));
        step.charges = buffers.charges;
    }
    return true;
}

/* Fixes may swap types, adapt coefficients, and make or break bonds. */
bool SharedSystem::pairs_are_current() {
    if (!recipe.pairs)
        return true;
    const LAMMPS_NS::Atom &atom = *lmp->atom;
    /* LAMMPS itself sees new special neighbours only when it builds its lists. */
    const bool rebuilt = specials_checked_at != lmp->neighbor->ncalls;
    specials_checked_at = lmp->neighbor->ncalls;
    for (int i = 0; i < atom.nlocal; i++) {
        const int32_t index = buffers.indices[i];
        if (atom.type[i] - 1 != census.types[index] ||
            (rebuilt && special_digest(lmp, i) != census.special_digests[index]))
            return false;
    }
    return recipe.pairs->is_current(lmp);
}

Outcome SharedSystem::step(bool with_totals, bool with_potentials, bool interrupt) {
    const auto cell = cell_of(*lmp->domain);
    coulomb_step step = COULOMB_INIT(coulomb_step);
    step.cell = lmp->comm->me == 0 ? cell.data() : nullptr;
    step.flags = (with_totals ? COULOMB_STEP_ENERGY : 0) | (interrupt ? COULOMB_STEP_ABORT : 0);
    step.forces = buffers.forces;
    step.potentials = with_potentials ? buffers.potentials : nullptr;

    if (!handle || !fill_patch(step) || !pairs_are_current())
        return explain_failure(Outcome::OUTDATED, COULOMB_OK, "");
    if (const coulomb_status status = coulomb_evaluate(handle.get(), &step, &totals))
        return explain_failure(interrupt ? Outcome::INTERRUPTED : Outcome::DONE, status,
                               last_error());
    return Outcome::DONE;
}

/* A rank that leaves the system or interrupts fails the others' steps, so all meet here, and a good
 * step needs no message between ranks. `own` is the outcome that this rank meant the step to have.
 */
Outcome SharedSystem::explain_failure(Outcome own, coulomb_status status,
                                      const std::string &cause) {
    if (!fails_all(status))
        lmp->error->one("coulombdplugin", 0, "kspace_style coulombd: " + cause);
    if (status != COULOMB_E_MEMBER)
        handle.reset();
    const auto owned = gather(lmp, std::vector<size_t>(1, lmp->atom->nlocal));
    if (on_any_rank(lmp, own == Outcome::OUTDATED) ||
        std::accumulate(owned.begin(), owned.end(), size_t{0}) != census.ids.size()) {
        handle.reset();
        return Outcome::OUTDATED;
    }
    /* That a member has left says less than why it did. */
    refuse_if_any(lmp, status == COULOMB_E_MEMBER ? "" : cause);
    if (!on_any_rank(lmp, own == Outcome::INTERRUPTED))
        refuse(lmp, cause);
    return Outcome::INTERRUPTED;
}

coulomb_plan SharedSystem::plan() const {
    coulomb_plan plan = COULOMB_INIT(coulomb_plan);
    coulomb_get_plan(handle.get(), &plan);
    return plan;
}

void SharedSystem::log_plan(double whole_error) const {
    if (lmp->comm->me != 0)
        return;
    const coulomb_plan used = plan();
    std::string line = fmt::format("coulombd: {} of {} atoms by {} in {} precision, cutoff {:.6g}",
                                   recipe.pairs ? "whole non-bonded force" : "long-range part",
                                   census.ids.size(), coulomb_value_name("method", used.method),
                                   coulomb_value_name("precision", used.precision), used.cutoff);
    if (used.alpha != 0)
        line += fmt::format(", gewald {:.6g}", used.alpha);
    if (used.order != 0)
        line += fmt::format(", mesh {} {} {}, order {}", used.grid[0], used.grid[1], used.grid[2],
                            used.order);
    LAMMPS_NS::utils::logmesg(lmp, "{}, measured error {:.2g}\n", line, whole_error);
}

} // namespace coulombd
