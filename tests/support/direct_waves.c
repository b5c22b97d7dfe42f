/* The virials are first found as if a strain deformed the moments too, which leaves every
 * structure factor as it is. hold_moments() then takes that deformation back. */
#include "tests/support/direct_waves.h"

#include "tests/support/images.h"

#include <complex.h>
#include <math.h>

typedef struct summation {
    jet_sum *sum;
    const sample *boxed;
    double split, volume;
    double complex phases[MOST_ATOMS]; /* exp(i k.r) of the current wave */
} summation;

static bool is_wide(const jet_sum *s, double split, int i) {
    return 2 * s->widths[i] * s->widths[i] >= split;
}

double w2_in_waves(const jet_sum *s, double split, int i, int j) {
    return is_wide(s, split, i) || is_wide(s, split, j) ? pair_w2(s, i, j) : split;
}

/* For k and -k together. */
static void add_wave(const summation *s, const double k[3]) {
    static double complex amplitudes[MOST_ATOMS];
    static double blurs[MOST_ATOMS];
    const jet_tables *t = jets();
    jet_sum *sum = s->sum;
    const double k2 = inner(k, k), weight = 8 * M_PI / (s->volume * k2);
    const int atoms = s->boxed->atoms, terms = jet_terms(sum->order);
    double real[SITE_TERMS] = {1}, imaginary[SITE_TERMS] = {0}; /* of the powers of i k */
    for (int m = 1; m < terms || m < SOURCE_TERMS; m++) {
        const int a = t->last_axis[m], below = t->lowered[m][a];
        real[m] = -k[a] * imaginary[below];
        imaginary[m] = k[a] * real[below];
    }
    double complex narrow = 0, narrow_blurred = 0, wide_blurred = 0;
    double complex narrow_spread = 0, wide_spread = 0; /* the last two, weighted by variance */
    for (int i = 0; i < atoms; i++) {
        double even = 0, odd = 0;
        for (int n = 0; n < jet_terms(sum->ranks[i]); n++) {
            even += sum->sources[i][n] * real[n];
            odd += sum->sources[i][n] * imaginary[n];
        }
        amplitudes[i] = (even + odd * I) * s->phases[i];
        blurs[i] = sum->widths[i] > 0 ? exp(-k2 * sum->widths[i] * sum->widths[i] / 2) : 1;
        const double variance = sum->widths[i] * sum->widths[i];
        if (is_wide(sum, s->split, i)) {
            wide_blurred += blurs[i] * amplitudes[i];
            wide_spread += variance * blurs[i] * amplitudes[i];
        } else {
            narrow += amplitudes[i];
            narrow_blurred += blurs[i] * amplitudes[i];
            narrow_spread += variance * blurs[i] * amplitudes[i];
        }
    }
    narrow *= exp(-k2 * s->split / 4);
    for (int i = 0; i < atoms; i++) {
        const bool wide = is_wide(sum, s->split, i);
        const double complex by_split = wide ? 0 : weight * conj(narrow);
        const double complex by_widths =
            weight * blurs[i] * conj(wide_blurred + (wide ? narrow_blurred : 0));
        const double complex felt = s->phases[i] * (by_split + by_widths);
        for (int m = 0; m < terms; m++)
            sum->potentials[i][m] += creal(felt) * real[m] - cimag(felt) * imaginary[m];
        if (sum->order < SITE_ORDER)
            continue;
        const double split_energy = creal(amplitudes[i] * by_split) / 2;
        const double width_energy = creal(amplitudes[i] * by_widths) / 2;
        const double complex by_spread =
            weight * blurs[i] * conj(wide_spread + (wide ? narrow_spread : 0));
        const double along = 2 * split_energy * (1 / k2 + s->split / 4) +
                             width_energy * (2 / k2 + sum->widths[i] * sum->widths[i]) +
                             creal(amplitudes[i] * by_spread) / 2;
        for (int a = 0; a < 3; a++) {
            sum->virials[i][4 * a] += split_energy + width_energy;
            for (int b = 0; b < 3; b++)
                sum->virials[i][3 * a + b] -= along * k[a] * k[b];
        }
    }
}

/* The waves start + n step inside the sphere, from the least n on. */
static void add_row(summation *s, const double start[3], const double step[3], int least) {
    static double complex turns[MOST_ATOMS];
    const double most2 = 4 * s->sum->reach * s->sum->reach / s->split, step2 = inner(step, step);
    const double middle = -inner(start, step) / step2;
    const double room = middle * middle + (most2 - inner(start, start)) / step2;
    if (room < 0)
        return;
    const int first = (int)fmax(least, ceil(middle - sqrt(room)));
    for (int n = first; n <= middle + sqrt(room); n++) {
        const double k[3] = {start[0] + n * step[0], start[1] + n * step[1],
                             start[2] + n * step[2]};
        for (int i = 0; i < s->boxed->atoms; i++) {
            const double *x = s->boxed->positions + 3 * i;
            if (n == first)
                turns[i] = cexp(I * inner(step, x));
            s->phases[i] = n == first ? cexp(I * inner(k, x)) : s->phases[i] * turns[i];
        }
        add_wave(s, k);
    }
}

static void add_rows(summation *s) {
    const double most = 2 * s->sum->reach / sqrt(s->split), *cell = s->boxed->cell;
    double dual[3][3];
    int top[3];
    find_dual(s->boxed, dual);
    for (int a = 0; a < 3; a++) {
        top[a] = (int)(most * sqrt(inner(cell + 3 * a, cell + 3 * a)) / (2 * M_PI));
        for (int c = 0; c < 3; c++)
            dual[a][c] *= 2 * M_PI;
    }
    for (int l = 0; l <= top[0]; l++)
        for (int m = l ? -top[1] : 0; m <= top[1]; m++) {
            double start[3];
            for (int c = 0; c < 3; c++)
                start[c] = l * dual[0][c] + m * dual[1][c];
            add_row(s, start, dual[2], l || m ? -top[2] : 1);
        }
}

/* The rest of each kernel has a mean, which the uniform wave would have held. */
static void add_background(const summation *s, const double *normal) {
    jet_sum *sum = s->sum;
    for (int i = 0; i < s->boxed->atoms; i++) {
        double potential = 0;
        for (int j = 0; j < s->boxed->atoms; j++) /* a slab loses the widths' part again */
            potential -= M_PI / s->volume * sum->sources[j][0] *
                         (w2_in_waves(sum, s->split, i, j) - (normal ? 0 : pair_w2(sum, i, j)));
        sum->potentials[i][0] += potential;
        for (int a = 0; a < 3; a++)
            sum->virials[i][4 * a] += sum->sources[i][0] * potential / 2;
    }
}

/* A stack of sheets, h apart in a background, exceeds one sheet by 2 pi (z^2 + h^2/6) / volume. */
static void unstack(const summation *s, const double normal[3]) {
    const jet_tables *t = jets();
    jet_sum *sum = s->sum;
    const double *x = s->boxed->positions, factor = -2 * M_PI / s->volume;
    double height = 0;
    for (int a = 0; a < 3; a++)
        height += inner(s->boxed->cell + 3 * a, normal);
    double powers[SOURCE_TERMS] = {1};
    for (int m = 1; m < SOURCE_TERMS; m++)
        powers[m] = normal[t->last_axis[m]] * powers[t->lowered[m][t->last_axis[m]]];
    for (int i = 0; i < s->boxed->atoms; i++) {
        double by_z[3] = {0}, felt[SITE_TERMS] = {0};
        for (int j = 0; j < s->boxed->atoms; j++) {
            const double z = inner(x + 3 * i, normal) - inner(x + 3 * j, normal);
            const double kernel[5] = {z * z + height * height / 6, 2 * z, 2, 0, 0};
            for (int n = 0; n < SOURCE_TERMS; n++)
                for (int order = 0; order < 3; order++)
                    by_z[order] += (t->order[n] % 2 ? -factor : factor) * sum->sources[j][n] *
                                   powers[n] * kernel[order + t->order[n]];
        }
        for (int m = 0; m < SOURCE_TERMS; m++) {
            felt[m] = powers[m] * by_z[t->order[m]];
            sum->potentials[i][m] += felt[m];
        }
        const double energy = apply_source(sum, i, felt, 0) / 2;
        for (int k = 0; k < 9; k++)
            sum->virials[i][k] += energy * ((k % 4 == 0) - 2 * normal[k / 3] * normal[k % 3]);
    }
}

static void hold_moments(jet_sum *sum, int i) {
    const jet_tables *t = jets();
    for (int m = 1; m < SOURCE_TERMS; m++)
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++)
                sum->virials[i][3 * a + b] +=
                    t->powers[m][a] * sum->sources[i][m] *
                    sum->potentials[i][t->joined[t->lowered[m][a]][1 + b]];
}

void add_waves_of_sources(jet_sum *sum, const sample *boxed, double split, const double *normal) {
    static summation s;
    s = (summation){.sum = sum, .boxed = boxed, .split = split, .volume = sample_volume(boxed)};
    add_rows(&s);
    add_background(&s, normal);
    if (normal)
        unstack(&s, normal);
    for (int i = 0; i < boxed->atoms; i++)
        hold_moments(sum, i);
}
