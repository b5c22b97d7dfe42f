#include "kspace_coulombd.h"

#include "pair_list.h"
#include "refusals.h"

#include <algorithm>
#include <cmath>
#include <lammps/domain.h>
#include <lammps/pair.h>
#include <lammps/update.h>

namespace coulombd {
namespace {

constexpr int not_given = -1;
enum { IDLE = 0 };            /* of update->whichflag */
enum { SLAB_NO_Z_FORCE = 2 }; /* of slabflag */

/* Steps between checks of the whole error. It changes fastest as a run starts. */
constexpr int first_check_interval = 16, last_check_interval = 1024;

/* Shares of the tolerance. A whole error above the first prompts a new plan, which leaves the
 * daemon at least the second. The daemon's own choice of alpha keeps the truncation below the
 * third. */
constexpr double alarming_share = 0.9, least_daemon_share = 0.2, planned_truncation_share = 0.7;

} // namespace

KSpaceCoulombd::KSpaceCoulombd(LAMMPS *lmp) : KSpace(lmp), no_neighbours(lmp) {
    ewaldflag = 1;
    scale = 1;
    g_ewald = 0;
    order = differentiation_flag = not_given;
}

/* ---- The script's settings ---- */

void KSpaceCoulombd::settings(int count, char **words) {
    if (count % 2 == 0)
        refuse(lmp, "expected a tolerance, and then keywords with one value each");
    if (coulomb_set_option(&asked, "tolerance", words[0]))
        refuse(lmp, coulomb_last_error());
    if (!(asked.tolerance > 0 && asked.tolerance < 1))
        refuse(lmp, fmt::format("the tolerance must lie between 0 and 1, not be {}", words[0]));
    accuracy_relative = daemon_tolerance = asked.tolerance;
    for (int i = 1; i < count; i += 2)
        set_keyword(words[i], words[i + 1]);
}

void KSpaceCoulombd::set_keyword(const std::string &keyword, const std::string &value) {
    if (keyword == "pairs") {
        if (value != "yes" && value != "no")
            refuse(lmp, "pairs must be yes or no, not " + value);
        with_pairs = value == "yes";
    } else if (keyword == "server") {
        endpoint = value;
    } else if (keyword == "backend") {
        for (backend = 0; const char *name = coulomb_value_name("backend", backend); backend++)
            if (value == name)
                return;
        refuse(lmp, "backend must be auto, cuda or cpu, not " + value);
    } else if (keyword == "method" || keyword == "precision") {
        if (coulomb_set_option(&asked, keyword.c_str(), value.c_str()))
            refuse(lmp, coulomb_last_error());
        if (asked.method == COULOMB_METHOD_CUTOFF || asked.method == COULOMB_METHOD_REACTION_FIELD)
            refuse(lmp, "method " + value + " has no long-range part");
    } else {
        refuse(lmp, "unknown keyword " + keyword +
                        "; there are pairs, server, backend, method and precision");
    }
}

void KSpaceCoulombd::check_modifiers() const {
    if (accuracy_absolute >= 0)
        refuse(lmp, "kspace_modify force is not supported: the tolerance is relative");
    if (order == 0)
        refuse(lmp, "kspace_modify order must be 1 or more, not 0");
    if (kewaldflag)
        refuse(lmp, "kspace_modify kmax/ewald is not supported");
    if (wireflag)
        refuse(lmp, "kspace_modify wire is not supported");
    if (slabflag == SLAB_NO_Z_FORCE)
        refuse(lmp, "kspace_modify slab nozforce is not supported");
    if (slabflag && boundary() != COULOMB_BOUNDARY_SLAB_C)
        refuse(lmp, "kspace_modify slab needs boundary p p f");
}

int32_t KSpaceCoulombd::boundary() const {
    const int *periodic = domain->periodicity;
    if (periodic[0] + periodic[1] + periodic[2] == 1)
        refuse(lmp, "a boundary that is periodic in one direction only is not supported");
    return (periodic[0] ? 0 : COULOMB_BOUNDARY_SLAB_A) |
           (periodic[1] ? 0 : COULOMB_BOUNDARY_SLAB_B) |
           (periodic[2] ? 0 : COULOMB_BOUNDARY_SLAB_C);
}

double KSpaceCoulombd::pair_cutoff() const {
    int dimension = 0;
    return *static_cast<double *>(force->pair->extract("cut_coul", dimension));
}

Recipe KSpaceCoulombd::recipe(bool alpha_is_free) const {
    Recipe made = {asked, force->qqrd2e, boundary(), std::nullopt};
    coulomb_options &options = made.options;
    options.tolerance = daemon_tolerance;
    if (with_pairs) {
        made.pairs = LennardJones::read(lmp);
    } else {
        options.terms = COULOMB_TERM_MESH | COULOMB_TERM_SELF;
        options.cutoff = pair_cutoff();
    }
    if (gewaldflag || !(with_pairs || alpha_is_free))
        options.alpha = g_ewald;
    if (gridflag) {
        options.grid[0] = nx_pppm;
        options.grid[1] = ny_pppm;
        options.grid[2] = nz_pppm;
    }
    if (order != not_given)
        options.order = order;
    if (differentiation_flag != not_given)
        options.differentiation =
            differentiation_flag ? COULOMB_DIFFERENTIATION_ANALYTIC : COULOMB_DIFFERENTIATION_IK;
    return made;
}

/* ---- The system ---- */

void KSpaceCoulombd::init() {
    check_script(lmp);
    check_modifiers();
    if (!with_pairs && !(pair_cutoff() > 0))
        refuse(lmp, fmt::format("pair_style {} needs a Coulomb cutoff above 0, not {}",
                                force->pair_style, pair_cutoff()));
    boundary();
    two_charge();
    if (atom->natoms > 0)
        qsum_qsq(); /* for LAMMPS's warning of a net charge */
    accuracy = accuracy_relative * two_charge_force;
    may_be_outdated = true;
    check_interval = first_check_interval;
    steps_since_check = 0;
    if (with_pairs) {
        check_script_without_pair_list(lmp);
        PairListRemover::install(lmp);
        far_specials.emplace(lmp, pair_cutoff());
    }
    /* The pair style reads g_ewald next. Commands such as write_data and delete_atoms come here
     * too, and need no daemon; with `pairs yes`, the system must wait for the pair style's mixing.
     */
    if (!with_pairs && update->whichflag != IDLE && atom->natoms > 0) {
        update_system(true);
        step(false, false);
        hold_tolerance();
    } else if (g_ewald == 0) {
        g_ewald = std::sqrt(-std::log(asked.tolerance)) / pair_cutoff();
    }
}

/* Keeps the system if it would be made alike, so that a short run costs no planning. */
void KSpaceCoulombd::update_system(bool alpha_is_free) {
    Census census(lmp);
    may_be_outdated = false;
    if (system && system->is_made_of(recipe(alpha_is_free), census)) {
        if (!with_pairs) /* `kspace_modify gewald 0` clears it, and asks for nothing new */
            g_ewald = broadcast(lmp, system->plan().alpha);
        return;
    }
    if (alpha_is_free)
        daemon_tolerance = asked.tolerance;
    make_system(alpha_is_free, std::move(census));
}

void KSpaceCoulombd::make_system(bool alpha_is_free, Census census) {
    Recipe wanted = recipe(alpha_is_free);
    system.reset();
    if (census.ids.empty())
        return;
    if (!connection)
        connection.emplace(lmp, endpoint, backend);
    plan_is_new = true;
    system.emplace(lmp, *connection, std::move(wanted), std::move(census));
    if (!with_pairs)
        g_ewald = broadcast(lmp, system->plan().alpha);
}

/* ---- Steps ---- */

void KSpaceCoulombd::check_requests() const {
    if (vflag_atom)
        refuse(lmp, "per-atom stress, as for compute stress/atom, is not supported");
    if (!with_pairs)
        return;
    if (force->pair->list != &no_neighbours)
        refuse(lmp, "the first run with `pairs yes` cannot have `pre no`");
    if (eflag_atom)
        refuse(lmp, "per-atom energy, as for compute pe/atom, is not supported with `pairs yes`");
    if (scale != 1)
        refuse(lmp, "fix adapt kspace is not supported with `pairs yes`");
    check_no_exclusions(lmp);
}

/* Returns false if the system is out of date. */
bool KSpaceCoulombd::try_step(bool with_totals, bool with_potentials) {
    if (!system)
        return true;
    const bool must_warn = far_specials && far_specials->are_present(system->atoms());
    const Outcome outcome = system->step(with_totals, with_potentials, must_warn);
    if (outcome != Outcome::INTERRUPTED || !far_specials)
        return outcome == Outcome::DONE;
    far_specials->warn();
    far_specials.reset();
    return system->step(with_totals, with_potentials, false) == Outcome::DONE;
}

void KSpaceCoulombd::step(bool with_totals, bool with_potentials) {
    if (!try_step(with_totals, with_potentials)) {
        update_system(false);
        if (!try_step(with_totals, with_potentials))
            refuse(lmp, "the ranks disagree about the atoms or the pair coefficients");
    }
    if (system && system->result().notes & (COULOMB_NOTE_RECHOSEN | COULOMB_NOTE_RECOVERED))
        plan_is_new = true;
}

void KSpaceCoulombd::compute(int eflag, int vflag) {
    ev_init(eflag, vflag);
    check_requests();
    if (may_be_outdated || !system)
        update_system(false);
    step(eflag_global || vflag_global, eflag_atom);
    if (!system)
        return;
    add_results();
    if (plan_is_new || ++steps_since_check >= check_interval)
        hold_tolerance_in_run();
}

void KSpaceCoulombd::add_results() {
    const double *forces = system->forces();
    for (int i = 0; i < atom->nlocal; i++)
        for (int axis = 0; axis < 3; axis++)
            atom->f[i][axis] += scale * forces[3 * i + axis];
    for (int i = 0; eflag_atom && i < atom->nlocal; i++)
        eatom[i] += scale * atom->q[i] * system->potentials()[i] / 2;

    /* LAMMPS takes a kspace style's totals from any rank, and sums a pair style's over all. */
    const coulomb_result &result = system->result();
    if (eflag_global)
        energy = scale * (result.energy_mesh + result.energy_self + result.energy_background);
    if (eflag_global && with_pairs && comm->me == 0) {
        force->pair->eng_coul += result.energy_pairs + result.energy_listed;
        force->pair->eng_vdwl += result.energy_vdw_pairs;
    }
    constexpr int xx_yy_zz_xy_xz_yz[] = {0, 4, 8, 1, 2, 5};
    for (int k = 0; vflag_global && k < 6; k++)
        virial[k] = scale * result.virial[xx_yy_zz_xy_xz_yz[k]];
    if (with_pairs)
        add_special_lennard_jones(lmp, eflag_global, vflag_global);
}

/* ---- The whole error ---- */

/* The daemon then has nothing to choose and promises nothing, but measures the whole sum. */
bool KSpaceCoulombd::is_split_fixed() const {
    return gewaldflag && gridflag && order != not_given;
}

/* Of the latest step, after any refinement of the pair style's table. */
WholeError KSpaceCoulombd::measure_error() {
    WholeError error;
    error.daemon = broadcast(lmp, system->plan().measured_error);
    error.is_mesh_given = gridflag;
    if (!with_pairs && compute_flag && force->pair->compute_flag)
        error.pairs = refine_tables(PairSample(lmp, g_ewald, pair_cutoff(), system->forces()),
                                    RealSpaceKernel::all(lmp, pair_cutoff()), asked.tolerance);
    return error;
}

/* Makes a system that should lower this error, and returns false if there is none. */
bool KSpaceCoulombd::plan_again(const WholeError &error, bool may_change_alpha) {
    const double tolerance = asked.tolerance;
    if (with_pairs || is_split_fixed())
        return false;
    if (may_change_alpha && (error.pairs.truncation > planned_truncation_share * tolerance ||
                             error.daemon > alarming_share * daemon_tolerance)) {
        make_system(true, Census(lmp));
        return true;
    }
    /* With a given alpha the daemon may have held only its mesh to the tolerance. */
    const double spent =
        std::hypot(error.pairs.erfc, gewaldflag && error.daemon > alarming_share * daemon_tolerance
                                         ? error.pairs.truncation
                                         : 0);
    const double room = std::sqrt(std::fmax(tolerance * tolerance - spent * spent, 0));
    if (room < least_daemon_share * tolerance || room > alarming_share * daemon_tolerance)
        return false;
    daemon_tolerance = room;
    make_system(true, Census(lmp));
    return true;
}

/* Call after a step. May change g_ewald and the pair style's table. Returns the error that it found
 * with the old g_ewald and mesh. */
double KSpaceCoulombd::hold_tolerance() {
    if (!system)
        return 0;
    WholeError error = measure_error();
    const double found = error.whole();
    for (int round = 0; round < 2 && error.whole() > alarming_share * asked.tolerance &&
                        plan_again(error, round == 0 && !gewaldflag);
         round++) {
        step(false, false);
        error = measure_error();
    }
    const bool is_too_large = error.whole() > asked.tolerance;
    if (plan_is_new || is_too_large)
        system->log_plan(std::isnan(error.daemon) ? error.daemon : error.whole());
    plan_is_new = false;
    if (is_too_large)
        refuse(lmp, error.complaint(lmp, asked.tolerance, pair_cutoff()));
    return found;
}

/* This step's pairs are summed already, so a change holds from the next. */
void KSpaceCoulombd::hold_tolerance_in_run() {
    if (steps_since_check >= check_interval)
        check_interval = std::min(2 * check_interval, last_check_interval);
    steps_since_check = 0;
    if (with_pairs) {
        hold_tolerance();
        return;
    }
    const double old_alpha = g_ewald;
    const auto old_kernels = RealSpaceKernel::all(lmp, pair_cutoff());
    if (const double found = hold_tolerance(); found > asked.tolerance && comm->me == 0)
        error->warning("coulombdplugin", 0,
                       fmt::format("kspace_style coulombd: the force error had grown to {:.2g} by "
                                   "step {}; the next step keeps the tolerance again",
                                   found, update->ntimestep));
    if (g_ewald != old_alpha || RealSpaceKernel::all(lmp, pair_cutoff()) != old_kernels)
        for (const RealSpaceKernel &kernel : old_kernels)
            kernel.initialise_again();
}

} // namespace coulombd
