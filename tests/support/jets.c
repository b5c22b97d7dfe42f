#include "tests/support/jets.h"

#include <math.h>
#include <string.h>

static int term_of(int x, int y, int z) {
    return jet_terms(x + y + z - 1) + (y + z) * (y + z + 1) / 2 + z;
}

static void describe_term(jet_tables *t, int x, int y, int z) {
    const int m = term_of(x, y, z);
    memcpy(t->powers[m], (int[]){x, y, z}, sizeof t->powers[m]);
    t->order[m] = x + y + z;
    t->last_axis[m] = z ? 2 : y ? 1 : 0;
    for (int a = 0; a < 3; a++)
        t->lowered[m][a] = t->powers[m][a] ? term_of(x - (a == 0), y - (a == 1), z - (a == 2)) : 0;
}

const jet_tables *jets(void) {
    static jet_tables t;
    if (t.order[1])
        return &t;
    for (int x = 0; x <= PAIR_ORDER; x++)
        for (int y = 0; x + y <= PAIR_ORDER; y++)
            for (int z = 0; x + y + z <= PAIR_ORDER; z++)
                describe_term(&t, x, y, z);
    for (int m = 0; m < SITE_TERMS; m++)
        for (int n = 0; n < SOURCE_TERMS; n++) {
            const int *p = t.powers[m], *q = t.powers[n];
            t.joined[m][n] = term_of(p[0] + q[0], p[1] + q[1], p[2] + q[2]);
        }
    return &t;
}

/* The integrals of t^2n exp(-x t^2) from 0 to 1. Each recurrence runs the way that is stable. */
static void boys_functions(double x, int order, double *f) {
    const double bell = exp(-x);
    if (x > 5) {
        f[0] = erf(sqrt(x)) / (M_2_SQRTPI * sqrt(x));
        for (int n = 0; n < order; n++)
            f[n + 1] = ((2 * n + 1) * f[n] - bell) / (2 * x);
        return;
    }
    double term = bell / (2 * order + 1);
    f[order] = term;
    for (int n = order + 1; term > 1e-17 * f[order]; n++) {
        term *= 2 * x / (2 * n + 1);
        f[order] += term;
    }
    for (int n = order; n > 0; n--)
        f[n - 1] = (2 * x * f[n] + bell) / (2 * n - 1);
}

void add_radial(double r2, double w2, double weight, int order, double *radial) {
    if (weight == 0)
        return;
    if (r2 > 60 * w2) { /* erf is 1 to rounding, also in the sixth derivative */
        double value = weight / sqrt(r2);
        for (int n = 0; n <= order; n++) {
            radial[n] += value;
            value *= -(2 * n + 1) / r2;
        }
        return;
    }
    double f[PAIR_ORDER + 1] = {0}, factor = weight * M_2_SQRTPI / sqrt(w2);
    boys_functions(r2 / w2, order, f);
    for (int n = 0; n <= order; n++) {
        radial[n] += factor * f[n];
        factor *= -2 / w2;
    }
}

/* Each pass turns the jet of radial derivative n + 1 into that of n, in place. */
void radial_jet(const double d[3], const double *radial, int order, double *jet) {
    const jet_tables *t = jets();
    for (int n = order; n >= 0; n--) {
        for (int m = jet_terms(order - n) - 1; m > 0; m--) {
            const int a = t->last_axis[m], below = t->lowered[m][a];
            jet[m] = d[a] * jet[below] + t->powers[below][a] * jet[t->lowered[below][a]];
        }
        jet[0] = radial[n];
    }
}
