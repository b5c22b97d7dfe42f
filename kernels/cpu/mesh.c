/* The mesh pipeline (Essmann et al. 1995): spread, transform, multiply, transform back, gather.
 * CUDA twins: cuda/mesh/spread.cu, cuda/mesh/transform.cu, cuda/mesh/solve.cuh and
 * cuda/mesh/gather.cuh. */
#include "kernels/cpu/instance.h"
#include "kernels/math/p3m.h"
#include "protocol/model/bounds.h"

#include <string.h>

typedef struct stencil {
    int node[3][MAX_ORDER];
    double weight[3][MAX_ORDER], slope[3][MAX_ORDER];
} stencil;

/* The atom's first node along one axis, and its offset as the window takes it. */
int cpu_locate(const job_channel *work, const double fractional[3], int axis, double *offset) {
    double s = work->mesh_shift / work->grid[axis];
    for (int c = 0; c < 3; c++)
        s += fractional[c] * work->to_mesh[3 * c + axis];
    const double place = (s - floor(s)) * work->grid[axis];
    const int node = (int)place;
    *offset = place - node - 0.5;
    return node < work->grid[axis] ? node : 0;
}

static void make_stencil(const job_channel *work, const double fractional[3], stencil *out) {
    for (int axis = 0; axis < 3; axis++) {
        double offset;
        const int first = cpu_locate(work, fractional, axis, &offset), edge = work->grid[axis];
        for (int j = 0; j < work->order; j++) {
            out->node[axis][j] = first + j < edge ? first + j : first + j - edge;
            window_at(work->window->value + j * (work->order + 1), work->order, offset,
                      &out->weight[axis][j], &out->slope[axis][j]);
        }
    }
}

static size_t row_of(const job_channel *work, const stencil *at, int i, int j) {
    const int *grid = work->grid;
    return ((size_t)at->node[0][i] * grid[1] + at->node[1][j]) * grid[2];
}

/* Slabs are a stencil thick and even in number, so every other one can be spread at once. */
int cpu_slab_count(const job_channel *work) {
    const int pairs = work->grid[0] / work->order / 2;
    return pairs ? 2 * pairs : 1;
}

static int slab_of(const cpu_channel *self, int atom) {
    double offset;
    return cpu_locate(self->work, self->fractional[atom], 0, &offset) * self->slabs /
           self->work->grid[0];
}

void cpu_sort_into_slabs(cpu_channel *self) {
    int *start = self->slab_start;
    memset(start, 0, ((size_t)self->slabs + 2) * sizeof *start);
    for (int i = 0; i < self->work->atoms; i++)
        start[slab_of(self, i) + 2]++;
    for (int slab = 2; slab <= self->slabs; slab++)
        start[slab] += start[slab - 1];
    for (int k = 0; k < self->work->atoms; k++)
        self->slab_order[start[slab_of(self, self->order[k]) + 1]++] = self->order[k];
}

static void spread_charge(cpu_channel *self, int atom) {
    const int order = self->work->order;
    stencil at;
    make_stencil(self->work, self->fractional[atom], &at);
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++) {
            double *row = self->grid + row_of(self->work, &at, i, j);
            const double share = self->charge[atom] * at.weight[0][i] * at.weight[1][j];
            for (int k = 0; k < order; k++)
                row[at.node[2][k]] += share * at.weight[2][k];
        }
}

void cpu_spread_with(cpu_channel *self, void (*spread_atom)(cpu_channel *self, int atom)) {
    memset(self->grid, 0, grid_points(self->work) * sizeof *self->grid);
    for (int parity = 0; parity < 2; parity++) {
#pragma omp parallel for schedule(dynamic) if (self->work->atoms > CPU_WORTH_THREADS)
        for (int slab = parity; slab < self->slabs; slab += 2)
            for (int k = self->slab_start[slab]; k < self->slab_start[slab + 1]; k++)
                spread_atom(self, self->slab_order[k]);
    }
}

void cpu_spread(cpu_channel *self) {
    cpu_spread_with(self, spread_charge);
}

static double weight_of(cpu_channel *self, size_t entry, const int index[3], const int mode[3]) {
    const job_channel *work = self->work;
    const double *const along[3] = {work->deconvolution[0]->value, work->deconvolution[1]->value,
                                    work->deconvolution[2]->value};
    if (!work->is_optimal)
        return along[0][index[0]] * along[1][index[1]] * along[2][index[2]];
    if (self->system->step.flags & STEP_NEW_CELL)
        self->optimal_weight[entry] =
            optimal_weight(along, work->grid, mode, self->geometry->reciprocal, work->is_ik);
    return self->optimal_weight[entry];
}

static void differentiate(cpu_channel *self, size_t entry, const int index[3]) {
    double k[3];
    ik_vector(self->work->grid, index, self->geometry->reciprocal, k);
    for (int c = 0; c < 3; c++) {
        self->field_spectrum[c][entry][0] = k[c] * self->spectrum[entry][1];
        self->field_spectrum[c][entry][1] = -k[c] * self->spectrum[entry][0];
    }
}

HOST_DEVICE double mode_factor(cpu_channel *self, const int index[3], double square,
                               bool wants_energy, double sums[SUMS]) {
    const job_channel *work = self->work;
    const step_geometry *geometry = self->geometry;
    double k[3];
    int mode[3];
    mode_of_entry(work->grid, index[0], index[1], index[2], mode);
    wave_vector(mode, geometry->reciprocal, k);
    const double weight = weight_of(self, spectrum_entry(work, index), index, mode);
    const double power = (index[2] == 0 || 2 * index[2] == work->grid[2] ? 1 : 2) * square;
    if (self->sites)
        return dispersion_influence(work->potential.value[POTENTIAL_BETA2], k,
                                    geometry->inverse_volume, weight, power, wants_energy, sums);
    const curve filter = cpu_curve(work->filter);
    return influence(&filter, truncation_if_any(&work->range), geometry, mode, k,
                     geometry->inverse_volume, weight, power, wants_energy, sums);
}

double cpu_mode_factor(cpu_channel *self, const int index[3], double square, bool wants_energy,
                       double sums[SUMS]) {
    return mode_factor(self, index, square, wants_energy, sums);
}

static void solve_plane(cpu_channel *self, int x) {
    const job_channel *work = self->work;
    double sums[SUMS] = {0};
    for (int y = 0; y < work->grid[1]; y++)
        for (int z = 0; z <= work->grid[2] / 2; z++) {
            const int index[3] = {x, y, z};
            const size_t entry = spectrum_entry(work, index);
            double *rho = self->spectrum[entry];
            const double factor = mode_factor(self, index, rho[0] * rho[0] + rho[1] * rho[1],
                                              self->wants_energy, sums);
            rho[0] *= factor;
            rho[1] *= factor;
            if (work->is_ik)
                differentiate(self, entry, index);
        }
    memcpy(self->partial[x], sums, sizeof sums);
}

/* Returns the mesh's value at the stencil, and its slopes along the mesh's axes. */
HOST_DEVICE double interpolate(const job_channel *work, const double *grid, const stencil *at,
                               double along[3]) {
    double sum = along[0] = along[1] = along[2] = 0;
    for (int i = 0; i < work->order; i++)
        for (int j = 0; j < work->order; j++) {
            const double *row = grid + row_of(work, at, i, j);
            double value = 0, slope = 0;
            for (int k = 0; k < work->order; k++) {
                value += row[at->node[2][k]] * at->weight[2][k];
                slope += row[at->node[2][k]] * at->slope[2][k];
            }
            sum += at->weight[0][i] * at->weight[1][j] * value;
            along[0] += at->slope[0][i] * at->weight[1][j] * value;
            along[1] += at->weight[0][i] * at->slope[1][j] * value;
            along[2] += at->weight[0][i] * at->weight[1][j] * slope;
        }
    return sum;
}

void cpu_mesh_at(const cpu_channel *self, const double point[3], double field[4]) {
    const job_channel *work = self->work;
    stencil at;
    double along[3], gradient[3];
    make_stencil(work, point, &at);
    field[3] += interpolate(work, self->grid, &at, along);
    for (int axis = 0; axis < 3; axis++)
        along[axis] *= work->grid[axis];
    transform(along, self->geometry->reciprocal, gradient);
    for (int c = 0; c < 3; c++)
        field[c] += work->is_ik ? interpolate(work, self->field_grid[c], &at, along) : -gradient[c];
}

void cpu_solve(cpu_channel *self) {
    const job_channel *work = self->work;
    fft_forward(self->fft, self->grid, self->spectrum);
#pragma omp parallel for if (spectrum_points(work) > 4 * CPU_WORTH_THREADS)
    for (int x = 0; x < work->grid[0]; x++)
        solve_plane(self, x);
    cpu_add_partials(self, work->grid[0], self->sums->mesh);
    fft_backward(self->fft, self->spectrum, self->grid);
    for (int c = 0; c < 3 && work->is_ik; c++)
        fft_backward(self->fft, self->field_spectrum[c], self->field_grid[c]);
}

void cpu_gather(cpu_channel *self) {
#pragma omp parallel for if (self->work->atoms > CPU_WORTH_THREADS)
    for (int k = 0; k < self->work->atoms; k++) {
        double far[4] = {0};
        cpu_mesh_at(self, self->fractional[self->order[k]], far);
        cpu_add_far_field(self, self->order[k], far);
    }
}

void cpu_mesh(cpu_channel *self) {
    cpu_spread(self);
    cpu_end_stage(self->system, STAGE_SPREAD);
    cpu_solve(self);
    cpu_end_stage(self->system, STAGE_SOLVE);
    cpu_gather(self);
}
