/* Holds the whole error, the daemon's and the pair style's, to the tolerance. */
#include "kspace_coulombd.h"

#include <algorithm>
#include <lammps/modify.h>
#include <lammps/update.h>

namespace coulombd {
namespace {

/* Steps between checks of the whole error. It changes fastest as a run starts. */
constexpr int first_check_interval = 16, last_check_interval = 1024;

/* Shares of the tolerance. A whole error above the first prompts a new plan, which leaves the
 * daemon at least the second. The daemon's own choice of alpha keeps the truncation below the
 * third. */
constexpr double alarming_share = 0.9, least_daemon_share = 0.2, planned_truncation_share = 0.7;

/* For an excess that is measured, and that changes until it is measured again. */
constexpr double most_floors = 4, excess_margin = 1.5;

constexpr double least_tolerance = 1e-11; /* that the daemon takes */

} // namespace

void KSpaceCoulombd::restart_checks() {
    check_interval = first_check_interval;
    steps_since_check = 0;
}

/* The daemon's error is relative to its own Coulomb force, which has all that KeptPairs takes out
 * again. Returns by how much that may exceed the script's. */
double KSpaceCoulombd::measure_excess() {
    if (!kept_pairs->is_active())
        return 1;
    const std::vector<Vector> &added = kept_pairs->added_forces();
    std::vector<Vector> whole(added.begin(), added.begin() + atom->nlocal);
    std::vector<double> sums(3);
    system->for_each_charge([&](int i, int row) {
        add(whole[i], 1, static_cast<const Vector *>(system->arrays().forces)[row]);
        sums[0] += square(whole[i]);
        sums[1] += sources->charge(i) * sources->charge(i);
    });
    for (const Vector &each : added)
        sums[2] += square(each);
    sums = sum_over_ranks(lmp, std::move(sums));
    const auto atoms = static_cast<double>(system->atoms().atoms.size());
    const double floor = force_floor(force->qqrd2e * sums[1] / atoms,
                                     number_density(*domain, atoms, sources->coulomb_cutoff()));
    /* The whole force may be mostly a potential's, so it is credited with less than a liquid's. */
    const double coulomb = std::clamp(std::sqrt(sums[0] / atoms), floor, most_floors * floor);
    return floor > 0 ? 1 + std::sqrt(sums[2] / atoms) / coulomb : 1;
}

/* Of the latest step, after any refinement of the pair style's table. */
WholeError KSpaceCoulombd::measure_error() {
    WholeError error;
    error.daemon = broadcast(lmp, system->plan().measured_error);
    if (with_pairs)
        error.daemon *= excess = measure_excess();
    if (with_pairs || !compute_flag || !force->pair->compute_flag || !sources->has_charges)
        return error;
    std::vector<Vector> mesh_forces(atom->nlocal);
    system->for_each_charge([&](int i, int row) {
        mesh_forces[i] = static_cast<const Vector *>(system->arrays().forces)[row];
    });
    error.pairs =
        refine_tables(PairSample(lmp, *sources, g_ewald, mesh_forces),
                      RealSpaceKernel::all(lmp, sources->coulomb_cutoff()), asked.tolerance);
    return error;
}

/* Makes a system that should lower this error, and returns false if there is none. */
bool KSpaceCoulombd::plan_again(const WholeError &error, bool may_change_alpha) {
    const double tolerance = asked.tolerance;
    const auto remake = [&](bool alpha_is_free) {
        make_system(alpha_is_free, Census(lmp, *sources, exclusions));
        return true;
    };
    /* With all three given, the daemon has nothing to choose and promises nothing. */
    if (gewaldflag && gridflag && order > 0) {
        if (error.whole() <= tolerance)
            return false;
        drop_given_mesh();
        return remake(false);
    }
    if (with_pairs) {
        const double wanted = std::fmax(tolerance / excess / excess_margin, least_tolerance);
        if (excess == 1 || wanted >= daemon_tolerance)
            return false;
        daemon_tolerance = wanted;
        return remake(false);
    }
    if (may_change_alpha && (error.pairs.truncation > planned_truncation_share * tolerance ||
                             error.daemon > alarming_share * daemon_tolerance))
        return remake(true);
    /* With a given alpha the daemon may have held only its mesh to the tolerance. */
    const double spent =
        std::hypot(error.pairs.erfc,
                   error.daemon > alarming_share * daemon_tolerance ? error.pairs.truncation : 0);
    const double room = std::sqrt(std::fmax(tolerance * tolerance - spent * spent, 0));
    if (room < least_daemon_share * tolerance || room > alarming_share * daemon_tolerance)
        return false;
    daemon_tolerance = room;
    return remake(may_change_alpha);
}

/* Call after a step. May change g_ewald and the pair style's table. Returns the error that it found
 * with the old g_ewald and mesh. */
double KSpaceCoulombd::hold_tolerance(bool may_change_alpha) {
    if (!system)
        return 0;
    WholeError error = measure_error();
    const double found = error.whole();
    for (int round = 0; round < 3 && error.whole() > alarming_share * asked.tolerance &&
                        plan_again(error, may_change_alpha && !gewaldflag);
         round++) {
        submit();
        finish_step();
        error = measure_error();
    }
    const bool is_too_large = error.whole() > asked.tolerance;
    if (plan_is_new || is_too_large)
        system->log_plan(std::isnan(error.daemon) ? error.daemon : error.whole());
    plan_is_new = false;
    if (is_too_large)
        refuse(lmp, error.complaint(lmp, asked.tolerance, sources->coulomb_cutoff()));
    return found;
}

/* In the long-range mode this step's pairs are summed already, so a change holds from the next. */
void KSpaceCoulombd::hold_tolerance_in_run() {
    if (++steps_since_check < check_interval && !plan_is_new)
        return;
    if (steps_since_check >= check_interval)
        check_interval = std::min(2 * check_interval, last_check_interval);
    steps_since_check = 0;
    const double old_alpha = g_ewald, cutoff = sources->coulomb_cutoff();
    const auto old_kernels = RealSpaceKernel::all(lmp, cutoff);
    /* ELECTRODE's matrix holds the split of the run's start. */
    const double found = hold_tolerance(modify->get_fix_by_style("^electrode/").empty());
    if (found > asked.tolerance && !with_pairs)
        warn(lmp, fmt::format("the force error had grown to {:.2g} by step {}; the next step keeps "
                              "the tolerance again",
                              found, update->ntimestep));
    if (g_ewald != old_alpha || RealSpaceKernel::all(lmp, cutoff) != old_kernels)
        for (const RealSpaceKernel &kernel : old_kernels)
            kernel.initialise_again();
}

} // namespace coulombd
