/* Keeps the daemon's system in line with the script, and steps it. */
#include "kspace_coulombd.h"

#include "atoms/dispersion.h"
#include "hooks.h"
#include "refusals.h"

#include <lammps/modify.h>
#include <lammps/update.h>
#include <utility>

namespace coulombd {
namespace {

using namespace LAMMPS_NS;

enum { IDLE = 0 };      /* of update->whichflag */
enum { GEOMETRIC = 1 }; /* of mixflag */

/* LAMMPS has an infinite energy, or none, for atoms in one place. Either rejects the move. */
constexpr double rejected_energy = 1e100;

uint32_t outputs_for(int wants) {
    return (wants & ATOM_ENERGIES ? COULOMB_OUTPUT_ATOM_ENERGIES : 0) |
           (wants & ATOM_VIRIALS ? COULOMB_OUTPUT_ATOM_VIRIALS : 0);
}

/* A Monte Carlo fix is due until it has made all of this step's moves. */
bool is_trial_move(LAMMPS *lmp) {
    const std::vector<Fix *> &fixes = lmp->modify->get_fix_list();
    return std::any_of(fixes.begin(), fixes.end(), [lmp](const Fix *fix) {
        const std::string_view style = fix->style;
        return fix->force_reneighbor && fix->next_reneighbor == lmp->update->ntimestep &&
               (style == "gcmc" || style == "widom" || style == "charge/regulation");
    });
}

} // namespace

/* The plugin calls the pair style too. That must not reach the hooks, nor change what later callers
 * of its ev_tally add up. */
class KSpaceCoulombd::Busy {
  public:
    explicit Busy(KSpaceCoulombd &style) : style(style) {
        Pair &pair = *style.force->pair;
        int *const places[] = {&pair.evflag,     &pair.eflag_either, &pair.eflag_global,
                               &pair.eflag_atom, &pair.vflag_either, &pair.vflag_global,
                               &pair.vflag_atom, &pair.cvflag_atom};
        for (size_t k = 0; k < flags.size(); k++)
            flags[k] = {places[k], *places[k]};
        style.is_busy = true;
    }
    Busy(const Busy &) = delete;
    Busy &operator=(const Busy &) = delete;
    ~Busy() {
        for (const auto &[place, value] : flags)
            *place = value;
        style.is_busy = false;
    }

  private:
    KSpaceCoulombd &style;
    std::array<std::pair<int *, int>, 8> flags;
};

/* ---- The system ---- */

void KSpaceCoulombd::init() {
    if (is_in_flight) /* an error has ended the last run */
        system.reset();
    is_in_flight = is_ahead = has_ghosts = false;
    check_script(lmp, with_pairs);
    const Sources found(lmp);
    sources.emplace(found);
    check_modifiers();
    const double cutoff = sources->coulomb_cutoff();
    if (!with_pairs && !(cutoff > 0))
        refuse(lmp, fmt::format("pair_style {} needs a Coulomb cutoff above 0, not {}",
                                force->pair_style, cutoff));
    if (sources->solver && !with_pairs)
        refuse(lmp, "fix coulombd/equilibrate needs `pairs yes`");
    tip4pflag = sources->oxygen_type != 0;
    dipoleflag = sources->has_dipoles;
    dispersionflag = sources->dispersion_style != nullptr;
    group_group_enable = !dipoleflag && !dispersionflag;
    centroidstressflag = tip4pflag || dipoleflag ? CENTROID_NOTAVAIL : CENTROID_SAME;
    if (dispersionflag)
        g_ewald_6 = prepare_dispersion(lmp, *sources);
    two_charge();
    accuracy = accuracy_relative * two_charge_force;
    if (atom->natoms > 0 && sources->has_charges)
        qsum_qsq(!dipoleflag && !dispersionflag && !sources->solver); /* for LAMMPS's warnings */

    outputs = 0;
    for (const Compute *compute : modify->get_compute_list())
        outputs |= outputs_for(wants_of(false, compute->peatomflag,
                                        compute->pressatomflag ? VIRIAL_ATOM : VIRIAL_NONE));
    is_setup = is_outdated = true;
    sticky_wants = 0;
    notices_given &= ~FAR_SPECIALS;
    restart_checks();
    install_hooks(lmp, with_pairs);
    if (with_pairs && daemon_tolerance * excess < asked.tolerance / 10) /* an overlap has gone */
        daemon_tolerance = asked.tolerance;
    if (with_pairs && !takeover)
        takeover.emplace(lmp, asked.tolerance);

    /* The pair style reads g_ewald next. Commands such as write_data and delete_atoms come here
     * too, and need no daemon; with `pairs yes`, the system must wait for the pair style's mixing.
     */
    if (!with_pairs && update->whichflag != IDLE && atom->natoms > 0) {
        potentials.dispersions = read_dispersions(lmp, *sources);
        potentials.dispersion_cutoff = sources->dispersion_cutoff;
        update_system(true);
        wants = 0;
        submit();
        finish_step();
        hold_tolerance(true);
    } else if (g_ewald == 0 || (with_pairs && !gewaldflag)) {
        g_ewald = std::sqrt(-std::log(asked.tolerance)) / (cutoff > 0 ? cutoff : force->angstrom);
    }
    alpha_at_init = g_ewald;
}

void KSpaceCoulombd::claim_lists() {
    if (!takeover)
        return;
    kept_pairs.reset();
    takeover->claim_lists(*sources);
}

void KSpaceCoulombd::forget_solver() {
    if (sources)
        sources->solver = nullptr;
    is_outdated = true;
}

void KSpaceCoulombd::connect() {
    if (!connection)
        connection.emplace(lmp, endpoint, backend);
}

/* Keeps the system if it can, so that neither a short run nor a Monte Carlo move costs a plan. */
void KSpaceCoulombd::update_system(bool alpha_is_free) {
    Census census(lmp, *sources, exclusions);
    is_outdated = false;
    counted_atoms = atom->natoms;
    if (system && system->revise(recipe(alpha_is_free || was_alpha_free), potentials, census)) {
        if (!with_pairs && alpha_is_free) /* `kspace_modify gewald 0` clears it */
            g_ewald = broadcast(lmp, system->plan().alpha);
        return;
    }
    if (alpha_is_free)
        daemon_tolerance = asked.tolerance;
    make_system(alpha_is_free, std::move(census));
}

void KSpaceCoulombd::make_system(bool alpha_is_free, Census census) {
    std::optional<Seating> outgrown;
    if (system && system->seats())
        outgrown = *system->seats();
    system.reset();
    if (census.atoms.empty())
        return;
    connect();
    const auto create = [&](Census counted) {
        system.emplace(lmp, *sources, exclusions, *connection, recipe(alpha_is_free), potentials,
                       std::move(counted), outgrown ? &*outgrown : nullptr);
    };
    try {
        create(std::move(census));
    } catch (const MeshIsInTheWay &) {
        drop_given_mesh();
        create(Census(lmp, *sources, exclusions));
    }
    plan_is_new = true;
    was_alpha_free = alpha_is_free;
    if (!with_pairs)
        g_ewald = broadcast(lmp, system->plan().alpha);
}

/* Takes up the changes that every rank knows of. */
void KSpaceCoulombd::follow_script() {
    if (with_pairs) {
        if (is_setup && (!takeover || !takeover->has_claimed_lists()))
            refuse(lmp, "the first run with `pairs yes` cannot have `pre no`");
        if (is_setup) {
            exclusions = Exclusions::read(lmp);
            special_pairs.emplace(lmp, *sources, exclusions);
        }
        if (takeover->update(*sources, exclusions, is_setup)) {
            potentials.model = takeover->vdw();
            is_outdated = true;
            kept_pairs.reset();
        }
        if (!kept_pairs)
            kept_pairs.emplace(lmp, *sources, exclusions, takeover->parts());
    }
    std::vector<double> dispersions = read_dispersions(lmp, *sources);
    const bool has_new_dispersions = dispersions != potentials.dispersions;
    if (is_setup || has_new_dispersions)
        check_dispersions(lmp, *sources, mixflag == GEOMETRIC);
    potentials.dispersions = std::move(dispersions);
    potentials.dispersion_cutoff = sources->dispersion_cutoff;
    if (sources->solver)
        sources->solver->update_targets();
    is_setup = false;
    is_outdated |= has_new_dispersions || outputs_for(wants) & ~outputs;
    outputs |= outputs_for(wants);
    if (is_outdated || !system || atom->natoms != counted_atoms)
        update_system(false);
}

/* ---- Steps ---- */

/* Half of a point charge's energy in the potential needs none of the daemon's further outputs. */
int KSpaceCoulombd::wants_of(bool energy_totals, bool atom_energies, int vflag) const {
    const bool has_only_mesh = !with_pairs && !dipoleflag && !dispersionflag;
    return (energy_totals || vflag & (VIRIAL_PAIR | VIRIAL_FDOTR) ? TOTALS : 0) |
           (!atom_energies  ? 0
            : has_only_mesh ? POTENTIALS
                            : ATOM_ENERGIES) |
           (vflag & (VIRIAL_ATOM | VIRIAL_CENTROID) ? ATOM_VIRIALS : 0);
}

int KSpaceCoulombd::new_notices() const {
    if (!with_pairs)
        return 0;
    return ((special_pairs->is_any_far() ? FAR_SPECIALS : 0) |
            (special_pairs->is_any_touching() ? TOUCHING_SPECIALS : 0) |
            (kept_pairs->has_unscreened_pair() ? UNSCREENED_PAIRS : 0) |
            (kept_pairs->has_deviant_pair() && takeover->depends_on_split() ? SOFT_CORES : 0)) &
           ~notices_given;
}

void KSpaceCoulombd::give_notices() {
    int notices = 0;
    for (const int each : gather(lmp, std::vector<int>{new_notices()}))
        notices |= each;
    notices_given |= notices;
    const std::string split = fmt::format(
        "As in LAMMPS, their force depends on the split, which here is gewald {:.6g}", g_ewald);
    if (notices & FAR_SPECIALS)
        warn(lmp, "special neighbours lie past the Coulomb cutoff. `pairs yes` applies their "
                  "weights there too; LAMMPS would not");
    if (notices & TOUCHING_SPECIALS)
        warn(lmp, "special neighbours nearly coincide. `pairs yes` keeps the tolerance there; the "
                  "pair style's own erfc would not, so LAMMPS's forces differ");
    if (notices & UNSCREENED_PAIRS)
        warn(lmp, "some charged pairs are excluded or have no Ewald pair style, and keep only the "
                  "long-range part. " +
                      split);
    if (notices & SOFT_CORES)
        warn(lmp, "some charged pairs have only their short-range part softened. " + split);
}

void KSpaceCoulombd::submit() {
    if (!system)
        return;
    if (with_pairs) {
        special_pairs->refresh(system->atoms());
        kept_pairs->refresh();
    }
    system->submit(wants, has_ghosts, new_notices() != 0);
    is_in_flight = true;
}

void KSpaceCoulombd::begin_step(int wanted) {
    finish_step();
    wants = wanted;
    has_ghosts = true;
    follow_script();
    submit();
}

/* Returns whether there is a result. */
bool KSpaceCoulombd::finish_step() {
    for (bool was_outdated = false; std::exchange(is_in_flight, false); submit()) {
        Outcome outcome = Outcome::OUTDATED;
        try {
            outcome = system->wait(is_trial_move(lmp));
        } catch (const MeshIsInTheWay &) {
            drop_given_mesh();
            was_outdated = false;
        }
        if ((has_overlap = outcome == Outcome::OVERLAP))
            break;
        if (outcome == Outcome::DONE) {
            plan_is_new |=
                (system->result().notes & (COULOMB_NOTE_RECHOSEN | COULOMB_NOTE_RECOVERED)) != 0;
            break;
        }
        if (outcome == Outcome::INTERRUPTED)
            give_notices();
        else if (std::exchange(was_outdated, true))
            refuse(lmp, "the ranks disagree about the atoms");
        else
            update_system(false);
    }
    return system && !has_overlap;
}

void KSpaceCoulombd::take_solved_charges() {
    if (!finish_step())
        return;
    const auto *solved = static_cast<const double *>(system->arrays().solved_charges);
    system->for_each_charge([&](int i, int row) {
        if (sources->solver->traits(i).group != COULOMB_FIXED_CHARGE)
            atom->q[i] = solved[row];
    });
    sources->solver->accept(system->result().energy_solver);
    kept_pairs->refresh();
}

/* The daemon then works while LAMMPS's styles do. They may need the solved charges first. */
void KSpaceCoulombd::before_forces(int vflag, bool is_final) {
    is_ahead = false;
    if (!sources || !compute_flag || !(is_final || sources->solver))
        return;
    const Busy busy(*this);
    /* LAMMPS notes the step for which it plans energies, and starts those notes at 0. */
    const auto is_planned = [this](bigint step) { return step == update->ntimestep; };
    begin_step(sticky_wants |
               wants_of(is_planned(update->eflag_global),
                        is_planned(update->eflag_atom) && outputs & COULOMB_OUTPUT_ATOM_ENERGIES,
                        vflag));
    if (sources->solver)
        take_solved_charges();
    is_ahead = is_final;
}

void KSpaceCoulombd::compute(int eflag, int vflag) {
    if (!sources)
        refuse(lmp, "the first run cannot have `pre no`");
    if (with_pairs && scale != 1)
        refuse(lmp, "fix adapt kspace is not supported with `pairs yes`");
    const Busy busy(*this);
    ev_init(eflag, vflag & VIRIAL_CENTROID ? vflag | VIRIAL_ATOM : vflag);
    force->pair->eng_vdwl -= std::exchange(lent_vdw, 0);
    force->pair->eng_coul -= std::exchange(lent_coulomb, 0);
    const int wanted = wants_of(eflag_global, eflag_atom, vflag);
    if (is_ahead) /* Monte Carlo asks for energies that LAMMPS has not planned */
        sticky_wants |= wanted & ~wants & TOTALS;
    if (!std::exchange(is_ahead, false) || wanted & ~wants) {
        begin_step(wanted);
        if (sources->solver)
            take_solved_charges();
    }
    const Tally tally(lmp, eflag, vflag);
    if (with_pairs)
        kept_pairs->add_forces(tally);
    if (!finish_step()) {
        energy = system ? rejected_energy : 0;
        return;
    }
    if (with_pairs) /* it may repeat the step */
        hold_tolerance_in_run();
    add_special_pairs(tally);
    add_forces();
    add_atom_terms(tally);
    add_totals();
    if (update->setupflag && vflag_global && (slabflag || wireflag))
        warn_of_dipole_term();
    if (!with_pairs)
        hold_tolerance_in_run();
}

/* Compute fep takes a difference in which the daemon's Coulomb terms cancel. If it perturbs charges
 * too, `compute` follows, and takes this loan back. */
void KSpaceCoulombd::pair_style_starts(bool is_alone) {
    if (is_busy)
        return;
    lent_vdw = lent_coulomb = 0;
    if (!is_alone || !with_pairs || is_ahead)
        return;
    const Busy busy(*this);
    Pair &pair = *force->pair;
    const double vdw = pair.eng_vdwl, coulomb = pair.eng_coul;
    begin_step(TOTALS);
    const Tally tally(lmp, ENERGY_GLOBAL, VIRIAL_NONE);
    kept_pairs->add_forces(tally);
    finish_step();
    if (system)
        add_special_pairs(tally);
    if (system && comm->me == 0)
        pair.eng_vdwl += system->result().energy_vdw_pairs + system->result().energy_vdw_listed +
                         system->result().energy_vdw_mesh;
    lent_vdw = pair.eng_vdwl - vdw;
    lent_coulomb = pair.eng_coul - coulomb;
}

} // namespace coulombd
