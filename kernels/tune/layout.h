/* How a channel's atoms are cut into bins, and how much work that leaves the pair kernel. */
#ifndef KERNELS_TUNE_LAYOUT_H
#define KERNELS_TUNE_LAYOUT_H

#include "kernels/model/snapshot.h"

typedef struct layout {
    int bins[3];
    double width[3]; /* of the reduced cell */
} layout;

layout layout_choose(const snapshot *planned);

/* What pair lists hold beyond their cutoffs, of which this is the longest. */
double layout_buffer(const snapshot *planned, double cutoff);

/* Estimates of the atoms within a radius of the average atom, and of its cluster. */
double layout_neighbours(const snapshot *planned, double radius);
double layout_cluster_neighbours(const snapshot *planned, double radius);

/* The longest cutoff that stays well inside the limits on neighbours and images. The first is
 * taken that many times. */
double layout_longest_cutoff(const snapshot *planned, int crowding);

#endif
