/* The direct sum of an open system: every unlisted pair, from both ends. Its "sorted" positions
 * keep the caller's order. CUDA twin: cuda/pairs/direct.cu. */
#include "kernels/cpu/instance.h"

#include <string.h>

typedef struct gathered {
    double field[4], sums[SUMS];
    double closest; /* squared, of the charged atoms */
} gathered;

/* The padded cell is more than twice as wide as the system, so the nearest image is the atom. */
static void unwrap(const cpu_channel *self, const double point[3], double position[3]) {
    double s[3];
    for (int c = 0; c < 3; c++) {
        s[c] = point[c] - self->fractional[0][c];
        s[c] -= rint(s[c]);
    }
    transform(s, self->geometry->cell, position);
}

VECTORISED static void add_range(const cpu_channel *self, const double at[3], int first, int end,
                                 gathered *out) {
    const double *x = self->sorted_position[0], *y = self->sorted_position[1],
                 *z = self->sorted_position[2], *charge = self->charge;
    double ex = 0, ey = 0, ez = 0, potential = 0, xx = 0, yy = 0, zz = 0, xy = 0, xz = 0, yz = 0;
    double closest = out->closest;
#pragma omp simd reduction(+ : ex, ey, ez, potential, xx, yy, zz, xy, xz, yz) reduction(min : closest)
    for (int j = first; j < end; j++) {
        const double dx = at[0] - x[j], dy = at[1] - y[j], dz = at[2] - z[j];
        const double r2 = dx * dx + dy * dy + dz * dz, inverse = inverse_distance(r2);
        const double force_over_r = charge[j] * inverse * inverse * inverse;
        potential += charge[j] * inverse;
        ex += force_over_r * dx, ey += force_over_r * dy, ez += force_over_r * dz;
        xx += force_over_r * dx * dx, yy += force_over_r * dy * dy, zz += force_over_r * dz * dz;
        xy += force_over_r * dx * dy, xz += force_over_r * dx * dz, yz += force_over_r * dy * dz;
        closest = ((charge[j] != 0) & (r2 < closest)) ? r2 : closest;
    }
    const double field[4] = {ex, ey, ez, potential},
                 sums[SUMS] = {potential, 0, xx, yy, zz, xy, xz, yz};
    for (int c = 0; c < 4; c++)
        out->field[c] += field[c];
    for (int s = 0; s < SUMS; s++)
        out->sums[s] += sums[s];
    out->closest = closest;
}

/* Takes a range that holds neither the atom nor a listed partner. */
static step_problem add_unlisted(const cpu_channel *self, int atom, int first, int end,
                                 gathered *out) {
    const double at[3] = {self->sorted_position[0][atom], self->sorted_position[1][atom],
                          self->sorted_position[2][atom]};
    out->closest = INFINITY;
    add_range(self, at, first, end, out);
    for (int j = first; j < end && out->closest <= COINCIDENT_R2 && self->charge[atom] != 0; j++) {
        gathered one = {.closest = INFINITY};
        add_range(self, at, j, j + 1, &one);
        if (one.closest <= 2 * COINCIDENT_R2)
            return cpu_overlap(self, atom, j);
    }
    return NO_PROBLEM;
}

static step_problem add_atom(cpu_channel *self, int atom, double totals[SUMS]) {
    const listed_pairs *listed = self->work->listed;
    step_problem problem = NO_PROBLEM;
    gathered all = {0};
    for (int first = 0, p = listed->start[atom]; first < self->work->atoms;) {
        int end = p < listed->start[atom + 1] ? listed->partner[p] : self->work->atoms;
        if (first <= atom && atom < end)
            end = atom;
        else
            p++;
        problem = lesser_problem(problem, add_unlisted(self, atom, first, end, &all));
        first = end + 1;
    }
    for (int c = 0; c < 4; c++)
        self->field[atom][c] += all.field[c];
    for (int s = 0; s < SUMS; s++)
        totals[s] += self->charge[atom] * all.sums[s];
    return problem;
}

step_problem cpu_direct(cpu_channel *self) {
    const int atoms = self->work->atoms, chunks = cpu_chunks(atoms);
    for (int i = 0; i < atoms; i++) {
        double position[3];
        unwrap(self, self->fractional[i], position);
        for (int c = 0; c < 3; c++)
            self->sorted_position[c][i] = position[c];
    }
    step_problem problem = NO_PROBLEM;
#pragma omp parallel for reduction(min : problem) if (chunks > 2)
    for (int chunk = 0; chunk < chunks; chunk++) {
        double sums[SUMS] = {0};
        for (int atom = chunk * CPU_CHUNK; atom < cpu_chunk_end(chunk, atoms); atom++)
            problem = lesser_problem(problem, add_atom(self, atom, sums));
        memcpy(self->partial[chunk], sums, sizeof sums);
    }
    cpu_add_partials(self, chunks, self->sums->pairs);
    return problem;
}
