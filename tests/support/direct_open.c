#include "tests/support/direct_open.h"

#include "tests/support/direct_real.h"
#include "tests/support/images.h"

#include <math.h>

typedef struct summation {
    const sample *system;
    outputs *out;
    double alpha, area, normal[3];
} summation;

/* No two atoms are further apart. */
static double span_of_atoms(const sample *system) {
    double most = 0;
    for (int k = 0; k < 3 * system->atoms; k++)
        most = fmax(most, fabs(system->positions[k] - system->positions[k % 3]));
    return most > 0 ? 4 * most : 1;
}

void direct_open_sum(const sample *system, outputs *out) {
    static sample boxed; /* so roomy that no second image is in reach */
    const double span = span_of_atoms(system);
    boxed = *system;
    for (int k = 0; k < 9; k++)
        boxed.cell[k] = k % 4 ? 0 : 4 * span;
    direct_start(&boxed, 0, span, out);
    direct_finish(system, out);
}

/* How a wave in the plane depends on a pair's height z: the value, its derivative by z, and its
 * derivative by the wave number h, over h. */
typedef struct profile {
    double value, by_z, by_h;
} profile;

static double grown_erfc(double exponent, double x) {
    const double tail = erfc(x);
    return tail > 0 ? exp(exponent) * tail : 0;
}

/* For h and -h together. */
static profile profile_of(const summation *s, double h, double z) {
    const double alpha = s->alpha, b = h / (2 * alpha), factor = 2 * M_PI / s->area;
    const double bell = exp(-b * b - pow(alpha * z, 2)) / (alpha * sqrt(M_PI));
    if (h == 0)
        return (profile){-factor * (z * erf(alpha * z) + bell), -factor * erf(alpha * z), 0};
    const double up = grown_erfc(h * z, b + alpha * z), down = grown_erfc(-h * z, b - alpha * z);
    return (profile){factor * (up + down) / h, factor * (up - down),
                     factor * (z * (up - down) - 2 * bell - (up + down) / h) / (h * h)};
}

static void add_wave_of_pair(const summation *s, const double h[3], int i, int j) {
    const double *x = s->system->positions, *q = s->system->charges, *n = s->normal;
    const double d[3] = {x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1],
                         x[3 * i + 2] - x[3 * j + 2]};
    const double z = inner(d, n), cosine = cos(inner(h, d)), sine = sin(inner(h, d));
    const double share = i == j ? 0.5 : 1, product = share * q[i] * q[j];
    const profile p = profile_of(s, sqrt(inner(h, h)), z);
    s->out->potentials[i] += share * q[j] * cosine * p.value;
    s->out->potentials[j] += share * q[i] * cosine * p.value;
    for (int a = 0; a < 3; a++) {
        const double force = product * (sine * p.value * h[a] - cosine * p.by_z * n[a]);
        s->out->forces[3 * i + a] += force;
        s->out->forces[3 * j + a] -= force;
        for (int b = 0; b < 3; b++)
            s->out->totals.virial[3 * a + b] +=
                product * (cosine * (p.value * ((a == b) - n[a] * n[b]) + p.by_h * h[a] * h[b] -
                                     z * p.by_z * n[a] * n[b]) +
                           z * sine * p.value * (h[a] * n[b] + n[a] * h[b]));
    }
}

static void add_waves(const summation *s, const sample *boxed, int first, int second) {
    const double most = 2 * DIRECT_REACH * s->alpha;
    const double *u = boxed->cell + 3 * first, *v = boxed->cell + 3 * second;
    const int top_l = (int)(most * sqrt(inner(u, u)) / (2 * M_PI));
    const int top_m = (int)(most * sqrt(inner(v, v)) / (2 * M_PI));
    double dual[3][3];
    find_dual(boxed, dual);
    for (int l = 0; l <= top_l; l++)
        for (int m = l ? -top_m : 0; m <= top_m; m++) {
            double h[3];
            for (int c = 0; c < 3; c++)
                h[c] = 2 * M_PI * (l * dual[first][c] + m * dual[second][c]);
            for (int i = 0; i < boxed->atoms && inner(h, h) < most * most; i++)
                for (int j = 0; j <= i; j++)
                    add_wave_of_pair(s, h, i, j);
        }
}

void direct_slab_sum(const sample *system, int open_axis, outputs *out) {
    static sample boxed; /* so tall that no image along the normal is in reach */
    const int first = (open_axis + 1) % 3, second = (open_axis + 2) % 3;
    const double *u = system->cell + 3 * first, *v = system->cell + 3 * second;
    summation s = {.system = system,
                   .out = out,
                   .normal = {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2],
                              u[0] * v[1] - u[1] * v[0]}};
    s.area = sqrt(inner(s.normal, s.normal));
    s.alpha = sqrt(M_PI / s.area);
    const double cutoff = DIRECT_REACH / s.alpha, height = 2 * (span_of_atoms(system) + cutoff);
    boxed = *system;
    for (int c = 0; c < 3; c++) {
        s.normal[c] /= s.area;
        boxed.cell[3 * open_axis + c] = height * s.normal[c];
    }
    direct_start(&boxed, s.alpha, cutoff, out);
    add_waves(&s, &boxed, first, second);
    direct_finish(system, out);
}
