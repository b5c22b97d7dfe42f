/* The plain Ewald sum (Ewald 1921): a warp for each wave vector, then a warp for each atom.
 * CPU twin: cpu/waves.c. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/math/mode.h"

namespace {

/* Leaves each mode's structure factor times the influence function, for k and -k together. */
template <typename real>
__global__ void __launch_bounds__(BLOCK)
    solve_modes(const __grid_constant__ device_channel channel) {
    const step_input &step = channel.state->step;
    const bool wants_energy = step.flags & STEP_ENERGY;
    const int lane = threadIdx.x % WARP;
    real reciprocal[9], sums[SUMS] = {};
    convert_matrix(geometry_of(channel).reciprocal, reciprocal);
    for (int m = blockIdx.x * WARPS + threadIdx.x / WARP; m < channel.reciprocal.modes;
         m += gridDim.x * WARPS) {
        const int *mode = channel.reciprocal.mode + 3 * m;
        real re = 0, im = 0, k[3];
        for (int i = lane; i < channel.atoms; i += WARP) {
            const device_atom<real> atom = atoms_of<real>(channel)[i];
            real sine, cosine;
            phase_of(mode, atom, &sine, &cosine);
            re += atom.charge * cosine;
            im += atom.charge * sine;
        }
        re = sum_over_lanes(re);
        im = sum_over_lanes(im);
        if (lane != 0)
            continue;
        wave_vector(mode, reciprocal, k);
        const real factor =
            influence(&channel.reciprocal.filter, truncation_if_any(&channel.reciprocal.range),
                      &geometry_of(channel), mode, k, (real)geometry_of(channel).inverse_volume,
                      (real)copies_of(mode), re * re + im * im, wants_energy, sums);
        static_cast<device_complex<real> *>(channel.reciprocal.spectrum)[m] = {factor * re,
                                                                               factor * im};
    }
    if (wants_energy)
        write_sum_row(sums, channel.reciprocal.out.rows);
}

template <typename real>
__global__ void __launch_bounds__(BLOCK) sum_modes(const __grid_constant__ device_channel channel) {
    const int index = blockIdx.x * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (index >= points_of(channel))
        return;
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    real potential = 0, along[3] = {}, reciprocal[9];
    for (int m = lane; m < channel.reciprocal.modes; m += WARP) {
        const device_complex<real> wave =
            static_cast<device_complex<real> *>(channel.reciprocal.spectrum)[m];
        real sine, cosine;
        phase_of(channel.reciprocal.mode + 3 * m, atom, &sine, &cosine);
        potential += wave.re * cosine + wave.im * sine;
        for (int axis = 0; axis < 3; axis++)
            along[axis] +=
                channel.reciprocal.mode[3 * m + axis] * (wave.re * sine - wave.im * cosine);
    }
    device_field<real> field;
    for (int axis = 0; axis < 3; axis++)
        along[axis] = (real)(2 * M_PI) * sum_over_lanes(along[axis]);
    convert_matrix(geometry_of(channel).reciprocal, reciprocal);
    transform(along, reciprocal, field.entry);
    field.entry[3] = sum_over_lanes(potential);
    if (lane == 0)
        static_cast<device_field<real> *>(channel.reciprocal.out.field)[index] = field;
}

} // namespace

int waves_row_count(const device_channel *channel) {
    return blocks_for(channel->reciprocal.modes, WARPS, MAX_SUM_ROWS);
}

cudaError_t launch_solve_modes(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        solve_modes<decltype(zero)>
            <<<channel->reciprocal.out.row_count, BLOCK, 0, stream>>>(*channel);
    });
}

cudaError_t launch_sum_modes(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        sum_modes<decltype(zero)>
            <<<blocks_for(channel->atoms, WARPS), BLOCK, 0, stream>>>(*channel);
    });
}
