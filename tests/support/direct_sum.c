#include "tests/support/direct_sum.h"

#include "tests/support/direct_open.h"
#include "tests/support/images.h"

#include <complex.h>
#include <math.h>
#include <string.h>

/* Both sums stop where their terms have fallen by exp(-reach^2). */
static const double reach = 5.8;

typedef struct summation {
    const sample *system;
    outputs *out;
    double volume, alpha, dual[3][3];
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

/* For k and -k together. */
static void add_wave(const summation *s, const double k[3]) {
    const sample *system = s->system;
    static double complex phase[MOST_ATOMS];
    const double k2 = inner(k, k), spread = 4 * s->alpha * s->alpha;
    const double weight = 8 * M_PI / s->volume * exp(-k2 / spread) / k2;
    double complex structure = 0;
    for (int i = 0; i < system->atoms; i++) {
        phase[i] = cexp(I * inner(k, system->positions + 3 * i));
        structure += system->charges[i] * phase[i];
    }
    for (int i = 0; i < system->atoms; i++) {
        const double complex seen = weight * phase[i] * conj(structure);
        s->out->potentials[i] += creal(seen);
        for (int c = 0; c < 3; c++)
            s->out->forces[3 * i + c] += system->charges[i] * cimag(seen) * k[c];
    }
    const double energy = 0.5 * weight * pow(cabs(structure), 2);
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            s->out->totals.virial[3 * a + b] +=
                energy * ((a == b) - 2 * k[a] * k[b] * (1 / k2 + 1 / spread));
}

static void add_waves(const summation *s) {
    const double most = 2 * reach * s->alpha, *cell = s->system->cell;
    int top[3];
    for (int a = 0; a < 3; a++)
        top[a] = (int)(most * sqrt(inner(cell + 3 * a, cell + 3 * a)) / (2 * M_PI));
    for (int l = 0; l <= top[0]; l++)
        for (int m = -top[1]; m <= top[1]; m++)
            for (int n = -top[2]; n <= top[2]; n++) {
                double k[3];
                for (int c = 0; c < 3; c++)
                    k[c] = 2 * M_PI * (l * s->dual[0][c] + m * s->dual[1][c] + n * s->dual[2][c]);
                if ((l ? l : m ? m : n) > 0 && inner(k, k) < most * most)
                    add_wave(s, k);
            }
}

static void periodic_sum(const sample *system, outputs *out) {
    memset(out, 0, sizeof *out);
    summation s = {.system = system, .out = out, .volume = sample_volume(system)};
    s.alpha = 2.2 * pow(system->atoms, 1.0 / 6) / cbrt(s.volume);
    find_dual(system, s.dual);
    visit_images(system, reach / s.alpha, add_image, &s);
    add_waves(&s);

    double net = 0;
    for (int i = 0; i < system->atoms; i++)
        net += system->charges[i];
    const double k = system->coulomb_constant;
    const double background = -M_PI * net / (s.volume * s.alpha * s.alpha);
    for (int i = 0; i < system->atoms; i++) {
        out->potentials[i] = k * (out->potentials[i] + background);
        out->totals.energy += 0.5 * system->charges[i] * out->potentials[i];
        for (int c = 0; c < 3; c++)
            out->forces[3 * i + c] *= k;
    }
    for (int i = 0; i < 9; i++)
        out->totals.virial[i] = k * (out->totals.virial[i] + (i % 4 ? 0 : 0.5 * net * background));
}

void direct_sum(const sample *system, outputs *out) {
    if (system->boundary == COULOMB_BOUNDARY_PERIODIC)
        periodic_sum(system, out);
    else if (system->boundary == COULOMB_BOUNDARY_OPEN)
        direct_open_sum(system, out);
    else
        direct_slab_sum(system, system->boundary / 2, out);
}
