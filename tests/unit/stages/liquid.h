/* A seeded liquid in a triclinic cell, and the plain geometry that the references need. Lengths are
 * like angstroms in water, and the Coulomb constant is 1. */
#ifndef TESTS_STAGES_LIQUID_H
#define TESTS_STAGES_LIQUID_H

#include <stdbool.h>

typedef struct liquid {
    int atoms;
    double cell[9];
    double compact[9], compact_inverse[9]; /* a basis of short vectors for the same lattice */
    double (*position)[3], (*wrapped)[3];  /* the latter is fractional, in the compact basis */
    double *charge, *sigma, *epsilon;
    int *molecule;
    unsigned short random[3];
} liquid;

/* It has per_edge^3 atoms, in arrays from new_array. A sheared cell is not the compact one. */
liquid liquid_make(int per_edge, bool is_sheared);

double liquid_random(liquid *self, double low, double high);

/* Whether two atoms are a listed pair, and the scale of both their potentials if so. */
bool liquid_lists(const liquid *self, int a, int b);
double liquid_scale(int a, int b);

/* An image of another atom. */
typedef struct image {
    int atom;
    int cells[3];        /* compact vectors that are added to its wrapped position */
    double apart[3], r2; /* from the central atom */
} image;

enum { MOST_IMAGES = 4096 };

/* Finds all within the radius but the atom itself, by trying each. Returns how many. */
int liquid_images(const liquid *self, int atom, double radius, image found[MOST_IMAGES]);
image liquid_nearest_image(const liquid *self, int atom, int other);

/* Matrices are stored by rows, and vectors are rows. Inverting returns the determinant. */
double invert(const double matrix[9], double inverse[9]);
void multiply(const double vector[3], const double matrix[9], double product[3]);

/* From 0 to 1. */
void wrap_into(const double inverse_cell[9], const double position[3], double fractional[3]);

#endif
