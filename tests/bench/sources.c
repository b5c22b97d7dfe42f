#include "tests/bench/sources.h"

#include <coulomb.h>
#include <math.h>

/* In e and angstroms. A site's z axis is the oxygen's bisector or a hydrogen's bond, and y is
 * normal to the molecule. Only a quadrupole's diagonal is kept. */
typedef struct site {
    double width, dipole[3], quadrupole[3];
} site;

static const site oxygen = {0.5, {0, 0, 0.0756}, {0.0354, -0.0390, 0.0036}},
                  hydrogen = {0.3, {-0.0204, 0, -0.0308}, {-0.0034, -0.0100, 0.0134}};

static const int row_values[SOURCE_KINDS] = {1, 3, 9};

size_t source_bytes(source_kind kind, size_t atoms, int32_t array_type) {
    return atoms * row_values[kind] *
           (array_type == COULOMB_FLOAT32 ? sizeof(float) : sizeof(double));
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void normalise(double vector[3]) {
    const double scale = 1 / sqrt(dot(vector, vector));
    for (int c = 0; c < 3; c++)
        vector[c] *= scale;
}

static void find_axes(const double molecule[9], int atom, double axes[3][3]) {
    const double *own = molecule + 3 * atom, *other = molecule + (atom == 1 ? 6 : 3);
    double *x = axes[0], *y = axes[1], *z = axes[2];
    for (int c = 0; c < 3; c++) {
        z[c] = (atom ? molecule[c] : (molecule[3 + c] + molecule[6 + c]) / 2) - own[c];
        x[c] = other[c] - own[c];
    }
    normalise(z);
    const double along = dot(x, z);
    for (int c = 0; c < 3; c++)
        x[c] -= along * z[c];
    normalise(x);
    for (int c = 0; c < 3; c++)
        y[c] = z[(c + 1) % 3] * x[(c + 2) % 3] - z[(c + 2) % 3] * x[(c + 1) % 3];
}

static void turned(source_kind kind, const double molecule[9], int atom, double out[9]) {
    const site *own = atom ? &hydrogen : &oxygen;
    double axes[3][3];
    find_axes(molecule, atom, axes);
    for (int k = 0; k < row_values[kind]; k++) {
        out[k] = 0;
        for (int a = 0; a < 3; a++)
            out[k] += kind == DIPOLES ? own->dipole[a] * axes[a][k]
                                      : own->quadrupole[a] * (axes[a][k / 3] * axes[a][k % 3]);
    }
}

void source_fill(source_kind kind, size_t atoms, const double *positions, int32_t array_type,
                 void *out) {
    for (size_t i = 0, place = 0; i < atoms; i++) {
        double row[9] = {i % 3 ? hydrogen.width : oxygen.width};
        if (kind != WIDTHS)
            turned(kind, positions + i / 3 * 9, (int)(i % 3), row);
        for (int k = 0; k < row_values[kind]; k++, place++)
            if (array_type == COULOMB_FLOAT32)
                ((float *)out)[place] = (float)row[k];
            else
                ((double *)out)[place] = row[k];
    }
}
