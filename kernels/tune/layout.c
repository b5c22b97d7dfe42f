#include "kernels/tune/layout.h"

#include "kernels/engine/backend.h"

/* Thin slices let a pair search take little more of a column than it needs. */
static const double slices_per_cube = 4;

/* How much farther a cluster reaches than one atom, in mean distances between atoms. */
static const double cluster_radius = 0.9;

static double narrowest_width(const snapshot *planned) {
    double width[3];
    cell_widths(planned->reduced_cell, width);
    return fmin(width[0], fmin(width[1], width[2]));
}

layout layout_choose(const snapshot *planned) {
    layout cut;
    cell_widths(planned->reduced_cell, cut.width);
    /* Bins may be many, for a droplet in a wide cell. A column costs more: it has a cluster. */
    const double most_bins = fmin(32.0 * planned->atoms + 4096, 1 << 25),
                 most_columns = 0.5 * planned->atoms + 1024;
    double side = cbrt(CLUSTER / planned->local_density); /* clusters are best as cubes */
    for (;;) {
        const double wanted[3] = {fmax(rint(cut.width[0] / side), 1),
                                  fmax(rint(cut.width[1] / side), 1),
                                  fmax(rint(cut.width[2] / side * slices_per_cube), 1)};
        if (wanted[0] * wanted[1] <= most_columns &&
            wanted[0] * wanted[1] * wanted[2] <= most_bins) {
            for (int axis = 0; axis < 3; axis++)
                cut.bins[axis] = (int)wanted[axis];
            return cut;
        }
        side *= 1.1;
    }
}

/* A move is known only modulo the cell, so it must stay well below half of that. */
double layout_buffer(const snapshot *planned, double cutoff) {
    return fmin(planned->cost->buffer / cbrt(planned->local_density),
                0.4 * fmin(cutoff, narrowest_width(planned)));
}

/* A droplet is dense, but has only so many atoms. So has a film, in each image along it. */
static double atoms_in(const snapshot *planned, double volume) {
    double width[3], images = 1;
    cell_widths(planned->reduced_cell, width);
    for (int axis = 0; axis < 3; axis++)
        images *= fmax(1.1 * cbrt(volume) / width[axis], 1);
    return fmin(planned->local_density * volume,
                fmax(planned->atoms * images, planned->atoms + planned->mean_density * volume));
}

double layout_neighbours(const snapshot *planned, double radius) {
    return atoms_in(planned, 4 * M_PI / 3 * radius * radius * radius);
}

double layout_cluster_neighbours(const snapshot *planned, double radius) {
    return layout_neighbours(planned, radius + cluster_radius / cbrt(planned->local_density));
}

/* The atoms in the bins round a cluster, and the runs that they come in. */
static double candidates(const layout *cut, const snapshot *planned, double cutoff) {
    const double radius = cutoff + layout_buffer(planned, cutoff);
    double cells = 1, runs = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double own = fmin((axis < 2 ? 1 : slices_per_cube) / cut->bins[axis], 1);
        const double span = 2 * radius / cut->width[axis] + own + 1.0 / cut->bins[axis];
        cells *= span;
        runs *= axis < 2 ? span * cut->bins[axis] : span + 1;
    }
    return atoms_in(planned, cells * planned->atoms / planned->mean_density) + runs;
}

double layout_longest_cutoff(const snapshot *planned, int crowding) {
    const layout cut = layout_choose(planned);
    double cutoff = 0.9 * MAX_CELLS_IN_CUTOFF * narrowest_width(planned);
    /* A droplet of few atoms in a wide cell may be taken whole. */
    const double most =
        fmax(0.4 * crowding * MAX_CANDIDATES, fmin(1.2 * planned->atoms, 0.9 * MAX_CANDIDATES));
    for (int i = 0; i < 400 && candidates(&cut, planned, cutoff) > most; i++)
        cutoff *= 0.95;
    return cutoff;
}
