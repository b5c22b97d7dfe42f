/* Goes through every pair and periodic image by brute force. */
#ifndef TESTS_IMAGES_H
#define TESTS_IMAGES_H

#include "tests/support/sample.h"

/* Atom j's image, as atom i sees it. An atom meets itself too, at distance 0. */
typedef struct image {
    int i, j;
    int listed; /* the pair's number in the list if this is its nearest image, or -1 */
    double d[3], r;
} image;

/* Visits each listed pair's nearest image, and all other images inside the cutoff, from both ends.
 * Expects a cell that is only mildly skewed. */
void visit_images(const sample *system, double cutoff, void (*visit)(const image *, void *),
                  void *context);

/* The reciprocal vectors, without 2 pi. */
void find_dual(const sample *system, double dual[3][3]);

static inline double inner(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

#endif
