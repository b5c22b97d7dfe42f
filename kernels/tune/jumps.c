#include "kernels/tune/jumps.h"

#include "kernels/model/pair_tables.h"
#include "kernels/tune/accuracy.h"

/* Floats can put a pair on the wrong side of a cutoff, from this share of it away. */
static const double misjudged_share = 5e-8;

/* A liquid's neighbours come about so near, in spacings of its sites. */
static const double nearest_approach = 0.9;

void packing_of(const snapshot planned[CHANNELS], packing out[CHANNELS]) {
    for (int c = 0; c < CHANNELS; c++) {
        const snapshot *own = &planned[c];
        out[c] = (packing){own->atoms, own->local_density,
                           snapshot_force_floor(own, own->local_density), own->rms_charge};
    }
}

static force_sizes coulomb_forces(const topology *fixed, const packing *own) {
    const coulomb_options *options = &fixed->options;
    const double strength = fixed->coulomb_constant * pow(own->rms_charge, 2);
    force_sizes sizes = {.usual =
                             strength * liquid_force_ratio[CHANNEL_COULOMB] * own->force_floor};
    if (options->method == COULOMB_METHOD_CUTOFF)
        sizes.jump = strength / pow(options->cutoff, 2);
    if (options->method == COULOMB_METHOD_REACTION_FIELD && options->rf_epsilon != 0)
        sizes.jump = strength / pow(options->cutoff, 2) * 3 / (2 * options->rf_epsilon + 1);
    return sizes;
}

static force_sizes vdw_forces(const topology *fixed, const packing *own) {
    const coulomb_options *options = &fixed->options;
    const vdw_sites *sites = &fixed->sites;
    const double cutoff = options->vdw_cutoff;
    if (options->vdw == COULOMB_VDW_TABULATED)
        return pair_tables_forces(&fixed->given, cutoff, nearest_approach * cbrt(1 / own->density),
                                  sites->count);
    const double mean_c6 =
        sites->energy_unit * pow(cutoff, 6) * sites->charges.squares / fmax(sites->count, 1);
    force_sizes sizes = {.usual = mean_c6 * liquid_force_ratio[CHANNEL_VDW] * own->force_floor};
    if (options->vdw == COULOMB_VDW_CUTOFF || options->vdw == COULOMB_VDW_POTENTIAL_SHIFT)
        sizes.jump =
            6 * mean_c6 / pow(cutoff, 7) * fabs(1 - 2 * pow(sites->largest_sigma / cutoff, 6));
    return sizes;
}

bool jumps_too_far(const topology *fixed, const packing packed[CHANNELS]) {
    const coulomb_options *options = &fixed->options;
    double error = 0, force = 0; /* norms over all atoms */
    for (int c = 0; c < CHANNELS; c++) {
        const packing *own = &packed[c];
        const bool is_vdw = c == CHANNEL_VDW;
        if (!own->atoms || !(options->terms & (is_vdw ? COULOMB_TERM_VDW : COULOMB_TERMS)))
            continue;
        const force_sizes sizes = (is_vdw ? vdw_forces : coulomb_forces)(fixed, own);
        force = hypot(force, sqrt(own->atoms) * sizes.usual);
        if (sizes.jump == 0)
            continue;
        const double expected = 2 * M_PI * own->atoms * own->density * misjudged_share *
                                pow(is_vdw ? options->vdw_cutoff : options->cutoff, 3);
        error = hypot(error, sizes.jump * sqrt(2 * (1 + 3 * expected)));
    }
    return error > options->tolerance * force;
}
