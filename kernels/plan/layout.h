/* How a configuration is cut into bins, and how much work that leaves the pair kernel. */
#ifndef KERNELS_PLAN_LAYOUT_H
#define KERNELS_PLAN_LAYOUT_H

#include "kernels/plan/snapshot.h"

typedef struct layout {
    int bins[3];
    double width[3]; /* of the reduced cell */
} layout;

layout layout_choose(const snapshot *planned);

/* Estimates for the average atom: those in the bins around it, and those inside the cutoff. */
double layout_candidates(const layout *cut, const snapshot *planned, double cutoff);
double layout_neighbours(const snapshot *planned, double cutoff);

/* The longest cutoff that stays well inside the limits on neighbours and images. */
double layout_longest_cutoff(const layout *cut, const snapshot *planned);

#endif
