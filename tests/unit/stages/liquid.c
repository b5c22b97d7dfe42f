#include "tests/unit/stages/liquid.h"

#include "tests/unit/stages/check.h"

#include <math.h>

static const double spacing = 2.15;
static const double shape[9] = {1.06, 0.05, -0.04, 0.21, 1, 0.03, -0.17, 0.24, 0.97};

/* Atom 0 is listed with so many others, which is more than a GPU's search fetches at once. */
enum { HUB_PARTNERS = 300 };

double invert(const double matrix[9], double inverse[9]) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *u = matrix + 3 * ((row + 1) % 3), *v = matrix + 3 * ((row + 2) % 3);
            const int b = (column + 1) % 3, c = (column + 2) % 3;
            inverse[3 * column + row] = u[b] * v[c] - u[c] * v[b];
        }
    const double determinant =
        matrix[0] * inverse[0] + matrix[1] * inverse[3] + matrix[2] * inverse[6];
    for (int i = 0; i < 9; i++)
        inverse[i] /= determinant;
    return determinant;
}

void multiply(const double vector[3], const double matrix[9], double product[3]) {
    for (int c = 0; c < 3; c++)
        product[c] = vector[0] * matrix[c] + vector[1] * matrix[3 + c] + vector[2] * matrix[6 + c];
}

void wrap_into(const double inverse_cell[9], const double position[3], double fractional[3]) {
    multiply(position, inverse_cell, fractional);
    for (int c = 0; c < 3; c++)
        fractional[c] -= floor(fractional[c]);
}

double liquid_random(liquid *self, double low, double high) {
    return low + (high - low) * erand48(self->random);
}

/* Atoms stray from the sites of a lattice, but stay about half a spacing apart. Their numbers say
 * nothing of their places, and most lie outside the cell. */
static void place_atom(liquid *self, int per_edge, int atom) {
    const int site = atom * 7919 % self->atoms;
    const int along[3] = {site % per_edge, site / per_edge % per_edge, site / per_edge / per_edge};
    double fractional[3];
    for (int c = 0; c < 3; c++) {
        fractional[c] = (along[c] + liquid_random(self, -0.25, 0.25)) / per_edge;
        fractional[c] += floor(liquid_random(self, -1, 2));
    }
    multiply(fractional, self->compact, self->position[atom]);
    wrap_into(self->compact_inverse, self->position[atom], self->wrapped[atom]);
    self->molecule[atom] = site / 3;
}

liquid liquid_make(int per_edge, bool is_sheared) {
    const int atoms = per_edge * per_edge * per_edge;
    liquid made = {.atoms = atoms,
                   .position = new_array(atoms, sizeof *made.position),
                   .wrapped = new_array(atoms, sizeof *made.wrapped),
                   .charge = new_array(atoms, sizeof *made.charge),
                   .sigma = new_array(atoms, sizeof *made.sigma),
                   .epsilon = new_array(atoms, sizeof *made.epsilon),
                   .molecule = new_array(atoms, sizeof *made.molecule),
                   .random = {1, 2, (unsigned short)per_edge}};
    for (int i = 0; i < 9; i++)
        made.cell[i] = made.compact[i] = spacing * per_edge * shape[i];
    for (int c = 0; c < 3 && is_sheared; c++)
        made.cell[3 + c] -= made.cell[c];
    invert(made.compact, made.compact_inverse);
    for (int atom = 0; atom < atoms; atom++) {
        place_atom(&made, per_edge, atom);
        made.charge[atom] = liquid_random(&made, -1.2, 1.5);
        made.sigma[atom] = liquid_random(&made, 1.4, 2);
        made.epsilon[atom] = atom % 3 == 2 ? 0 : liquid_random(&made, 0.1, 0.4);
    }
    return made;
}

bool liquid_lists(const liquid *self, int a, int b) {
    const bool has_hub = (a == 0 || b == 0) && a + b <= HUB_PARTNERS;
    return a != b && (has_hub || self->molecule[a] == self->molecule[b]);
}

double liquid_scale(int a, int b) {
    return (a + b) % 2 * 0.5;
}

static image image_at(const liquid *self, int atom, int other, const int cells[3]) {
    image at = {other, {cells[0], cells[1], cells[2]}, {0}, 0};
    double fractional[3];
    for (int c = 0; c < 3; c++)
        fractional[c] = self->wrapped[other][c] + cells[c] - self->wrapped[atom][c];
    multiply(fractional, self->compact, at.apart);
    for (int c = 0; c < 3; c++)
        at.r2 += at.apart[c] * at.apart[c];
    return at;
}

int liquid_images(const liquid *self, int atom, double radius, image found[MOST_IMAGES]) {
    const double *inverse = self->compact_inverse;
    double reach[3]; /* of the sphere, in fractional coordinates */
    for (int c = 0; c < 3; c++)
        reach[c] = radius * hypot(inverse[c], hypot(inverse[3 + c], inverse[6 + c]));
    int count = 0, n[3];
    for (int other = 0; other < self->atoms; other++) {
        const double *from = self->wrapped[atom], *to = self->wrapped[other];
        for (n[0] = (int)ceil(from[0] - to[0] - reach[0]); n[0] <= from[0] - to[0] + reach[0];
             n[0]++)
            for (n[1] = (int)ceil(from[1] - to[1] - reach[1]); n[1] <= from[1] - to[1] + reach[1];
                 n[1]++)
                for (n[2] = (int)ceil(from[2] - to[2] - reach[2]);
                     n[2] <= from[2] - to[2] + reach[2]; n[2]++) {
                    const image at = image_at(self, atom, other, n);
                    REQUIRE(count < MOST_IMAGES, "atom %d has too many neighbours", atom);
                    if (at.r2 > 0 && at.r2 < radius * radius)
                        found[count++] = at;
                }
    }
    return count;
}

image liquid_nearest_image(const liquid *self, int atom, int other) {
    image nearest = {.r2 = INFINITY};
    for (int n = 0; n < 27; n++) {
        const image at = image_at(self, atom, other, (int[]){n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1});
        nearest = at.r2 < nearest.r2 ? at : nearest;
    }
    return nearest;
}
