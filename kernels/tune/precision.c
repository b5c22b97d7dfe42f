#include "kernels/tune/precision.h"

#include "kernels/engine/backend.h"

/* Rounding in mixed precision costs about 1e-6. */
static const double least_mixed_tolerance = 1e-5;

/* A float rounds a pair's distance relative to its cluster's length, and Lennard-Jones is steep.
 * This much tolerance covers that for each sigma: of the spacing of sites, or of a cell with a
 * vacuum, which a cluster may span. Coulomb's pairs are like those of a sigma of so many spacings.
 */
static const double rounding_by_spacing = 3e-6, rounding_by_vacuum = 2e-7, coulomb_sigma = 6;

int32_t first_precision(const coulomb_options *options) {
    if (options->precision != COULOMB_PRECISION_AUTO)
        return options->precision;
    return options->tolerance >= least_mixed_tolerance ? COULOMB_PRECISION_MIXED
                                                       : COULOMB_PRECISION_DOUBLE;
}

bool is_solver_past_floats(const topology *fixed) {
    return has_solver(fixed) && fixed->options.precision == COULOMB_PRECISION_AUTO &&
           (fixed->needs_doubles ||
            fixed->options.tolerance * solver_share(fixed) < least_mixed_tolerance);
}

static double least_sigma_among(const topology *fixed, const snapshot *own) {
    double length[3];
    cell_lengths(own->reduced_cell, length);
    const double spacing = cbrt(1 / own->local_density);
    const double vacuum = own->local_density > own->mean_density ? length[2] : 0;
    return fmax(rounding_by_spacing * spacing, rounding_by_vacuum * vacuum) /
           fixed->options.tolerance;
}

static bool is_too_sparse(const topology *fixed, const snapshot *planned) {
    if (planned[CHANNEL_VDW].atoms && fixed->sites.largest_sigma > 0)
        return fixed->sites.largest_sigma < least_sigma_among(fixed, &planned[CHANNEL_VDW]);
    if (fixed->is_ewald || !(fixed->options.terms & COULOMB_TERMS))
        return false;
    const double spacing = cbrt(1 / planned->local_density);
    return fmin(coulomb_sigma * spacing, fixed->options.cutoff) < least_sigma_among(fixed, planned);
}

bool is_past_floats(const topology *fixed, const snapshot *planned) {
    packing packed[CHANNELS];
    packing_of(planned, packed);
    return fixed->options.precision == COULOMB_PRECISION_AUTO &&
           (is_too_sparse(fixed, planned) || jumps_too_far(fixed, packed));
}

void float_limits_of(const topology *fixed, const snapshot *planned, float_limits *out) {
    packing_of(planned, out->packed);
    out->least_sigma =
        planned[CHANNEL_VDW].atoms ? least_sigma_among(fixed, &planned[CHANNEL_VDW]) : 0;
}

bool are_sites_past_floats(const topology *fixed, const float_limits *limits) {
    const double sigma = fixed->sites.largest_sigma;
    return fixed->options.precision == COULOMB_PRECISION_AUTO &&
           ((sigma > 0 && sigma < limits->least_sigma) || jumps_too_far(fixed, limits->packed));
}
