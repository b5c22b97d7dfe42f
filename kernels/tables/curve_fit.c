#include "kernels/tables/curve_fit.h"

#include "protocol/model/bounds.h"

enum { MOST_TERMS = MAX_ORDER + 1 };

void polynomial_fit(series_function function, const even_series *series, long double centre,
                    long double width, int terms, double *coefficients) {
    long double node[MOST_TERMS] = {0}, difference[MOST_TERMS] = {0}, power[MOST_TERMS] = {0};
    for (int i = 0; i < terms; i++) {
        node[i] = 0.5 * cos(M_PI * (i + 0.5) / terms);
        difference[i] = function(series, centre + width * node[i]);
    }
    for (int level = 1; level < terms; level++)
        for (int i = terms - 1; i >= level; i--)
            difference[i] = (difference[i] - difference[i - 1]) / (node[i] - node[i - level]);
    /* Newton's form, multiplied out. */
    for (int i = terms - 1; i >= 0; i--) {
        for (int p = terms - 1; p > 0; p--)
            power[p] = power[p - 1] - node[i] * power[p];
        power[0] = difference[i] - node[i] * power[0];
    }
    for (int p = 0; p < terms; p++)
        coefficients[p] = (double)power[p];
}

void curve_fit(const curve_function *function, int pieces, int terms, double *coefficients) {
    const long double width = 1.0L / (pieces / function->range);
    for (int piece = 0; piece <= pieces; piece++) {
        double *row = coefficients + 2 * terms * piece;
        polynomial_fit(function->value, &function->series, (piece + 0.5L) * width, width, terms,
                       row);
        polynomial_fit(function->slope, &function->series, (piece + 0.5L) * width, width, terms,
                       row + terms);
    }
}
