#include "tests/support/direct_real.h"

#include "tests/support/images.h"

#include <math.h>
#include <string.h>

typedef struct summation {
    const sample *system;
    outputs *out;
    double alpha;
} summation;

/* The share of atom j's image at d that atom i feels: scale/r - erf(alpha r)/r. */
static void add_image(const image *at, void *context) {
    const summation *s = context;
    const int i = at->i, j = at->j;
    const double r = at->r, *d = at->d, *q = s->system->charges;
    const double scale = at->listed < 0 ? 1 : s->system->scales[at->listed];
    if (r == 0) {
        s->out->potentials[i] -= q[j] * s->alpha * M_2_SQRTPI;
        return;
    }
    const double u = (scale - 1 + erfc(s->alpha * r)) / r;
    const double push = (u + s->alpha * M_2_SQRTPI * exp(-pow(s->alpha * r, 2))) / (r * r);
    s->out->potentials[i] += q[j] * u;
    for (int a = 0; a < 3; a++) {
        s->out->forces[3 * i + a] += q[i] * q[j] * push * d[a];
        for (int b = 0; b < 3; b++)
            s->out->totals.virial[3 * a + b] += 0.5 * q[i] * q[j] * push * d[a] * d[b];
    }
}

void direct_start(const sample *system, double alpha, double cutoff, outputs *out) {
    memset(out, 0, sizeof *out);
    visit_images(system, cutoff, add_image, &(summation){system, out, alpha});
}

void direct_finish(const sample *system, outputs *out) {
    const double k = system->coulomb_constant;
    for (int i = 0; i < system->atoms; i++) {
        out->potentials[i] *= k;
        out->totals.energy += 0.5 * system->charges[i] * out->potentials[i];
        for (int c = 0; c < 3; c++)
            out->forces[3 * i + c] *= k;
    }
    for (int i = 0; i < 9; i++)
        out->totals.virial[i] *= k;
}
