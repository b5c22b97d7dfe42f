#include "tests/support/direct_wire.h"

#include "tests/support/images.h"

#include <math.h>
#include <string.h>

/* The sum over the images up to N on both sides differs from its limit by a series in
 * 1 / (N + 1/2)^2. So it is taken for this many N, each twice the last, and extrapolated. */
enum { LEVELS = 5 };

/* Of a unit charge at another. */
typedef struct action {
    double potential, field[3], virial[9];
} action;

static void add_charge(const double d[3], double charge, action *sum) {
    const double r2 = inner(d, d), potential = charge / sqrt(r2);
    sum->potential += potential;
    for (int a = 0; a < 3; a++) {
        sum->field[a] += potential / r2 * d[a];
        for (int b = 0; b < 3; b++)
            sum->virial[3 * a + b] += potential / r2 * d[a] * d[b];
    }
}

static void add_images(const double d[3], const double period[3], int n, double weight,
                       action *sum) {
    for (int side = -n; side <= n; side += 2 * n) {
        const double shift[3] = {side * period[0], side * period[1], side * period[2]};
        add_charge((double[]){d[0] + shift[0], d[1] + shift[1], d[2] + shift[2]}, weight, sum);
        add_charge(shift, -weight, sum); /* its fields cancel between the two sides */
    }
}

/* Lagrange's weight, for the value at 0. */
static double weight_of_level(int first, int level) {
    const double own = pow((first << level) + 0.5, 2);
    double weight = 1;
    for (int other = 0; other < LEVELS; other++)
        weight *= other == level ? 1 : own / (own - pow((first << other) + 0.5, 2));
    return weight;
}

static action action_of(const double d[3], const double period[3], double nearest_scale) {
    const int first = 8 + (int)(6 * sqrt(inner(d, d) / inner(period, period)));
    action sum = {0};
    double weight = 0;
    for (int level = LEVELS - 1; level >= 0; level--) {
        weight += weight_of_level(first, level);
        for (int n = first << level; n > (level ? first << (level - 1) : 0); n--)
            add_images(d, period, n, weight, &sum);
    }
    if (nearest_scale != 0)
        add_charge(d, nearest_scale, &sum);
    return sum;
}

static double scale_of_pair(const sample *system, int i, int j) {
    for (int k = 0; k < 2 * system->pair_count; k++)
        if (system->pairs[k] == i && system->pairs[k ^ 1] == j)
            return system->scales[k / 2];
    return 1;
}

const double *wire_period(const sample *system) {
    return system->cell + (system->boundary == COULOMB_BOUNDARY_WIRE_A   ? 0
                           : system->boundary == COULOMB_BOUNDARY_WIRE_B ? 3
                                                                         : 6);
}

/* An atom's own images cancel against what is taken from them. */
void direct_wire_sum(const sample *system, outputs *out) {
    const double *x = system->positions, *q = system->charges, *period = wire_period(system);
    const double k = system->coulomb_constant;
    memset(out, 0, sizeof *out);
    for (int i = 0; i < system->atoms; i++)
        for (int j = 0; j < i; j++) {
            double d[3] = {x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1],
                           x[3 * i + 2] - x[3 * j + 2]};
            const double periods = rint(inner(d, period) / inner(period, period));
            for (int c = 0; c < 3; c++)
                d[c] -= periods * period[c];
            const action pair = action_of(d, period, scale_of_pair(system, i, j));
            out->potentials[i] += k * q[j] * pair.potential;
            out->potentials[j] += k * q[i] * pair.potential;
            out->totals.energy += k * q[i] * q[j] * pair.potential;
            for (int c = 0; c < 3; c++) {
                out->forces[3 * i + c] += k * q[i] * q[j] * pair.field[c];
                out->forces[3 * j + c] -= k * q[i] * q[j] * pair.field[c];
            }
            for (int c = 0; c < 9; c++)
                out->totals.virial[c] += k * q[i] * q[j] * pair.virial[c];
        }
}
