/* Finds the cheapest parameters that the error model accepts. It times nothing, so the same input
 * always gives the same choice. */
#ifndef KERNELS_PLAN_SEARCH_H
#define KERNELS_PLAN_SEARCH_H

#include "kernels/plan/parameters.h"
#include "kernels/plan/snapshot.h"

typedef struct candidate {
    parameters values;
    double error; /* by the model, for unit charges */
    double cost;
} candidate;

/* Keeps what the options fix, and takes their precision as it is. What they fix may leave the
 * error above the target; false means that the limits leave no candidate at all. */
bool search(const snapshot *planned, const coulomb_options *fixed, double target, candidate *best);

/* The same without fitted windows, so that no table is ever measured against another. */
bool search_reference(const snapshot *planned, const coulomb_options *fixed, double target,
                      candidate *best);

/* By how much the model's relative error grows if the cell is stretched by that factor. */
double search_error_growth(const snapshot *planned, const parameters *values, double stretch);

#endif
