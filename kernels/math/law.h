/* The numbers that make the one pair kernel into each of its flavours. Valid in C and CUDA. */
#ifndef KERNELS_MATH_LAW_H
#define KERNELS_MATH_LAW_H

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
};

/* Kernels are compiled for these lengths of polynomial. A float has no use for the last. */
#define POLYNOMIAL_LENGTHS 2, 6, 7, 8, 10, 12, 16, 24, 40
enum { MOST_FLOAT_TERMS = 24, MOST_TERMS = 40 };

/* Up to this length they are in r^2 itself. That saves an instruction, and rounds by less than so
 * few terms err. */
enum { MOST_PLAIN_TERMS = 7 };

/* A law is an array, so that it can be of either precision. */
enum {
    LAW_CUTOFF2,
    LAW_LISTED_SMOOTH2, /* how far, squared, a listed pair finds S in the table or polynomial */

    LAW_ARITHMETIC, /* 1 for Lorentz-Berthelot and 0 for geometric */
    LAW_SWITCH,     /* where it starts */
    LAW_SWITCH_SCALE,
    LAW_BETA2,
    LAW_SHIFT, /* each of these three for r^-12, and then for r^-6 */
    LAW_CUBIC = LAW_SHIFT + 2,
    LAW_QUARTIC = LAW_CUBIC + 2,

    LAW_TO_VARIABLE = LAW_QUARTIC + 2,  /* longer polynomials are in r^2 times this, less 1 */
    LAW_SLOPE,                          /* dS/dr over r */
    LAW_VALUE = LAW_SLOPE + MOST_TERMS, /* S, with one term more */
    LAW_SIZE = LAW_VALUE + MOST_TERMS + 1,
};

typedef struct pair_law {
    int form, terms;
    double value[LAW_SIZE];
} pair_law;

/* What an atom brings to a Lennard-Jones pair. With a type table, its size is its type. */
enum { SITE_SIZE, SITE_DEPTH, SITE_PARTS };

/* What a pair has: sigma^2, 4 epsilon, and the product of its atoms' charges in the channel. */
enum { MIX_SIGMA2, MIX_DEPTH, MIX_CHARGES, MIX_PARTS };

#endif
