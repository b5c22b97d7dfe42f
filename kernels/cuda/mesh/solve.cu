/* Solves on the spectrum that cuFFT has made. */
#include "kernels/cuda/mesh/solve.cuh"

namespace {

/* As many as an H100 runs at once, so that each thread converts the cell only once. */
constexpr int MOST_BLOCKS = 528;

template <typename real>
HOST_DEVICE void differentiate(const device_channel &channel, const real reciprocal[9],
                               unsigned entry, const int index[3], device_complex<real> potential) {
    real k[3];
    ik_vector(channel.mesh.grid, index, reciprocal, k);
    for (int c = 0; c < 3; c++)
        static_cast<device_complex<real> *>(channel.mesh.field_spectrum[c])[entry] = {
            k[c] * potential.im, -k[c] * potential.re};
}

template <typename real, solver_kind KIND>
__global__ void __launch_bounds__(BLOCK, !is_float<real>          ? 2
                                         : KIND == SOLVER_GENERAL ? 3
                                                                  : 4)
    solve_mesh(const __grid_constant__ device_channel channel) {
    solver<real, KIND> solve(channel);
    device_complex<real> *spectrum =
        static_cast<device_complex<real> *>(channel.reciprocal.spectrum);
    const unsigned depth = channel.mesh.grid[2] / 2 + 1,
                   entries = channel.mesh.grid[0] * channel.mesh.grid[1] * depth;
    const unsigned first = blockIdx.x * BLOCK + threadIdx.x, stride = gridDim.x * BLOCK;
    device_complex<real> next = first < entries ? spectrum[first] : device_complex<real>{};
    for (unsigned entry = first; entry < entries; entry += stride) {
        const device_complex<real> rho = solve.in_charges(next);
        if (entry + stride < entries) /* in flight during this entry's arithmetic */
            next = spectrum[entry + stride];
        const unsigned row = entry / depth, plane = row / channel.mesh.grid[1];
        const int index[3] = {(int)plane, (int)(row - plane * channel.mesh.grid[1]),
                              (int)(entry - row * depth)};
        const real factor = solve.factor_of(entry, index, rho.re * rho.re + rho.im * rho.im);
        const device_complex<real> potential = spectrum[entry] = {factor * rho.re, factor * rho.im};
        if (KIND == SOLVER_GENERAL && channel.mesh.is_ik)
            differentiate(channel, solve.reciprocal, entry, index, potential);
    }
    solve.write_sums();
}

} // namespace

int solve_row_count(const device_channel *channel) {
    return blocks_for((size_t)channel->mesh.grid[0] * channel->mesh.grid[1] *
                          (channel->mesh.grid[2] / 2 + 1),
                      BLOCK, MOST_BLOCKS);
}

cudaError_t launch_solve(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        with_solver(*channel, [&](auto kind) {
            solve_mesh<decltype(zero), kind()>
                <<<channel->reciprocal.out.row_count, BLOCK, 0, stream>>>(*channel);
        });
    });
}
