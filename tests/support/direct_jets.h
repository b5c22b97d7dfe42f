/* The potential of Gaussian multipoles at their sites, as jets, for a Coulomb constant of 1. */
#ifndef TESTS_DIRECT_JETS_H
#define TESTS_DIRECT_JETS_H

#include "tests/support/jets.h"
#include "tests/support/sample.h"

/* Large, so keep it static. */
typedef struct jet_sum {
    const sample *geometry; /* its charges are not read */
    const double *widths;
    double sources[MOST_ATOMS][SOURCE_TERMS];
    double reach; /* each sum stops where its Gaussian has fallen by exp(-reach^2) */
    int order;    /* of the jets that are wanted; the virials need SITE_ORDER */

    int ranks[MOST_ATOMS]; /* the order of each source, or -1 if it is 0 */
    double potentials[MOST_ATOMS][SITE_TERMS];
    double virials[MOST_ATOMS][9]; /* not yet symmetric */
} jet_sum;

/* With the geometry's boundary and listed pairs. Expects a cell that is only mildly skewed. */
void sum_jets(jet_sum *s);

/* Site i's source applied to a jet, after the derivative of that term. */
double apply_source(const jet_sum *s, int i, const double *jet, int term);

/* The square of w in the kernel erf(r/w)/r of two sites. */
static inline double pair_w2(const jet_sum *s, int i, int j) {
    return 2 * (s->widths[i] * s->widths[i] + s->widths[j] * s->widths[j]);
}

#endif
