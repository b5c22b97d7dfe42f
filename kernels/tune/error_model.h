/* RMS force errors that unit charges at random places would see, in the manner of Kolafa and Perram
 * 1992 for Ewald's sum and of Deserno and Holm 1998 for a mesh. They only guide the search:
 * measurement on the caller's configuration decides. */
#ifndef KERNELS_TUNE_ERROR_MODEL_H
#define KERNELS_TUNE_ERROR_MODEL_H

#include "kernels/tune/parameters.h"

/* Call once, before the others. */
void error_model_prepare(void);

/* The prolate split has none: all of its error counts as reciprocal. */
double model_real_error(const parameters *values, double density);

/* Its inverse: the alpha times cutoff that leaves this error. Coulomb's guess needs only a cutoff.
 */
double model_real_reach(const parameters *guess, double density, double error);

/* The cutoff at which the widest Gaussians differ from points by this error. 0 without widths. */
double model_width_cutoff(const source_profile *sources, double density, double error);

/* length holds the cell vectors along which the grid lies. */
double model_reciprocal_error(const parameters *values, const double length[3], double density);

/* Mesh points in the split's unit of length, along the coarsest axis. */
double model_fineness(const parameters *values, const double length[3]);

#endif
