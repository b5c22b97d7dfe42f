#include "tests/support/direct_sum.h"

#include "tests/support/direct_open.h"
#include "tests/support/direct_real.h"
#include "tests/support/images.h"

#include <complex.h>
#include <math.h>

typedef struct summation {
    const sample *system;
    outputs *out;
    double volume, alpha, dual[3][3];
} summation;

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
    const double most = 2 * DIRECT_REACH * s->alpha, *cell = s->system->cell;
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
    summation s = {.system = system, .out = out, .volume = sample_volume(system)};
    s.alpha = 2.2 * pow(system->atoms, 1.0 / 6) / cbrt(s.volume);
    find_dual(system, s.dual);
    direct_start(system, s.alpha, DIRECT_REACH / s.alpha, out);
    add_waves(&s);

    double net = 0;
    for (int i = 0; i < system->atoms; i++)
        net += system->charges[i];
    const double background = -M_PI * net / (s.volume * s.alpha * s.alpha);
    for (int i = 0; i < system->atoms; i++)
        out->potentials[i] += background;
    for (int a = 0; a < 3; a++)
        out->totals.virial[4 * a] += 0.5 * net * background;
    direct_finish(system, out);
}

void direct_sum(const sample *system, outputs *out) {
    if (system->boundary == COULOMB_BOUNDARY_PERIODIC)
        periodic_sum(system, out);
    else if (system->boundary == COULOMB_BOUNDARY_OPEN)
        direct_open_sum(system, out);
    else
        direct_slab_sum(system, system->boundary / 2, out);
}
