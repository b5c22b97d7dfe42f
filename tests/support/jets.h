/* A jet is the list of a function's Cartesian derivatives at a point, by rising order. A site's
 * source is a list of the same kind: the coefficients of the derivatives in its operator. */
#ifndef TESTS_JETS_H
#define TESTS_JETS_H

/* A source has order 2. Its width's derivative takes two more, and a second source two more. */
enum { SOURCE_TERMS = 10, SITE_ORDER = 4, SITE_TERMS = 35, PAIR_ORDER = 6, PAIR_TERMS = 84 };

typedef struct jet_tables {
    int powers[PAIR_TERMS][3], order[PAIR_TERMS];
    int last_axis[PAIR_TERMS];  /* the last one with a power */
    int lowered[PAIR_TERMS][3]; /* the term with one derivative fewer along an axis, or 0 */
    int joined[SITE_TERMS][SOURCE_TERMS]; /* the term of one derivative after another */
} jet_tables;

const jet_tables *jets(void);

/* The length of a jet up to that order. Term 0 is the value, and term 1 + a the slope along a. */
static inline int jet_terms(int order) {
    return (order + 1) * (order + 2) * (order + 3) / 6;
}

/* Adds weight (d/r dr)^n erf(r/w)/r to radial[n], up to the order. A w2 of 0 gives 1/r. */
void add_radial(double r2, double w2, double weight, int order, double *radial);

/* The jet at d of the function with those radial derivatives (McMurchie and Davidson 1978). */
void radial_jet(const double d[3], const double *radial, int order, double *jet);

#endif
