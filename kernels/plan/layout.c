#include "kernels/plan/layout.h"

#include "kernels/backend.h"
#include "protocol/bounds.h"

#include <math.h>

/* Thin slices let a pair search take little more of a column than it needs. */
static const double slices_per_cube = 8;

layout layout_choose(const snapshot *planned) {
    layout cut;
    cell_widths(planned->reduced_cell, cut.width);
    const double most_bins = 2.0 * planned->atoms + 4096;
    double side = cbrt(active_backend()->cost.atoms_per_cube / planned->local_density);
    for (;;) {
        const double wanted[3] = {fmax(rint(cut.width[0] / side), 1),
                                  fmax(rint(cut.width[1] / side), 1),
                                  fmax(rint(cut.width[2] / side * slices_per_cube), 1)};
        if (wanted[0] * wanted[1] * wanted[2] <= most_bins) {
            for (int axis = 0; axis < 3; axis++)
                cut.bins[axis] = (int)wanted[axis];
            return cut;
        }
        side *= 1.1;
    }
}

/* A droplet is dense, but has only so many atoms. */
static double atoms_in(const snapshot *planned, double volume) {
    return fmin(planned->local_density * volume, planned->atoms + planned->mean_density * volume);
}

double layout_candidates(const layout *cut, const snapshot *planned, double cutoff) {
    double cells = 1, runs = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double span = 2 * cutoff / cut->width[axis] + 1.0 / cut->bins[axis];
        cells *= span;
        runs *= axis < 2 ? span * cut->bins[axis] : span + 1;
    }
    return atoms_in(planned, cells * planned->atoms / planned->mean_density) + runs;
}

double layout_neighbours(const snapshot *planned, double cutoff) {
    return atoms_in(planned, 4 * M_PI / 3 * cutoff * cutoff * cutoff);
}

double layout_longest_cutoff(const layout *cut, const snapshot *planned) {
    const double narrowest = fmin(cut->width[0], fmin(cut->width[1], cut->width[2]));
    double cutoff = 0.9 * MAX_CELLS_IN_CUTOFF * narrowest;
    /* A cluster of few atoms in a wide cell may be taken whole. */
    const double most =
        fmax(0.4 * MAX_CANDIDATES, fmin(1.2 * planned->atoms, 0.9 * MAX_CANDIDATES));
    for (int i = 0; i < 400 && layout_candidates(cut, planned, cutoff) > most; i++)
        cutoff *= 0.95;
    return cutoff;
}
