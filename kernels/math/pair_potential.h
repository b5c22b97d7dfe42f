/* The numbers that make the one pair kernel into each of its flavours. Valid in C and CUDA. */
#ifndef KERNELS_MATH_PAIR_POTENTIAL_H
#define KERNELS_MATH_PAIR_POTENTIAL_H

#include <stdbool.h>

enum {
    /* Coulomb: 1/r - S. The plain cutoff and the reaction field are polynomials of two terms. */
    FORM_POLYNOMIAL,
    FORM_TABLE,
    /* Lennard-Jones, whose cutoff is the unit of length. The plain cutoff is a shift of zero. */
    FORM_SHIFT,
    FORM_FORCE_SWITCH,
    FORM_POTENTIAL_SWITCH,
    FORM_CHARMM_SWITCH,
    FORM_DISPERSION_MESH,
    /* The caller's tables in its place, which have kernels of their own. */
    FORM_PAIR_TABLES,
};

/* Kernels are compiled for these lengths of polynomial. A float has no use for the last. */
#define POLYNOMIAL_LENGTHS 2, 6, 7, 8, 10, 12, 16, 24, 40
enum { MOST_FLOAT_TERMS = 24, MOST_TERMS = 40 };

/* Up to this length they are in r^2 itself. That saves an instruction, and rounds by less than so
 * few terms err. */
enum { MOST_PLAIN_TERMS = 7 };

/* A pair potential's parameters are an array, so that they can be of either precision. */
enum {
    POTENTIAL_CUTOFF2,
    POTENTIAL_LISTED_SMOOTH2, /* how far, squared, a listed pair finds S in the table or polynomial
                               */

    POTENTIAL_ARITHMETIC, /* 1 for Lorentz-Berthelot and 0 for geometric */
    POTENTIAL_SWITCH,     /* where it starts */
    POTENTIAL_SWITCH_SCALE,
    POTENTIAL_BETA2,
    POTENTIAL_SHIFT, /* each of these three for r^-12, and then for r^-6 */
    POTENTIAL_CUBIC = POTENTIAL_SHIFT + 2,
    POTENTIAL_QUARTIC = POTENTIAL_CUBIC + 2,

    POTENTIAL_TO_VARIABLE =
        POTENTIAL_QUARTIC + 2, /* longer polynomials are in r^2 times this, less 1 */
    POTENTIAL_SLOPE,           /* dS/dr over r */
    POTENTIAL_VALUE = POTENTIAL_SLOPE + MOST_TERMS, /* S, with one term more */
    POTENTIAL_SIZE = POTENTIAL_VALUE + MOST_TERMS + 1,
};

typedef struct pair_potential {
    int form, terms;
    double value[POTENTIAL_SIZE];
} pair_potential;

/* What an atom brings to a Lennard-Jones pair. With a type table or pair tables, its size is its
 * type. */
enum { SITE_SIZE, SITE_DEPTH, SITE_PARTS };

/* What a pair has: sigma^2, 4 epsilon, and the product of its atoms' charges in the channel. */
enum { MIX_SIGMA2, MIX_DEPTH, MIX_CHARGES, MIX_PARTS };

/* A pair of types has a span. Its table is read at the depth (end - x) * scale, in intervals from
 * the cutoff inwards, where x is r or, if the spacing is geometric, log2(r^2). Without a table the
 * scale is 0 and the cutoff 1. */
enum { SPAN_CUTOFF2, SPAN_END, SPAN_SCALE, SPAN_FIRST_CUBIC, TABLE_WIDTH };

/* Both arrays have rows of TABLE_WIDTH, in the precision in use. An interval has a cubic for the
 * energy, in the depth's fraction. Cubic 0 is all zeros, for the pairs that get nothing. */
typedef struct pair_tables {
    void *spans, *cubics;
    int types;     /* 0 without pair tables */
    int intervals; /* in each table */
    int cubic_count;
    bool is_geometric, has_mesh;
    double deepest;
} pair_tables;

#endif
