/* Rough distances in an open system, which has no cell to give it a scale. */
#ifndef KERNELS_MODEL_DISTANCES_H
#define KERNELS_MODEL_DISTANCES_H

#include "kernels/engine/job.h"

/* From one point to the nearest that lies elsewhere, or 0. Listed partners do not count, if given.
 */
double distance_to_nearest(const double *points, int count, int from, const listed_pairs *listed);

/* The median of that over a few of the atoms. */
double distance_of_neighbours(const double *positions, int atoms, const listed_pairs *listed);

#endif
