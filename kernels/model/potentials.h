/* Works out the pair kernel's numbers for each flavour. */
#ifndef KERNELS_MODEL_POTENTIALS_H
#define KERNELS_MODEL_POTENTIALS_H

#include "coulomb_types.h"
#include "kernels/math/pair_potential.h"
#include "kernels/tables/split.h"

/* The shortest polynomial that a kernel exists for and that gives the split's force over r to
 * within error, up to the cutoff; or else the longest of use in that precision. */
int potential_terms_needed(const split *parts, double cutoff, double error, int32_t precision);

/* In the split's units. With no terms, it takes the table. */
pair_potential potential_of_ewald(const split *parts, double cutoff, int terms);

/* The plain cutoff or the reaction field, in units of the cutoff. *self gets S(0) for the self
 * term. */
pair_potential potential_of_cutoff(const coulomb_options *options, double *self);

/* In units of vdw_cutoff. Only the dispersion mesh has a beta, or a reach other than 1. */
pair_potential potential_of_vdw(const coulomb_options *options, double beta, double reach);

#endif
