/* Cells: 3x3 matrices whose rows are the cell vectors. */
#ifndef KERNELS_MODEL_CELL_H
#define KERNELS_MODEL_CELL_H

#include "protocol/model/fault.h"

#include <stdbool.h>

/* Whole numbers, of determinant 1, that turn a cell into another basis of its lattice. */
typedef struct basis_change {
    double entry[9];
} basis_change;

static inline bool cell_equals(const double a[9], const double b[9]) {
    for (int i = 0; i < 9; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

/* Whether that vector is not periodic under a COULOMB_BOUNDARY_*. */
static inline bool is_open_axis(int32_t boundary, int axis) {
    return boundary >> axis & 1;
}

static inline bool is_slab_boundary(int32_t boundary) {
    return boundary == COULOMB_BOUNDARY_SLAB_A || boundary == COULOMB_BOUNDARY_SLAB_B ||
           boundary == COULOMB_BOUNDARY_SLAB_C;
}

static inline bool is_wire_boundary(int32_t boundary) {
    return is_slab_boundary(boundary ^ COULOMB_BOUNDARY_OPEN);
}

/* The vector that a slab or a wire is named for: a slab's open one, a wire's periodic one. */
static inline int named_axis(int32_t boundary) {
    return (is_wire_boundary(boundary) ? boundary ^ COULOMB_BOUNDARY_OPEN : boundary) / 2;
}

/* Refuses a cell that is not finite, singular, or out of range. The rest take only what passes. */
coulomb_status cell_check(const double cell[9], fault *why);

double cell_volume(const double cell[9]);
void cell_inverse(const double cell[9], double inverse[9]);
void cell_reciprocal(const double cell[9], double reciprocal[9]); /* by rows, without 2 pi */
void cell_multiply(const double a[9], const double b[9], double product[9]);
void cell_lengths(const double cell[9], double length[3]);

/* The area of the face that an axis leaves, and the normal of that length. Takes any numbers. */
double cell_face(const double cell[9], int axis, double normal[3]);

/* The distances between opposite faces. */
void cell_widths(const double cell[9], double width[3]);

/* Finds the shortest basis, change times cell. One that is already shortest stays as it is. */
basis_change cell_reduce(const double cell[9], double reduced[9]);

/* Whether the deformation from one cell to the other scales every length within these factors. */
bool cell_is_within(const double from[9], const double to[9], double least, double most);

#endif
