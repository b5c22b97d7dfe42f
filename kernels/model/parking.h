/* A padded cell that held a molecule which has evaporated would grow with its distance. So such
 * strays are parked beside the rest, in groups that each follow one of their atoms, and the step
 * adds what that changes between groups (math/strays.h). */
#ifndef KERNELS_MODEL_PARKING_H
#define KERNELS_MODEL_PARKING_H

#include "kernels/model/topology.h"

enum { MOST_STRAYS = 256, MOST_GROUPS = 64 };

/* Group 0 is the rest, which stays where it is. Lengths are the caller's. */
typedef struct parking {
    int strays, groups; /* both 0 if nothing is parked */
    double gap;         /* that atoms of two groups must keep */
    int32_t atom[MOST_STRAYS];
    uint8_t group[MOST_STRAYS];
    int32_t leader[MOST_GROUPS];
    double place[MOST_GROUPS][3]; /* of each leader, along the directions */
} parking;

/* The directions are the caller's cell, with unit vectors where it is not periodic. The gap is at
 * least the reach. */
coulomb_status parking_choose(const topology *fixed, const double directions[9], double reach,
                              const double *positions, parking *out, fault *why);

/* Moves the strays to where they are parked. */
void parking_apply(const parking *chosen, int32_t boundary, const double directions[9],
                   double *positions);

/* Fills in the job's strays, for a padded cell with these lengths. The job's owner frees
 * the arrays, whatever the outcome. */
coulomb_status parking_describe(const parking *chosen, const double length[3], int atoms,
                                job_strays *out, fault *why);

#endif
