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

} // namespace

void KSpaceCoulombd::restart_checks() {
    check_interval = first_check_interval;
    steps_since_check = 0;
}

/* Of the latest step, after any refinement of the pair style's table. */
WholeError KSpaceCoulombd::measure_error() {
    WholeError error;
    error.daemon = broadcast(lmp, system->plan().measured_error);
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
    if (with_pairs)
        return false;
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
        wants = 0;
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

/* This step's pairs are summed already, so a change holds from the next. */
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
    if (found > asked.tolerance)
        warn(lmp, fmt::format("the force error had grown to {:.2g} by step {}; the next step keeps "
                              "the tolerance again",
                              found, update->ntimestep));
    if (g_ewald != old_alpha || RealSpaceKernel::all(lmp, cutoff) != old_kernels)
        for (const RealSpaceKernel &kernel : old_kernels)
            kernel.initialise_again();
}

} // namespace coulombd
