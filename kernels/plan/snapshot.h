/* The planner's own, checked copy of one configuration, and what its choices depend on. */
#ifndef KERNELS_PLAN_SNAPSHOT_H
#define KERNELS_PLAN_SNAPSHOT_H

#include "kernels/plan/cell.h"
#include "kernels/plan/subject.h"

/* There is one for each channel, of that channel's atoms. */
typedef struct snapshot {
    int atoms;
    int power; /* of 1/r: 1, or 6 for dispersion, whose charges are the roots of C6 */
    double cell[9], reduced_cell[9];
    basis_change reduction;
    double *positions;
    double *charges; /* Coulomb's only */

    double largest_charge, rms_charge;
    double mean_density;
    double local_density; /* as the average atom sees it; in a droplet, far above the mean */
} snapshot;

/* Call snapshot_free whatever the outcome. */
coulomb_status snapshot_take(const subject *fixed, const double cell[9], const job_io *io,
                             snapshot out[CHANNELS], fault *why);
void snapshot_free(snapshot taken[CHANNELS]);

/* The least RMS force that unit charges at this density are credited with. */
double snapshot_force_floor(const snapshot *taken, double density);

/* Writes positions with any symmetry, and any alignment with a mesh, broken. Always the same. */
void snapshot_jitter(const snapshot *taken, double *positions);

#endif
