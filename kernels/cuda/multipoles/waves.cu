/* The effects of the plain sum: a warp for each wave vector, then a warp for each atom.
 * CPU twin: cpu/multipoles/far.c. */
#include "kernels/cuda/multipoles/effects.cuh"

namespace {

template <typename real>
using device_wave = device_row<real, WAVE_PARTS>;

template <typename real>
__global__ void __launch_bounds__(BLOCK)
    solve_waves(const __grid_constant__ device_channel channel,
                const __grid_constant__ effect_stage stage, device_wave<real> *waves) {
    await_earlier_kernels(channel.state);
    const uint32_t flags = channel.state->step.flags;
    const bool is_strained = stage.detail.level == DETAIL_ALL && (flags & STEP_ATOM_VIRIALS);
    real reciprocal[9], sums[SUMS] = {};
    convert_matrix(geometry_of(channel).reciprocal, reciprocal);
    for (int m = blockIdx.x * WARPS + warp_in_block(); m < channel.reciprocal.modes;
         m += gridDim.x * WARPS) {
        const int *mode = channel.reciprocal.mode + 3 * m;
        device_wave<real> wave = {};
        real k[3];
        wave_vector(mode, reciprocal, k);
        for (int i = threadIdx.x % WARP; i < channel.atoms; i += WARP) {
            real sine, cosine;
            phase_of(mode, atoms_of<real>(channel)[i], &sine, &cosine);
            add_to_wave(stage.detail.rank, is_strained, source_of<real>(channel, stage, i).part, k,
                        cosine, sine, wave.part);
        }
#pragma unroll
        for (int part = 0; part < WAVE_PARTS; part++)
            if (part < WAVE_FACTOR || is_strained)
                wave.part[part] = sum_over_lanes(wave.part[part]);
        if (threadIdx.x % WARP != 0)
            continue;
        solve_wave(&channel.reciprocal.filter, truncation_if_any(&channel.reciprocal.range),
                   &geometry_of(channel), mode, k, wave.part, sums);
        waves[m] = wave;
    }
    if (flags & STEP_ENERGY)
        write_sum_row(sums, channel.reciprocal.out.rows);
}

template <typename real>
__global__ void __launch_bounds__(BLOCK)
    sum_wave_effects(const __grid_constant__ device_channel channel,
                     const __grid_constant__ effect_stage stage, const device_wave<real> *waves) {
    await_earlier_kernels(channel.state);
    const int index = blockIdx.x * WARPS + warp_in_block();
    if (index >= channel.atoms || !stage.is_wanted(index))
        return;
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    const device_source<real> own = source_of<real>(channel, stage, index);
    device_effect<real> effect = {};
    real reciprocal[9];
    convert_matrix(geometry_of(channel).reciprocal, reciprocal);
    for (int m = threadIdx.x % WARP; m < channel.reciprocal.modes; m += WARP) {
        const int *mode = channel.reciprocal.mode + 3 * m;
        real sine, cosine, k[3];
        wave_vector(mode, reciprocal, k);
        phase_of(mode, atom, &sine, &cosine);
        add_wave_effect(stage.detail, own.part, k, cosine, sine, waves[m].part, effect.part);
    }
    sum_effect(stage.detail.level, 1, WARP, effect);
    if (threadIdx.x % WARP == 0)
        store_effect(stage, stage.detail.level, index, own, effect);
}

} // namespace

cudaError_t launch_wave_effects(const effect_order *order, cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    const effect_stage stage(*order, FROM_FAR);
    return with_precision(channel, [&](auto zero) {
        using real = decltype(zero);
        auto *waves = static_cast<device_wave<real> *>(order->all->wave);
        launch(channel.traits, solve_waves<real>, {channel.reciprocal.out.row_count, BLOCK}, stream,
               channel, stage, waves);
        launch(channel.traits, sum_wave_effects<real>, {blocks_for(channel.atoms, WARPS), BLOCK},
               stream, channel, stage, waves);
    });
}
