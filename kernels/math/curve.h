/* Functions given as coefficient tables: the split's two curves, and the window. */
#ifndef KERNELS_MATH_CURVE_H
#define KERNELS_MATH_CURVE_H

#include "kernels/math/formula.h"

/* Equal pieces over [0, range). A piece is one polynomial for the value and one for the slope, in a
 * variable from -1/2 to 1/2, lowest power first. */
typedef struct curve {
    const void *coefficients; /* of the precision in use */
    double range, pieces_per_unit;
} curve;

/* A float needs 4 terms for its last bit, and a double 8. */
#define CURVE_TERMS(type) ((int)sizeof(type))

FORMULA real polynomial(const real *coefficients, int terms, real x) {
    real sum = coefficients[terms - 1];
    UNROLLED
    for (int i = terms - 2; i >= 0; i--)
        sum = sum * x + coefficients[i];
    return sum;
}

/* Expects 0 <= x <= range: the table has a spare piece for rounding at the end. */
FORMULA void curve_at(const curve *pieces, real x, real *value, real *slope) {
    const real scaled = x * (real)pieces->pieces_per_unit;
    const int piece = (int)scaled;
    const real local = scaled - (real)piece - (real)0.5;
    const real *row = (const real *)__builtin_assume_aligned(pieces->coefficients, 32) +
                      2 * CURVE_TERMS(real) * piece;
    *value = polynomial(row, CURVE_TERMS(real), local);
    *slope = polynomial(row + CURVE_TERMS(real), CURVE_TERMS(real), local);
}

/* A window of order P has P rows of P + 1 coefficients. Row j gives the weight on the j-th node
 * from the atom's first, as a polynomial in the atom's offset within its mesh cell, less 1/2. */
FORMULA void window_at(const real *row, int order, real offset, real *weight, real *slope) {
    real value = row[order], derivative = 0;
    for (int i = order - 1; i >= 0; i--) {
        derivative = derivative * offset + value;
        value = value * offset + row[i];
    }
    *weight = value;
    *slope = derivative;
}

#endif
