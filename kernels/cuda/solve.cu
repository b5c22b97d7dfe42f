/* Multiplies the half spectrum by the influence function. That is computed here from the step's
 * cell and three tables along the axes, so a changing cell costs nothing. P3M's sums over aliases
 * are stored, and renewed here when the cell has changed. CPU twin: cpu/mesh.c. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/math/p3m.h"

namespace {

/* As many as an H100 runs at once, so that each thread converts the cell only once. */
constexpr int MOST_BLOCKS = 528;
static_assert(MOST_BLOCKS <= MAX_SUM_ROWS);

/* The general one also does P3M and truncation, which take more registers. */
enum solver { SOLVER_PLAIN, SOLVER_GENERAL, SOLVER_DISPERSION };

template <typename real, solver SOLVER>
SHARED real weight_of(const device_channel &channel, const real reciprocal[9], unsigned entry,
                      const int index[3], const int mode[3]) {
    const real *along[3];
    for (int axis = 0; axis < 3; axis++)
        along[axis] = static_cast<const real *>(channel.deconvolution[axis]);
    real *stored = static_cast<real *>(channel.optimal_weight);
    if (SOLVER != SOLVER_GENERAL || !stored)
        return along[0][index[0]] * along[1][index[1]] * along[2][index[2]];
    if (channel.state->step.flags & STEP_NEW_CELL)
        stored[entry] = optimal_weight<real>(along, channel.grid, mode, reciprocal, channel.is_ik);
    return stored[entry];
}

template <typename real>
SHARED void differentiate(const device_channel &channel, const real reciprocal[9], unsigned entry,
                          const int index[3], device_complex<real> potential) {
    real k[3];
    ik_vector(channel.grid, index, reciprocal, k);
    for (int c = 0; c < 3; c++)
        static_cast<device_complex<real> *>(channel.field_spectrum[c])[entry] = {
            k[c] * potential.im, -k[c] * potential.re};
}

template <typename real, solver SOLVER>
__global__ void __launch_bounds__(BLOCK, is_float<real> &&SOLVER != SOLVER_GENERAL ? 4 : 2)
    solve_mesh(const __grid_constant__ device_channel channel) {
    const step_input &step = channel.state->step;
    const bool wants_energy = step.flags & STEP_ENERGY;
    const real inverse_volume = (real)geometry_of(channel).inverse_volume;
    const real unit =
        1 / (real)channel.state->grid_scale[channel.pass]; /* undoes the fixed point */
    const truncation *range =
        SOLVER == SOLVER_GENERAL ? truncation_if_any(&channel.range) : nullptr;
    real reciprocal[9], sums[SUMS] = {};
    convert_matrix(geometry_of(channel).reciprocal, reciprocal);

    device_complex<real> *spectrum = static_cast<device_complex<real> *>(channel.spectrum);
    const unsigned depth = channel.grid[2] / 2 + 1,
                   entries = channel.grid[0] * channel.grid[1] * depth;
    const unsigned first = blockIdx.x * BLOCK + threadIdx.x, stride = gridDim.x * BLOCK;
    device_complex<real> next = first < entries ? spectrum[first] : device_complex<real>{};
    for (unsigned entry = first; entry < entries; entry += stride) {
        const device_complex<real> rho = {unit * next.re, unit * next.im};
        if (entry + stride < entries) /* in flight during this entry's arithmetic */
            next = spectrum[entry + stride];
        const unsigned row = entry / depth, plane = row / channel.grid[1];
        const int index[3] = {(int)plane, (int)(row - plane * channel.grid[1]),
                              (int)(entry - row * depth)};
        int mode[3];
        real k[3];
        mode_of_entry(channel.grid, index[0], index[1], index[2], mode);
        wave_vector(mode, reciprocal, k);
        const real weight = weight_of<real, SOLVER>(channel, reciprocal, entry, index, mode);
        const real copies = index[2] == 0 || 2 * index[2] == channel.grid[2] ? 1 : 2;
        const real power = copies * (rho.re * rho.re + rho.im * rho.im);
        const real factor = SOLVER == SOLVER_DISPERSION
                                ? dispersion_influence((real)channel.beta2, k, inverse_volume,
                                                       weight, power, wants_energy, sums)
                                : influence(&channel.filter, range, &geometry_of(channel), mode, k,
                                            inverse_volume, weight, power, wants_energy, sums);
        const device_complex<real> potential = {factor * rho.re, factor * rho.im};
        spectrum[entry] = potential;
        if (SOLVER == SOLVER_GENERAL && channel.is_ik)
            differentiate(channel, reciprocal, entry, index, potential);
    }
    if (wants_energy)
        write_sum_row(sums, channel.mesh_rows);
}

} // namespace

int solve_row_count(const device_channel *channel) {
    return blocks_for((size_t)channel->grid[0] * channel->grid[1] * (channel->grid[2] / 2 + 1),
                      BLOCK, MOST_BLOCKS);
}

cudaError_t launch_solve(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        using real = decltype(zero);
        const bool is_general = channel->optimal_weight || channel->range.boundary;
        const auto solve = channel->which == CHANNEL_VDW ? solve_mesh<real, SOLVER_DISPERSION>
                           : is_general                  ? solve_mesh<real, SOLVER_GENERAL>
                                                         : solve_mesh<real, SOLVER_PLAIN>;
        solve<<<channel->mesh_row_count, BLOCK, 0, stream>>>(*channel);
    });
}
