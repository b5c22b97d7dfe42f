#include "kernels/tables/bspline.h"

#include "kernels/math/p3m.h"
#include "protocol/model/bounds.h"

#include <string.h>

void bspline_window(int order, double *coefficients) {
    /* piece[i] is M(i + 1/2 + x), raised by M_n(u) = (u M(u) + (n - u) M(u - 1)) / (n - 1). */
    long double piece[MAX_ORDER][MAX_ORDER + 1] = {{1}};
    for (int n = 2; n <= order; n++)
        for (int i = n - 1; i >= 0; i--) {
            long double raised[MAX_ORDER + 1] = {0};
            for (int p = 0; p < n - 1; p++) {
                const long double own = piece[i][p], below = i ? piece[i - 1][p] : 0;
                raised[p] += ((i + 0.5L) * own + (n - i - 0.5L) * below) / (n - 1);
                raised[p + 1] += (own - below) / (n - 1);
            }
            memcpy(piece[i], raised, sizeof raised);
        }
    for (int node = 0; node < order; node++)
        for (int p = 0; p <= order; p++)
            coefficients[node * (order + 1) + p] = (double)piece[order - 1 - node][p];
}

static double squared_modulus(const double *at_knots, int order, double angle) {
    double re = 0, im = 0;
    for (int node = 0; node < order; node++) {
        re += at_knots[node] * cos(angle * node);
        im += at_knots[node] * sin(angle * node);
    }
    return re * re + im * im;
}

void bspline_deconvolution(int order, int points, double *factor) {
    double window[MAX_ORDER * (MAX_ORDER + 1)] = {0}, at_knots[MAX_ORDER];
    bspline_window(order, window);
    for (int node = 0; node < order; node++)
        at_knots[node] = polynomial(window + node * (order + 1), order + 1, -0.5);
    for (int m = 0; m <= points / 2; m++) {
        /* An odd order has no modulus at the Nyquist frequency, and borrows its neighbours'. */
        const int taken = order % 2 && 2 * m == points ? m - 1 : m;
        factor[m] = 1 / squared_modulus(at_knots, order, 2 * M_PI * taken / points);
        factor[m ? points - m : 0] = factor[m];
    }
}

void bspline_aliases(int order, int points, double *table) {
    enum { REACH = 40 };
    for (int m = 0; m <= points / 2; m++) {
        const double own = (double)m / points, sine2 = pow(sin(M_PI * own) / M_PI, 2);
        double *row = table + ALIAS_COLUMNS * m, moment[3] = {0};
        for (int alias = -REACH; alias <= REACH; alias++) {
            const double turns = own + alias;
            const double weight = turns == 0 ? 1 : pow(sine2 / (turns * turns), order);
            moment[0] += weight;
            moment[1] += weight * alias;
            moment[2] += weight * alias * alias;
            if (alias == 0 || alias == -1)
                row[alias ? ALIAS_NEAREST : ALIAS_OWN] = weight;
        }
        if (order <= 2) /* one sum then falls only as 1/alias^2 */
            moment[2 * order - 2] += pow(sine2, order) * 2 / (REACH + 0.5);
        const double mean = moment[1] / moment[0];
        row[ALIAS_OWN] /= moment[0] * moment[0];
        row[ALIAS_NEAREST] /= moment[0] * moment[0];
        row[ALIAS_MEAN] = m + mean * points;
        row[ALIAS_VARIANCE] = (moment[2] / moment[0] - mean * mean) * points * points;
    }
}
