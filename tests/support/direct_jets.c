#include "tests/support/direct_jets.h"

#include "tests/support/direct_waves.h"
#include "tests/support/images.h"

#include <math.h>
#include <string.h>

enum { TAIL_NODES = 10 };

typedef struct summation {
    jet_sum *sum;
    double split; /* see direct_waves.h */

    /* A wire's images up to near_images count singly. The nodes stand for all the others. */
    const double *period;
    int near_images;
    double nodes[TAIL_NODES], weights[TAIL_NODES];
} summation;

double apply_source(const jet_sum *s, int i, const double *jet, int term) {
    const int *joined = jets()->joined[term];
    double sum = 0;
    for (int n = 0; n < SOURCE_TERMS; n++)
        sum += s->sources[i][n] * jet[joined[n]];
    return sum;
}

/* What site i feels of j's image at d, whose kernel is the whole less the part in the waves. */
static void add_image(const summation *s, int i, int j, const double d[3], double weight,
                      double wave_w2) {
    const jet_tables *t = jets();
    jet_sum *sum = s->sum;
    const int order = sum->order + sum->ranks[j], terms = jet_terms(sum->order);
    double radial[PAIR_ORDER + 1] = {0}, kernel[PAIR_TERMS], felt[SITE_TERMS] = {0};
    add_radial(inner(d, d), pair_w2(sum, i, j), weight, order, radial);
    add_radial(inner(d, d), wave_w2, wave_w2 > 0 ? -1 : 0, order, radial);
    radial_jet(d, radial, order, kernel);
    for (int n = 0; n < jet_terms(sum->ranks[j]); n++) {
        const double coefficient = t->order[n] % 2 ? -sum->sources[j][n] : sum->sources[j][n];
        for (int m = 0; m < terms; m++)
            felt[m] += coefficient * kernel[t->joined[m][n]];
    }
    for (int m = 0; m < terms; m++)
        sum->potentials[i][m] += felt[m];
    for (int a = 0; a < 3 && sum->order == SITE_ORDER; a++) {
        const double force = -apply_source(sum, i, felt, 1 + a);
        for (int b = 0; b < 3; b++)
            sum->virials[i][3 * a + b] += force * d[b] / 2;
    }
}

static double scale_of(const summation *s, const image *at) {
    return at->listed >= 0 ? s->sum->geometry->scales[at->listed] : at->i != at->j || at->r > 0;
}

static void add_screened(const image *at, void *context) {
    const summation *s = context;
    if (s->sum->ranks[at->j] < 0)
        return;
    const double w2 = pair_w2(s->sum, at->i, at->j), scale = scale_of(s, at);
    const double wave_w2 = w2_in_waves(s->sum, s->split, at->i, at->j);
    if (scale != 1 || (w2 != wave_w2 && at->r < s->sum->reach * sqrt(fmax(w2, wave_w2))))
        add_image(s, at->i, at->j, at->d, scale, wave_w2);
}

static void add_along_wire(const summation *s, const image *at, double cells, double weight) {
    double d[3];
    for (int c = 0; c < 3; c++)
        d[c] = at->d[c] + cells * s->period[c];
    add_image(s, at->i, at->j, d, weight, 0);
}

/* The image is the one in the cell as given. */
static void add_unscreened(const image *at, void *context) {
    const summation *s = context;
    if (s->sum->ranks[at->j] < 0)
        return;
    if (!s->period) {
        add_image(s, at->i, at->j, at->d, scale_of(s, at), 0);
        return;
    }
    const double nearest = -round(inner(at->d, s->period) / inner(s->period, s->period));
    for (int n = -s->near_images; n <= s->near_images; n++)
        add_along_wire(s, at, nearest + n, n ? 1 : scale_of(s, at));
    for (int k = 0; k < 2 * TAIL_NODES; k++)
        add_along_wire(s, at, nearest + (k % 2 ? -1 : 1) * s->nodes[k / 2], s->weights[k / 2]);
}

static double widest(const jet_sum *s) {
    double most = 0;
    for (int i = 0; i < s->geometry->atoms; i++)
        most = fmax(most, s->widths[i]);
    return most;
}

/* The greatest distance between sites along a unit vector, or else across it. */
static double extent(const sample *geometry, const double unit[3], bool is_across) {
    const double *x = geometry->positions;
    double most = 0;
    for (int i = 0; i < geometry->atoms; i++)
        for (int j = 0; j < i; j++) {
            const double d[3] = {x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1],
                                 x[3 * i + 2] - x[3 * j + 2]};
            const double along = inner(d, unit) * inner(d, unit);
            most = fmax(most, is_across ? inner(d, d) - along : along);
        }
    return sqrt(most);
}

/* Far along a wire, images n and -n add up to n^-3 times a power series in u = n^-2. So their sum
 * follows from the polynomial through a few values of u. */
static void find_tail_weights(summation *s) {
    const int last = 200 * s->near_images;
    double u[TAIL_NODES], divisor[TAIL_NODES];
    for (int k = 0; k < TAIL_NODES; k++) {
        s->nodes[k] = s->near_images / sin(M_PI * (k + 0.5) / (2 * TAIL_NODES));
        u[k] = pow(s->nodes[k], -2);
    }
    for (int k = 0; k < TAIL_NODES; k++) {
        divisor[k] = pow(s->nodes[k], -3);
        for (int l = 0; l < TAIL_NODES; l++)
            divisor[k] *= l == k ? 1 : u[k] - u[l];
        s->weights[k] = 0;
    }
    for (int n = last + 1; n > s->near_images; n--) { /* the first is the integral past the last */
        const double at = n > last ? 0.5 * pow(last + 0.5, -2) : 1.0 / n / n;
        for (int k = 0; k < TAIL_NODES; k++) {
            double term = n > last ? at : at / n;
            for (int l = 0; l < TAIL_NODES; l++)
                term *= l == k ? 1 : at - u[l];
            s->weights[k] += term / divisor[k];
        }
    }
}

/* Also takes 1/|nL| off each image. */
static void start_wire(summation *s, const double period[3]) {
    jet_sum *sum = s->sum;
    const double length = sqrt(inner(period, period));
    const double unit[3] = {period[0] / length, period[1] / length, period[2] / length};
    s->period = period;
    s->near_images =
        3 +
        (int)(fmax(3 * extent(sum->geometry, unit, true), 2 * sum->reach * widest(sum)) / length);
    find_tail_weights(s);
    double harmonic = 0, net = 0;
    for (int n = 1; n <= s->near_images; n++)
        harmonic += 1.0 / n;
    for (int k = 0; k < TAIL_NODES; k++)
        harmonic += s->weights[k] / s->nodes[k];
    for (int i = 0; i < sum->geometry->atoms; i++)
        net += sum->sources[i][0];
    for (int i = 0; i < sum->geometry->atoms; i++) {
        sum->potentials[i][0] = -2 * harmonic * net / length;
        for (int k = 0; k < 9; k++)
            sum->virials[i][k] =
                sum->sources[i][0] * sum->potentials[i][0] / 2 * unit[k / 3] * unit[k % 3];
    }
}

/* Makes the cell so tall that its layers feel only each other's mean fields. */
static void stack_slabs(const jet_sum *s, int axis, sample *boxed, double normal[3]) {
    const double *u = boxed->cell + 3 * ((axis + 1) % 3), *v = boxed->cell + 3 * ((axis + 2) % 3);
    for (int c = 0; c < 3; c++)
        normal[c] = u[(c + 1) % 3] * v[(c + 2) % 3] - u[(c + 2) % 3] * v[(c + 1) % 3];
    const double area = sqrt(inner(normal, normal));
    for (int c = 0; c < 3; c++)
        normal[c] /= area;
    const double decay = sqrt(fmax(inner(u, u), inner(v, v))) / (2 * M_PI);
    const double height = 2 * extent(boxed, normal, false) +
                          fmax(0.8 * s->reach * s->reach * decay, 2 * s->reach * widest(s));
    for (int c = 0; c < 3; c++)
        boxed->cell[3 * axis + c] = height * normal[c];
    boxed->boundary = COULOMB_BOUNDARY_PERIODIC;
}

void sum_jets(jet_sum *sum) {
    static summation s;
    static sample boxed;
    const int atoms = sum->geometry->atoms, open_axes = sum->geometry->boundary;
    const int open_count = __builtin_popcount((unsigned)open_axes);
    s = (summation){.sum = sum};
    boxed = *sum->geometry;
    memset(sum->potentials, 0, (size_t)atoms * sizeof *sum->potentials);
    memset(sum->virials, 0, (size_t)atoms * sizeof *sum->virials);
    for (int i = 0; i < atoms; i++) {
        sum->ranks[i] = -1;
        for (int n = 0; n < SOURCE_TERMS; n++)
            sum->ranks[i] = sum->sources[i][n] != 0 ? jets()->order[n] : sum->ranks[i];
    }
    if (open_count >= 2) {
        if (open_count == 2)
            start_wire(&s, sum->geometry->cell + 3 * ((COULOMB_BOUNDARY_OPEN - open_axes) / 2));
        memcpy(boxed.cell, (double[9]){1, 0, 0, 0, 1, 0, 0, 0, 1}, sizeof boxed.cell);
        boxed.boundary = COULOMB_BOUNDARY_OPEN;
        visit_images(&boxed, INFINITY, add_unscreened, &s);
        return;
    }
    double normal[3];
    if (open_axes)
        stack_slabs(sum, open_axes / 2, &boxed, normal);
    const double balance = sum->order == SITE_ORDER ? 2.4 : 1.8; /* as measured to be quickest */
    s.split = pow(cbrt(sample_volume(&boxed)) / (balance * pow(atoms, 1.0 / 6)), 2);
    add_waves_of_sources(sum, &boxed, s.split, open_axes ? normal : NULL);
    visit_images(&boxed, sum->reach * sqrt(s.split + fmin(s.split, 4 * pow(widest(sum), 2))),
                 add_screened, &s);
}
