/* Finds the cheapest parameters that the error model accepts. It times nothing, so the same input
 * always gives the same choice. */
#ifndef KERNELS_TUNE_PARAMETER_SEARCH_H
#define KERNELS_TUNE_PARAMETER_SEARCH_H

#include "kernels/model/snapshot.h"
#include "kernels/tune/parameters.h"

typedef struct candidate {
    parameters values;
    double error; /* by the model, for unit charges */
    double cost;
} candidate;

/* Keeps what the options fix, and takes their precision as it is. What they fix may leave the
 * error above the target; false means that the limits leave no candidate at all. */
bool search_parameters(const snapshot *planned, const coulomb_options *fixed, double target,
                       candidate *best);

/* What to search with for a channel's reference sum. Unless alpha is 0, it has that split and pairs
 * that are not truncated. */
coulomb_options search_reference_options(const topology *fixed, int channel, int32_t precision,
                                         double alpha);

/* Like search_parameters, but without fitted windows, so that no table is ever measured against
 * another. */
bool search_reference(const snapshot *planned, const coulomb_options *fixed, double target,
                      candidate *best);

/* After a search has failed: fails if the sites' widths are the cause. The cutoff is the caller's,
 * or 0. */
coulomb_status search_check_widths(const snapshot *planned, double cutoff, double target,
                                   fault *why);

/* False if the method that the options name is past its limits whatever the forces. Quick. */
bool search_is_within_limits(const snapshot *planned, const coulomb_options *fixed);

/* How far the cell may be stretched until the model's relative error has grown by that factor. */
double search_most_stretch(const snapshot *planned, const parameters *values, double growth);

#endif
