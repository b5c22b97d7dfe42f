/* Slabs, wires and open systems are computed in a periodic cell that is padded along the other
 * directions, with 1/r truncated so that it spans the system but meets no image (Rozzi et al. 2006;
 * Ismail-Beigi 2006). */
#ifndef KERNELS_MODEL_ENCLOSURE_H
#define KERNELS_MODEL_ENCLOSURE_H

#include "kernels/model/parking.h"

#include <stddef.h>

typedef struct enclosure {
    int32_t boundary;
    double length[3]; /* of the vectors that are not periodic */
    double radius;    /* of the truncation */
    double reach;     /* the longest cutoff that the padding allows */
    confines room;
    parking parked;
    bool has_no_scale; /* a lone point was given one of 1, which its probes may not suit */
} enclosure;

/* Of a set of points, along each direction that is not periodic. */
typedef struct extent {
    double centre[3], width[3];
    double radius; /* round the centre; across a wire; 0 in a slab */
} extent;

/* The caller's cell, with unit vectors in place of those that are not periodic, at right angles
 * to all others; zero for a slab with no area. */
void enclosure_directions(int32_t boundary, const double given[9], double cell[9]);

/* Makes the cell to compute in from the caller's, and checks it. */
coulomb_status enclosure_cell(const enclosure *around, const double given[9], double cell[9],
                              fault *why);

/* Takes finite points. */
extent extent_of(int32_t boundary, const double given[9], const double *points, size_t count);

/* Refuses points that lie so far apart that their positions would be rounded too coarsely. */
coulomb_status enclosure_check_span(const topology *fixed, const double given[9],
                                    const extent *points, const double *positions, fault *why);

/* A cell that only just holds the atoms, in which to measure their density. If they are all one
 * point, it has the lone spacing. */
enclosure enclosure_tight(int32_t boundary, const double given[9], const extent *atoms, int count,
                          double lone_spacing);

/* The longest cutoff that the options or the period call for, whatever the atoms; may be 0. */
double enclosure_least_reach(const topology *fixed, const double given[9]);

/* Leaves the points room to move, by a share of their extent and of the spacing between atoms. */
enclosure enclosure_padded(int32_t boundary, const extent *points, double spacing,
                           double least_reach);

#endif
