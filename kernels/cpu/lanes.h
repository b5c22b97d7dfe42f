/* A cluster as the lanes of a vector, which the pair kernels share. */
#ifndef KERNELS_CPU_LANES_H
#define KERNELS_CPU_LANES_H

#include "kernels/cpu/instance.h"

#include <string.h>

/* A cluster while its neighbours are added up. A short one repeats its last atom. */
typedef struct lanes {
    alignas(64) double position[3][CLUSTER];
    double charge[CLUSTER], site[SITE_PARTS][CLUSTER];
    double field[4][CLUSTER], virial[6][CLUSTER];
    double closest[CLUSTER];
} lanes;

static const int64_t lane_bit[CLUSTER] = {1, 2, 4, 8, 16, 32, 64, 128};

HOST_DEVICE void shift_of(const cpu_channel *self, const neighbour *entry, double shift[3]) {
    const double image[3] = {entry->image[0], entry->image[1], entry->image[2]};
    transform(image, self->geometry->cell, shift);
}

/* Its position and charge. The shift is that of the entry before, and changes seldom. */
HOST_DEVICE void read_neighbour(const cpu_channel *self, const cluster_list *list,
                                const neighbour *entry, double shift[3], double other[4]) {
    if (entry == list->entry || memcmp(entry->image, entry[-1].image, sizeof entry->image) != 0)
        shift_of(self, entry, shift);
    UNROLLED
    for (int c = 0; c < 3; c++)
        other[c] = self->sorted_position[c][entry->slot] + shift[c];
    other[3] = self->sorted_charge[entry->slot];
}

HOST_DEVICE void add_to_lane(bool wants_all, const double d[3], double energy, double force_over_r,
                             lanes *at, int i) {
    UNROLLED
    for (int c = 0; c < 3; c++)
        at->field[c][i] += force_over_r * d[c];
    if (!wants_all)
        return;
    at->field[3][i] += energy;
    double sums[SUMS] = {0};
    add_to_virial(force_over_r, d, sums);
    UNROLLED
    for (int v = 0; v < 6; v++)
        at->virial[v][i] += sums[SUM_VIRIAL + v];
}

/* Adds a list's pairs from the pair tables. One that is too close counts as one at no distance. */
void cpu_add_table_list(const cpu_channel *self, const cluster_list *list, lanes *at);

#endif
