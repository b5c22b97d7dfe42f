/* What compute group/group and ELECTRODE's fixes ask of the kspace style. */
#include "kspace_coulombd.h"

namespace coulombd {
namespace {

/* The electrodes' charges amplify any error in their potentials. */
constexpr double electrode_share = 0.1;

} // namespace

/* The callers sum their own pairs, with g_ewald. */
ReciprocalSum::Split KSpaceCoulombd::split_for_groups(double share) {
    connect();
    if (!partial_sums)
        partial_sums.emplace(lmp, *sources, *connection);
    constexpr double least_tolerance = 1e-10;
    return {g_ewald, sources->coulomb_cutoff(), std::fmax(share * asked.tolerance, least_tolerance),
            boundary()};
}

/* The compute doubles this energy. It takes off a self term and a background, with the g_ewald that
 * it saw at the start; and only a periodic cell has that background. */
void KSpaceCoulombd::compute_group_group(int first_bit, int second_bit, int only_shared) {
    const ReciprocalSum::Split split = split_for_groups(1);
    const auto in = [=](int bit) {
        return [=](int mask) {
            return only_shared ? mask & first_bit && mask & second_bit : (mask & bit) != 0;
        };
    };
    const PartialSums::Interaction sum = partial_sums->between(
        {first_bit, second_bit, only_shared}, split, in(first_bit), in(second_bit));
    const double volume = domain->xprd * domain->yprd * domain->zprd * slab_volfactor;
    const auto background = [&](double alpha) {
        return M_PI * sum.first_charge * sum.second_charge / (alpha * alpha * volume);
    };
    const double mended = background(alpha_at_init) -
                          (split.boundary == COULOMB_BOUNDARY_PERIODIC ? background(g_ewald) : 0);
    const double self =
        only_shared ? (g_ewald - alpha_at_init) * sum.second_squares * M_2_SQRTPI : 0;
    e2group = scale * force->qqrd2e * (sum.energy + mended + self) / 2;
    for (int axis = 0; axis < 3; axis++)
        f2group[axis] = scale * force->qqrd2e * sum.force[axis];
}

void KSpaceCoulombd::compute_vector(double *sums, int sensor_bit, int source_bit, bool invert) {
    if (!(notices_given & ELECTRODE_PAIRS))
        warn(lmp,
             "the tolerance does not cover the pairs that ELECTRODE's fixes sum themselves; it "
             "covers all of fix coulombd/equilibrate");
    notices_given |= ELECTRODE_PAIRS;
    const ReciprocalSum::Split split = split_for_groups(electrode_share);
    partial_sums->add_potentials(
        {sensor_bit, source_bit, 2 + invert}, split,
        [=](int mask) { return (mask & sensor_bit) != 0; },
        [=](int mask) { return ((mask & source_bit) != 0) != invert; }, sums);
}

void KSpaceCoulombd::compute_matrix(LAMMPS_NS::bigint *rows, double **matrix, bool) {
    const ReciprocalSum::Split split = split_for_groups(electrode_share);
    partial_sums->add_matrix(split, rows, matrix);
}

} // namespace coulombd
