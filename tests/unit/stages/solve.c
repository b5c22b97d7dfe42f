/* From a mesh of charges to one of potentials, against a plain discrete Fourier transform and the
 * influence function of smooth PME (Essmann et al. 1995). */
#include "tests/unit/stages/spline.h"
#include "tests/unit/stages/stages.h"

#include <complex.h>

static int stride_of(const int grid[3], int axis) {
    return axis == 0 ? grid[1] * grid[2] : axis == 1 ? grid[2] : 1;
}

static int index_of(const int grid[3], int axis, int point) {
    return point / stride_of(grid, axis) % grid[axis];
}

/* One axis after another, term by term, and not normalised. Returns an array from new_array. */
static double complex *dft(const scenario *given, int sign, const double complex *from) {
    double complex *to = NULL;
    for (int axis = 0; axis < 3; axis++, from = to) {
        const int edge = given->grid[axis], stride = stride_of(given->grid, axis);
        double complex *root = new_array(edge, sizeof *root);
        for (int n = 0; n < edge; n++)
            root[n] = cexp(sign * 2 * M_PI * n / edge * I);
        to = new_array(points_of(given), sizeof *to);
        for (int point = 0; point < points_of(given); point++) {
            const int m = index_of(given->grid, axis, point);
            for (int n = 0; n < edge; n++)
                to[point] += root[m * n % edge] * from[point + (n - m) * stride];
        }
    }
    return to;
}

/* The paper's 1/|b(m)|^2. It vanishes at an odd order's Nyquist wave, which takes its neighbour's.
 */
static double squared_modulus(int order, int edge, int m) {
    double complex sum = 0;
    m -= order % 2 && 2 * m == edge;
    for (int k = 0; k < order - 1; k++)
        sum += spline(order, k + 1) * cexp(2 * M_PI * m * k / edge * I);
    return creal(sum * conj(sum));
}

/* Noise, with a net charge. A Nyquist wave number has no sign, so in a skewed cell |k| is a matter
 * of convention there, unless the other two numbers are 0. Only such Nyquist waves are left in. */
static double *make_charges(rig *self) {
    const int *grid = self->given->grid, points = points_of(self->given);
    double complex *noise = new_array(points, sizeof *noise);
    for (int point = 0; point < points; point++)
        noise[point] = liquid_random(&self->system, -0.4, 0.5);
    double complex *spectrum = dft(self->given, -1, noise);
    for (int point = 0; point < points; point++)
        for (int axis = 0; axis < 3; axis++)
            if (2 * index_of(grid, axis, point) == grid[axis])
                spectrum[point] =
                    point == grid[axis] / 2 * stride_of(grid, axis) ? 0.1 * points : 0;
    const double complex *filtered = dft(self->given, 1, spectrum);
    double *charge = new_array(points, sizeof *charge);
    for (int point = 0; point < points; point++)
        charge[point] = creal(filtered[point]) / points;
    return charge;
}

typedef struct solution {
    const double complex *potential;
    double energy, virial[6];
} solution;

static solution solve_plainly(const rig *self, const double *charge) {
    const scenario *given = self->given;
    const int points = points_of(given);
    double inverse[9];
    const double volume = fabs(invert(self->system.cell, inverse));
    const double width2 = 1 / (4 * given->alpha * given->alpha);
    double complex *mesh = new_array(points, sizeof *mesh);
    for (int point = 0; point < points; point++)
        mesh[point] = charge[point];
    double complex *spectrum = dft(given, -1, mesh);
    solution found = {0};
    spectrum[0] = 0;
    for (int point = 1; point < points; point++) {
        double k[3] = {0}, moduli = 1;
        for (int axis = 0; axis < 3; axis++) {
            const int edge = given->grid[axis], m = index_of(given->grid, axis, point);
            moduli *= squared_modulus(given->order, edge, m);
            for (int c = 0; c < 3; c++)
                k[c] += 2 * M_PI * (2 * m > edge ? m - edge : m) * inverse[3 * c + axis];
        }
        const double k2 = k[0] * k[0] + k[1] * k[1] + k[2] * k[2];
        /* The engine's Gaussian ends at exp(-40). Noise would show the rest, at a high order. */
        const double gaussian = k2 * width2 < 40 ? exp(-k2 * width2) : 0;
        const double green = 4 * M_PI * gaussian / (volume * k2 * moduli);
        const double energy = green * creal(spectrum[point] * conj(spectrum[point])) / 2;
        found.energy += energy;
        for (int v = 0; v < 6; v++) {
            const int a = virial_axes[v][0], b = virial_axes[v][1];
            found.virial[v] += energy * ((a == b) - 2 * k[a] * k[b] * (1 / k2 + width2));
        }
        spectrum[point] *= green;
    }
    found.potential = dft(given, 1, spectrum);
    return found;
}

/* A transform spreads its rounding over all points, so errors are relative to the largest
 * potential, or to the energy, whose terms are all positive. Six transforms and the influence
 * function take some tens of roundings, and the net charge, whose wave is dropped, leaves as many
 * again. */
void solve_matches_a_plain_dft(void **state) {
    rig *self = *state;
    const job_constants *units = &self->made->work.constants;
    const int points = points_of(self->given);
    const double error = by_precision(self, 1e-5, 1e-13);
    double *charge = make_charges(self), *got = new_array(points, sizeof *got);
    const solution wanted = solve_plainly(self, charge);
    double largest = 0, sums[SUMS];
    for (int point = 0; point < points; point++) {
        largest = fmax(largest, cabs(wanted.potential[point]));
        charge[point] /= units->charge_unit;
    }

    adapter_solve(self->made, charge, got, sums);
    tally of[] = {{.name = "potential"}, {.name = "energy"}, {.name = "virial"}};
    for (int point = 0; point < points; point++)
        tally_add(&of[0], point, units->potential_unit * got[point], creal(wanted.potential[point]),
                  error * largest);
    tally_add(&of[1], 0, units->energy_unit * sums[SUM_ENERGY], wanted.energy,
              error * wanted.energy);
    for (int v = 0; v < 6; v++)
        tally_add(&of[2], v, units->energy_unit * sums[SUM_VIRIAL + v], wanted.virial[v],
                  error * wanted.energy);
    assert_tallies(of, 3);
}
