/* Multiplies the half spectrum by the influence function. That is computed here from the step's
 * cell and three tables along the axes, so a changing cell costs nothing. CPU twin: cpu/mesh.c. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/math/mode.h"

namespace {

/* As many as an H100 runs at once, so that each thread converts the cell only once. */
constexpr int MOST_BLOCKS = 528;
static_assert(MOST_BLOCKS <= MAX_SUM_ROWS);

template <typename real>
__global__ void __launch_bounds__(BLOCK, is_float<real> ? 4 : 2)
    solve_mesh(const __grid_constant__ device_job job) {
    const step_input &step = job.state->step;
    const bool wants_energy = step.flags & STEP_ENERGY;
    const real inverse_volume = (real)step.geometry.inverse_volume;
    const real unit = 1 / (real)job.state->grid_scale; /* undoes the fixed point */
    real reciprocal[9], sums[SUMS] = {};
    convert_matrix(step.geometry.reciprocal, reciprocal);

    device_complex<real> *spectrum = static_cast<device_complex<real> *>(job.spectrum);
    const unsigned depth = job.grid[2] / 2 + 1, entries = job.grid[0] * job.grid[1] * depth;
    const unsigned first = blockIdx.x * BLOCK + threadIdx.x, stride = gridDim.x * BLOCK;
    device_complex<real> next = first < entries ? spectrum[first] : device_complex<real>{};
    for (unsigned entry = first; entry < entries; entry += stride) {
        const device_complex<real> rho = {unit * next.re, unit * next.im};
        if (entry + stride < entries) /* in flight during this entry's arithmetic */
            next = spectrum[entry + stride];
        const unsigned row = entry / depth, plane = row / job.grid[1];
        const int index[3] = {(int)plane, (int)(row - plane * job.grid[1]),
                              (int)(entry - row * depth)};
        int mode[3];
        real k[3], weight = 1;
        mode_of_entry(job.grid, index[0], index[1], index[2], mode);
        wave_vector(mode, reciprocal, k);
        for (int axis = 0; axis < 3; axis++)
            weight *= static_cast<const real *>(job.deconvolution[axis])[index[axis]];
        const real copies = index[2] == 0 || 2 * index[2] == job.grid[2] ? 1 : 2;
        const real factor =
            influence(&job.filter, k, inverse_volume, weight,
                      copies * (rho.re * rho.re + rho.im * rho.im), wants_energy, sums);
        spectrum[entry] = {factor * rho.re, factor * rho.im};
    }
    if (wants_energy)
        write_sum_row(sums, job.mesh_rows);
}

} // namespace

int solve_row_count(const device_job *job) {
    return blocks_for((size_t)job->grid[0] * job->grid[1] * (job->grid[2] / 2 + 1), BLOCK,
                      MOST_BLOCKS);
}

cudaError_t launch_solve(const device_job *job, cudaStream_t stream) {
    return with_precision(*job, [&](auto zero) {
        solve_mesh<decltype(zero)><<<job->mesh_row_count, BLOCK, 0, stream>>>(*job);
    });
}
