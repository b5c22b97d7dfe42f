/* The planner's own, checked copy of one configuration, and what its choices depend on. */
#ifndef KERNELS_PLAN_SNAPSHOT_H
#define KERNELS_PLAN_SNAPSHOT_H

#include "kernels/plan/cell.h"
#include "kernels/step.h"

typedef struct snapshot {
    int atoms;
    double cell[9], reduced_cell[9];
    basis_change reduction;
    double *positions, *charges;

    double largest_charge, rms_charge;
    double mean_density;
    double local_density; /* as the average atom sees it; in a droplet, far above the mean */
} snapshot;

/* Call snapshot_free whatever the outcome. */
coulomb_status snapshot_take(int atoms, const double cell[9], const job_io *io, snapshot *out,
                             fault *why);
void snapshot_free(snapshot *taken);

/* Writes positions with any symmetry, and any alignment with a mesh, broken. Always the same. */
void snapshot_jitter(const snapshot *taken, double *positions);

#endif
