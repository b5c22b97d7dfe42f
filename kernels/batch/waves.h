/* The reciprocal sum (Ewald 1921) of a batch's system, run by run, in double precision. Valid in C
 * and CUDA. */
#ifndef KERNELS_BATCH_WAVES_H
#define KERNELS_BATCH_WAVES_H

#include "kernels/batch/part.h"
#include "kernels/math/formula.h"

typedef struct phasor {
    alignas(16) double re;
    double im;
} phasor;

typedef struct wave_run {
    double index[3]; /* the first wave vector's whole numbers */
    int32_t count;   /* of those inside the cutoff; with 0, nothing else is set */
    /* Structure factors times the influence function, for k and -k together. */
    phasor wave[RUN_LENGTH];
} wave_run;

/* From -1/2 to 1/2, for |x| < 2^51. Without SSE4, rint would be a call. */
HOST_DEVICE double off_whole_number(double x) {
    const double rounder = 6755399441055744.0;
    return x - ((x + rounder) - rounder);
}

/* exp(2 pi i turns) to within 1e-14: Taylor's series at half the angle, with no branch. */
HOST_DEVICE phasor phasor_of(double turns) {
    const double x = M_PI * off_whole_number(turns), minus_x2 = -x * x;
    double factor = 1 / 121645100408832000.0; /* 1/19! */
    double sine = factor, cosine = factor *= 19;
    UNROLLED
    for (int n = 18; n > 0; n -= 2) {
        sine = sine * minus_x2 + (factor *= n);
        cosine = cosine * minus_x2 + (factor *= n - 1);
    }
    sine *= x;
    const phasor doubled = {cosine * cosine - sine * sine, 2 * sine * cosine};
    return doubled;
}

/* An atom's phases along a run, by Chebyshev's recurrence. */
typedef struct phase_walk {
    phasor now, last;
    double twice_cosine;
} phase_walk;

/* stride is the atom's phase under the third reciprocal vector. */
HOST_DEVICE phase_walk walk_from(const double index[3], const double place[3], phasor stride,
                                 double size) {
    const phasor first = phasor_of(dot(index, place));
    const double re = size * first.re, im = size * first.im;
    const phase_walk walk = {{re, im},
                             {re * stride.re + im * stride.im, im * stride.re - re * stride.im},
                             2 * stride.re};
    return walk;
}

HOST_DEVICE void walk_on(phase_walk *walk) {
    const phasor next = {walk->twice_cosine * walk->now.re - walk->last.re,
                         walk->twice_cosine * walk->now.im - walk->last.im};
    walk->last = walk->now;
    walk->now = next;
}

/* Runs are numbered through a box round half of the cutoff's sphere, so that no list of them has
 * to be made. Each row's runs start where it enters the sphere. Returns the run's count. */
HOST_DEVICE int locate_run(const batch_system *system, int number, double index[3]) {
    const int across = 2 * system->top[1] + 1, rows = (system->top[0] + 1) * across;
    const int row = number % rows, l = row / across, m = row % across - system->top[1];
    const int skipped = number / rows * RUN_LENGTH;
    const double *along = system->reciprocal + 6;
    double foot[3];
    index[0] = l, index[1] = m, index[2] = 0;
    transform(index, system->reciprocal, foot);
    const double step2 = dot(along, along), centre = -dot(foot, along) / step2;
    const double half2 =
        (system->wave_cutoff * system->wave_cutoff - dot(foot, foot)) / step2 + centre * centre;
    if (number >= system->runs || (l == 0 && m < 0) || half2 < 0)
        return 0;
    const double half = sqrt(half2);
    index[2] = (l == 0 && m == 0 ? 1 : ceil(centre - half)) + skipped;
    return (int)fmax(0.0, fmin((double)RUN_LENGTH, floor(centre + half) - index[2] + 1));
}

HOST_DEVICE void add_to_structure(const double index[3], const batch_atom *atom, phasor stride,
                                  phasor structure[RUN_LENGTH]) {
    phase_walk walk = walk_from(index, atom->place, stride, atom->charge);
    UNROLLED
    for (int n = 0; n < RUN_LENGTH; n++) {
        structure[n].re += walk.now.re;
        structure[n].im += walk.now.im;
        walk_on(&walk);
    }
}

/* The virial of an energy that goes as one over the volume, or over a slab's area. */
HOST_DEVICE void add_dilution(const batch_system *system, double energy, double sums[SUMS]) {
    UNROLLED
    for (int c = 0; c < 3; c++)
        sums[SUM_VIRIAL + c] += energy;
    add_to_virial(-energy, system->normal, sums);
}

/* Turns the run's structure factors into its waves, and adds their virial; for a slab, only that
 * within its plane. A slab's Green's function ends at half the padded height R, which multiplies
 * the mode by 1 - (-1)^n exp(-p R), with p the wave number in the plane (Ismail-Beigi 2006). */
HOST_DEVICE void solve_run(const batch_system *system, wave_run *run, double sums[SUMS]) {
    const bool is_slab = system->height > 0;
    const double spread = 0.25 / (system->alpha * system->alpha), half_height = system->height / 2;
    double index[3] = {run->index[0], run->index[1], 0}, foot[3], energy = 0;
    transform(index, system->reciprocal, foot);
    const double p = sqrt(dot(foot, foot));
    const double even_factor = is_slab ? -expm1(-p * half_height) : 1;
    const double lever = p > 0 ? half_height / p : 0;
    for (int n = 0; n < RUN_LENGTH; n++) {
        const phasor structure = run->wave[n];
        double weight = 0;
        if (n < run->count) {
            double k[3];
            index[2] = run->index[2] + n;
            transform(index, system->reciprocal, k);
            const double k2 = dot(k, k), inverse_k2 = 1 / k2;
            const double whole = 8 * M_PI * system->inverse_volume * exp(-k2 * spread) * inverse_k2;
            const double factor = (int)index[2] % 2 ? 2 - even_factor : even_factor;
            const double untruncated =
                whole * (structure.re * structure.re + structure.im * structure.im) / 2;
            UNROLLED
            for (int c = 0; c < 3; c++)
                k[c] = is_slab ? foot[c] : k[c];
            add_to_virial(untruncated * ((1 - factor) * lever - 2 * factor * (inverse_k2 + spread)),
                          k, sums);
            energy += factor * untruncated;
            weight = factor * whole;
        }
        run->wave[n].re = weight * structure.re;
        run->wave[n].im = weight * structure.im;
    }
    add_dilution(system, energy, sums);
}

/* Adds the run's potential at a place, and its field in the reciprocal basis. */
HOST_DEVICE void gather_run(const wave_run *run, const double place[3], phasor stride,
                            double *potential, double along[3]) {
    const double index[3] = {run->index[0], run->index[1], run->index[2]};
    phase_walk walk = walk_from(index, place, stride, 1);
    double height = 0, slope = 0, moment = 0;
    UNROLLED
    for (int n = 0; n < RUN_LENGTH; n++) {
        const phasor wave = run->wave[n];
        const double force_over_r = wave.re * walk.now.im - wave.im * walk.now.re;
        height += wave.re * walk.now.re + wave.im * walk.now.im;
        slope += force_over_r;
        moment += n * force_over_r;
        walk_on(&walk);
    }
    *potential += height;
    along[0] += index[0] * slope;
    along[1] += index[1] * slope;
    along[2] += index[2] * slope + moment;
}

#endif
