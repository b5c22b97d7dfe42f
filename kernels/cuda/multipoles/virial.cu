/* Makes the spectrum of the mesh whose energy at a site is one slot of that site's virial. It takes
 * the sources' spectrum, and the strained ones'. CPU twin: cpu/multipoles/far.c. */
#include "kernels/cuda/mesh/solve.cuh"
#include "kernels/cuda/multipoles/effects.cuh"

namespace {

template <typename real, solver_kind KIND>
__global__ void __launch_bounds__(BLOCK)
    solve_virial(const __grid_constant__ device_channel channel, device_complex<real> *strained,
                 bool has_moments, int slot) {
    const int *grid = channel.mesh.grid;
    const unsigned depth = grid[2] / 2 + 1, entry = blockIdx.x * BLOCK + threadIdx.x;
    const unsigned row = entry / depth, plane = row / grid[1];
    if (plane >= grid[0])
        return;
    const int index[3] = {(int)plane, (int)(row - plane * grid[1]), (int)(entry - row * depth)};
    solver<real, KIND> solve(channel, true);
    const real factor = solve.factor_of(entry, index, (real)virial_square(grid, index[2]));
    real of_virial = 0;
#pragma unroll
    for (int v = 0; v < 6; v++)
        of_virial = v == slot ? solve.sums[SUM_VIRIAL + v] : of_virial;
    const device_complex<real> rho =
        solve.in_charges(static_cast<device_complex<real> *>(channel.reciprocal.spectrum)[entry]);
    const device_complex<real> moments =
        has_moments ? solve.in_charges(strained[entry]) : device_complex<real>{};
    strained[entry] = {of_virial * rho.re + factor * moments.re,
                       of_virial * rho.im + factor * moments.im};
}

} // namespace

cudaError_t launch_solve_virial(const effect_order *order, int slot, cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    const int *grid = channel.mesh.grid;
    const int blocks = blocks_for((size_t)grid[0] * grid[1] * (grid[2] / 2 + 1), BLOCK);
    return with_precision(channel, [&](auto zero) {
        using real = decltype(zero);
        with_solver(channel, [&](auto kind) {
            solve_virial<real, kind()><<<blocks, BLOCK, 0, stream>>>(
                channel,
                static_cast<device_complex<real> *>(order->all->virial_spectrum[channel.which]),
                order->detail.rank > 0, slot);
        });
    });
}
