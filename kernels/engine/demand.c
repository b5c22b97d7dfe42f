#include "kernels/engine/demand.h"

#include "kernels/engine/multipole_job.h"

#include <math.h>

/* A rank's longest step is this many times the one before's. */
static const double first_rank_seconds = 18e-6, rank_ratio = 4;

/* Someone waits for many trials in a row, so they get the rank of a step this much shorter. */
static const double trial_urgency = 4;

/* A trial also builds its list, and sums energies and potentials. */
static const double trial_slowness = 2;

/* A stray and an atom meet from both ends and in two places, in double precision. */
static const double stray_terms = 10;

/* The atoms' virials take this many meshes more. */
static const double virial_meshes = 6;

static double channel_nanoseconds(const job *work, int which, const cost_model *cost) {
    const job_channel *channel = &work->channel[which];
    const bool is_coulomb = which == CHANNEL_COULOMB;
    const int rank = is_coulomb ? work->multipoles.rank : 0;
    const double points = channel->atoms + (is_coulomb ? work->io.max_probes : 0);
    const double pair_weight =
        is_coulomb && work->multipoles.is_used ? cost->multipole_pair[rank] : 1;
    const double meshes = channel->is_ik ? 2.5 : 1 + virial_meshes * has_virial_meshes(work, which);
    double sum = 0;
    if (uses_pair_list(channel))
        sum += pair_weight * cost->pair * points * channel->neighbours;
    if (uses_direct_sum(channel))
        sum += pair_weight * cost->direct_term * points * channel->atoms;
    if (uses_waves(channel))
        sum += (1 + rank) * cost->ewald_term * points * channel->modes;
    if (uses_mesh(channel))
        sum += meshes * (cost->grid_point * (double)grid_points(channel) +
                         (1 + rank) * cost->stencil_point * points * pow(channel->order, 3));
    return sum;
}

static int rank_of(double seconds) {
    int rank = 0;
    while (rank < RANKS - 1 && seconds > first_rank_seconds * pow(rank_ratio, rank))
        rank++;
    return rank;
}

demand demand_of_step(const job *work, const cost_model *cost) {
    const double sums = work->constants.states * channel_nanoseconds(work, CHANNEL_COULOMB, cost) +
                        channel_nanoseconds(work, CHANNEL_VDW, cost) +
                        stray_terms * cost->direct_term * work->strays.count * work->atoms;
    const double slowness = (work->precision == COULOMB_PRECISION_DOUBLE ? cost->doubles : 1) *
                            (work->is_trial ? trial_slowness : 1);
    const double words = work->io.array_type == COULOMB_FLOAT64 ? 2 : 1;
    const double seconds =
        1e-9 * (cost->launch + cost->atom * words * work->atoms + slowness * sums);
    return (demand){seconds, rank_of(work->is_trial ? seconds / trial_urgency : seconds)};
}

demand demand_of_batch_part(double nanoseconds, const cost_model *cost) {
    return (demand){1e-9 * (cost->launch + nanoseconds), BATCH_RANK};
}
