#include "kernels/tables/window.h"

#include "kernels/tables/curve_fit.h"
#include "protocol/model/bounds.h"

#include <complex.h>

/* Of exp(i angle t), for an angle up to pi and t up to 1/2. */
enum { TAYLOR_TERMS = 26 };

static long double prolate_at(const even_series *psi, long double x) {
    return series_value(psi, x * x);
}

static void interpolate_prolate(const window_rung *rung, double *coefficients) {
    const int order = rung->order;
    even_series psi = prolate_of(rung->prolate);
    for (int m = 0; m < PROLATE_TERMS; m++)
        psi.term[m] /= order;
    for (int node = 0; node < order; node++)
        polynomial_fit(prolate_at, &psi, (2.0L * node + 1 - order) / order, -2.0L / order,
                       order + 1, coefficients + node * (order + 1));
}

/* The table's few digits leave a residue in the weights' sum, which the middle nodes take. */
static void unfold_fitted(const window_rung *rung, double *coefficients) {
    const int order = rung->order, terms = order + 1;
    for (int p = 0; p < terms; p++) {
        double residue = p == 0;
        for (int node = 0; node < order; node++) {
            const int mirror = order - 1 - node;
            coefficients[node * terms + p] =
                node <= mirror ? rung->half[node * terms + p]
                               : (p % 2 ? -1 : 1) * rung->half[mirror * terms + p];
            residue -= coefficients[node * terms + p];
        }
        coefficients[(order - 1) / 2 * terms + p] += residue / 2;
        coefficients[order / 2 * terms + p] += residue / 2;
    }
}

void window_of_rung(const window_rung *rung, double *coefficients) {
    (rung->half ? unfold_fitted : interpolate_prolate)(rung, coefficients);
}

/* The integral of a row times t^power over its cell. */
static double moment_of(const double *row, int order, int power) {
    double sum = 0;
    for (int p = power % 2; p <= order; p += 2)
        sum += ldexp(row[p], -p - power) / (p + power + 1);
    return sum;
}

void window_deconvolution(const window_rung *rung, int points, double *factor) {
    const int order = rung->order;
    double window[MAX_ORDER * (MAX_ORDER + 1)] = {0}, moment[MAX_ORDER][TAYLOR_TERMS];
    window_of_rung(rung, window);
    for (int node = 0; node < order; node++)
        for (int n = 0; n < TAYLOR_TERMS; n++)
            moment[node][n] = moment_of(window + node * (order + 1), order, n);
    for (int m = 0; m <= points / 2; m++) {
        const double angle = 2 * M_PI * m / points;
        double transform = 0;
        for (int node = 0; node < order; node++) {
            double complex in_cell = 0;
            for (int n = TAYLOR_TERMS - 1; n >= 0; n--)
                in_cell = moment[node][n] - I * angle / (n + 1) * in_cell;
            transform += creal(cexp(I * angle * (node - (order - 1) / 2.0)) * in_cell);
        }
        factor[m] = factor[m ? points - m : 0] = 1 / (transform * transform);
    }
}
