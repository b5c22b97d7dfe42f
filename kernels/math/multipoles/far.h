/* Multipoles in reciprocal space. On a mesh they are spread and gathered with the window's
 * derivatives (Sagui, Pedersen and Darden 2004); the transforms between are those of point charges.
 */
#ifndef KERNELS_MATH_MULTIPOLES_FAR_H
#define KERNELS_MATH_MULTIPOLES_FAR_H

#include "kernels/math/mode.h"
#include "kernels/math/multipoles/pair.h"

/* A window's value and its first three derivatives. */
enum { SLOPES = 4 };

/* The highest derivative of the far potential that such an effect needs. */
HOST_DEVICE int top_slope(multipole_detail detail) {
    if (detail.level == DETAIL_RESPONSE)
        return detail.rank;
    return detail.level == DETAIL_ALL && detail.rank == 0 ? 2 : detail.rank + 1;
}

/* Like window_at. */
FORMULA void window_slopes(int top, const real *row, int order, real offset, real slope[SLOPES]) {
    slope[0] = row[order];
    slope[1] = slope[2] = slope[3] = 0;
    for (int i = order - 1; i >= 0; i--) {
        UNROLLED
        for (int n = SLOPES - 1; n > 0; n--)
            if (n <= top)
                slope[n] = slope[n] * offset + (real)n * slope[n - 1];
        slope[0] = slope[0] * offset + row[i];
    }
}

/* Row a holds the mesh cells along axis a for a Cartesian step. */
FORMULA void mesh_metric(const int grid[3], const step_geometry *geometry, real to_mesh[9]) {
    UNROLLED
    for (int i = 0; i < 9; i++) {
        const int cells = grid[i / 3];
        to_mesh[i] = (real)cells * (real)geometry->reciprocal[i];
    }
}

/* M T M', for a matrix M whose entry (a, b) is at a row_step + b column_step. */
FORMULA void change_basis(const real matrix[9], int row_step, int column_step, const real tensor[6],
                          real out[6]) {
    real row[3][3], half[3];
    UNROLLED
    for (int i = 0; i < 9; i++)
        row[i / 3][i % 3] = matrix[i / 3 * row_step + i % 3 * column_step];
    UNROLLED
    for (int a = 0; a < 3; a++) {
        tensor_times(tensor, row[a], half);
        UNROLLED
        for (int b = a; b < 3; b++)
            out[tensor_slot(a, b)] = dot(half, row[b]);
    }
}

/* The source with its moments along the mesh's axes, and none above the rank. */
FORMULA void source_on_mesh(int rank, const real to_mesh[9], const real *source,
                            real out[SOURCE_PARTS]) {
    UNROLLED
    for (int part = 0; part < SOURCE_PARTS; part++)
        out[part] = part == SOURCE_CHARGE ? source[part] : 0;
    UNROLLED
    for (int a = 0; a < 3; a++)
        if (rank > 0)
            out[SOURCE_DIPOLE + a] = dot(to_mesh + 3 * a, source + SOURCE_DIPOLE);
    if (rank > 1)
        change_basis(to_mesh, 3, 1, source + SOURCE_QUADRUPOLE, out + SOURCE_QUADRUPOLE);
}

/* For a row of the stencil: its shares are these times the window's slopes along z. */
FORMULA void row_shares(const real *on_mesh, const real x[SLOPES], const real y[SLOPES],
                        real share[3]) {
    const real *dipole = on_mesh + SOURCE_DIPOLE, *Q = on_mesh + SOURCE_QUADRUPOLE;
    share[0] = (on_mesh[SOURCE_CHARGE] * x[0] + dipole[0] * x[1] + Q[0] * x[2]) * y[0] +
               (dipole[1] * x[0] + 2 * Q[3] * x[1]) * y[1] + Q[1] * x[0] * y[2];
    share[1] = (dipole[2] * x[0] + 2 * Q[4] * x[1]) * y[0] + 2 * Q[5] * x[0] * y[1];
    share[2] = Q[2] * x[0] * y[0];
}

/* A potential's derivatives along the mesh's axes, by their orders in x, y and z. */
enum { TAYLOR_X = SLOPES * SLOPES, TAYLOR_Y = SLOPES, TAYLOR_TERMS = SLOPES * TAYLOR_X };

HOST_DEVICE int taylor_step(int axis) {
    return axis == 0 ? (int)TAYLOR_X : axis == 1 ? (int)TAYLOR_Y : 1;
}

/* Adds a stencil's points that share one node along z. The column starts at that node; the offsets
 * of the others, and their slopes, are by their place in the stencil. */
FORMULA void gather_column(int top, int order, const real *column, const int *x_offset,
                           const int *y_offset, const real (*x)[SLOPES], const real (*y)[SLOPES],
                           const real z[SLOPES], real taylor[TAYLOR_TERMS]) {
    real plane[TAYLOR_X];
    UNROLLED
    for (int n = 0; n < TAYLOR_X; n++)
        plane[n] = 0;
    for (int i = 0; i < order; i++) {
        real line[SLOPES] = {0, 0, 0, 0};
        for (int j = 0; j < order; j++) {
            const real potential = column[x_offset[i] + y_offset[j]];
            UNROLLED
            for (int b = 0; b < SLOPES; b++)
                if (b <= top)
                    line[b] += y[j][b] * potential;
        }
        UNROLLED
        for (int n = 0; n < TAYLOR_X; n++)
            if (n / SLOPES + n % SLOPES <= top)
                plane[n] += x[i][n / SLOPES] * line[n % SLOPES];
    }
    UNROLLED
    for (int n = 0; n < TAYLOR_X; n++)
        UNROLLED
    for (int c = 0; c < SLOPES; c++)
        if (n / SLOPES + n % SLOPES + c <= top)
            taylor[n * SLOPES + c] += plane[n] * z[c];
}

/* The source's energy in a potential, or in one of its derivatives if taylor starts there. */
FORMULA real energy_in(int rank, const real *on_mesh, const real *taylor) {
    real energy = on_mesh[SOURCE_CHARGE] * taylor[0];
    UNROLLED
    for (int a = 0; a < 3; a++) {
        if (rank > 0)
            energy += on_mesh[SOURCE_DIPOLE + a] * taylor[taylor_step(a)];
        UNROLLED
        for (int b = a; b < 3; b++)
            if (rank > 1)
                energy += (real)(a == b ? 1 : 2) * on_mesh[SOURCE_QUADRUPOLE + tensor_slot(a, b)] *
                          taylor[taylor_step(a) + taylor_step(b)];
    }
    return energy;
}

/* Sets all of a mesh's effect but its virial. */
FORMULA void set_mesh_effect(multipole_detail detail, const real to_mesh[9], const real *source,
                             const real taylor[TAYLOR_TERMS], real *effect) {
    real on_mesh[SOURCE_PARTS], along[3], hessian[6];
    source_on_mesh(detail.rank, to_mesh, source, on_mesh);
    if (detail.level != DETAIL_RESPONSE) {
        UNROLLED
        for (int a = 0; a < 3; a++)
            along[a] = -energy_in(detail.rank, on_mesh, taylor + taylor_step(a));
        transform(along, to_mesh, effect + EFFECT_FORCE);
    }
    if (detail.level == DETAIL_FORCES)
        return;
    UNROLLED
    for (int a = 0; a < 3; a++) {
        along[a] = taylor[taylor_step(a)];
        UNROLLED
        for (int b = a; b < 3; b++)
            hessian[tensor_slot(a, b)] = taylor[taylor_step(a) + taylor_step(b)];
    }
    effect[EFFECT_POTENTIAL] = taylor[0];
    transform(along, to_mesh, effect + EFFECT_GRADIENT);
    if (detail.level != DETAIL_ALL)
        return;
    effect[EFFECT_ENERGY] = energy_in(detail.rank, on_mesh, taylor);
    change_basis(to_mesh, 1, 3, hessian, effect + EFFECT_HESSIAN);
}

/* Strain changes the wave vectors, but not the moments that they meet. So a pair's virial has,
 * beside the influence function's part, the energy of each site's strained source in the other's
 * potential. This is that source, for one slot of the virial. */
FORMULA void strain_source(const real *source, int slot, real out[SOURCE_PARTS]) {
    real strain[6], half[3][3];
    UNROLLED
    for (int v = 0; v < 6; v++)
        strain[v] = v != slot ? 0 : v < 3 ? 1 : (real)0.5;
    UNROLLED
    for (int b = 0; b < 3; b++) {
        const real *Q = source + SOURCE_QUADRUPOLE;
        const real column[3] = {Q[tensor_slot(0, b)], Q[tensor_slot(1, b)], Q[tensor_slot(2, b)]};
        tensor_times(strain, column, half[b]);
    }
    out[SOURCE_CHARGE] = out[SOURCE_VARIANCE] = out[SOURCE_STRENGTH] = 0;
    tensor_times(strain, source + SOURCE_DIPOLE, out + SOURCE_DIPOLE);
    UNROLLED
    for (int i = 0; i < 9; i++)
        out[SOURCE_QUADRUPOLE + tensor_slot(i / 3, i % 3)] =
            half[i / 3][i % 3] + half[i % 3][i / 3];
}

/* In place of a slot: the sources as they are. */
enum { UNSTRAINED = -1 };

/* With a charge of this square, an entry's virial is the factor from its charge to the mesh whose
 * energy at a site is the influence function's part of that site's virial, counted twice. */
HOST_DEVICE int virial_square(const int grid[3], int z) {
    return z == 0 || 2 * z == grid[2] ? 2 : 1;
}

/* The plain sum. Complex numbers go as two reals. */

/* A source's structure factor at a wave vector, given the phase there. */
FORMULA void structure_factor(int rank, const real *source, const real k[3], real cosine, real sine,
                              real out[2]) {
    real along[3] = {0, 0, 0}, turned[3];
    project(rank, source, k, along, turned);
    out[0] = (along[0] - along[2]) * cosine - along[1] * sine;
    out[1] = (along[0] - along[2]) * sine + along[1] * cosine;
}

/* What a mode leaves for the sites: all sources' structure factor, the factor from there to the
 * potential, and an amplitude for each slot of the virial. */
enum { WAVE_FACTOR = 2, WAVE_VIRIAL = 4, WAVE_PARTS = WAVE_VIRIAL + 2 * 6 };

/* Until it is solved, the wave's amplitudes are the structure factors of the strained sources. */
FORMULA void add_to_wave(int rank, bool is_strained, const real *source, const real k[3],
                         real cosine, real sine, real wave[WAVE_PARTS]) {
    real own[2], strained[SOURCE_PARTS];
    structure_factor(rank, source, k, cosine, sine, own);
    wave[0] += own[0];
    wave[1] += own[1];
    if (!is_strained || rank == 0)
        return;
    UNROLLED
    for (int slot = 0; slot < 6; slot++) {
        strain_source(source, slot, strained);
        structure_factor(rank, strained, k, cosine, sine, own);
        wave[WAVE_VIRIAL + 2 * slot] += own[0];
        wave[WAVE_VIRIAL + 2 * slot + 1] += own[1];
    }
}

/* Also adds to the sums. */
FORMULA void solve_wave(const curve *filter, const truncation *range, const step_geometry *geometry,
                        const int mode[3], const real k[3], real wave[WAVE_PARTS],
                        real sums[SUMS]) {
    real unit[SUMS] = {0, 0, 0, 0, 0, 0, 0, 0};
    wave[WAVE_FACTOR] = influence(filter, range, geometry, mode, k, (real)geometry->inverse_volume,
                                  (real)copies_of(mode), (real)1, true, unit);
    UNROLLED
    for (int s = 0; s < SUMS; s++)
        sums[s] += unit[s] * (wave[0] * wave[0] + wave[1] * wave[1]);
    UNROLLED
    for (int n = 0; n < 2 * 6; n++)
        wave[WAVE_VIRIAL + n] =
            wave[WAVE_FACTOR] * wave[WAVE_VIRIAL + n] + 2 * unit[SUM_VIRIAL + n / 2] * wave[n % 2];
}

FORMULA void add_wave_effect(multipole_detail detail, const real *source, const real k[3],
                             real cosine, real sine, const real wave[WAVE_PARTS], real *effect) {
    const real re = wave[0] * cosine + wave[1] * sine, im = wave[0] * sine - wave[1] * cosine;
    const real factor = wave[WAVE_FACTOR];
    real overlap[2];
    structure_factor(detail.rank, source, k, re, im, overlap);
    effect[EFFECT_POTENTIAL] += factor * re;
    UNROLLED
    for (int c = 0; c < 3; c++) {
        effect[EFFECT_FORCE + c] += factor * overlap[1] * k[c];
        effect[EFFECT_GRADIENT + c] -= factor * im * k[c];
    }
    if (detail.level != DETAIL_ALL)
        return;
    effect[EFFECT_ENERGY] += factor * overlap[0];
    add_outer(-factor * re, k, k, effect + EFFECT_HESSIAN);
    real own[2];
    structure_factor(detail.rank, source, k, cosine, sine, own);
    UNROLLED
    for (int n = 0; n < 2 * 6; n++)
        effect[EFFECT_VIRIAL + n / 2] += wave[WAVE_VIRIAL + n] * own[n % 2];
}

#endif
