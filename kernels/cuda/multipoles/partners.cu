/* The effects of an atom's listed partners, and of everyone in a direct sum.
 * CPU twin: cpu/multipoles/pairs.c. */
#include "kernels/cuda/multipoles/effects.cuh"
#include "kernels/cuda/pairs/listed.cuh"
#include "kernels/cuda/pairs/open_box.cuh"
#include "kernels/math/multipoles/ladder.h"

namespace {

HOST_DEVICE ladder_split split_of(const device_channel &channel, const effect_stage &stage) {
    return {stage.has_gaussian_split,
            {channel.pairs.form, channel.pairs.polynomial_terms, &channel.pairs.smooth}};
}

template <bool IS_TABULATED, typename real>
HOST_DEVICE void add_listed_vdw(const device_channel &channel, const real *potential,
                                pair_flavour flavour, int index, int p, const real d[3],
                                real *effect) {
    const listed_rules rules = {flavour, &geometry_of(channel), channel.terms, true};
    const auto *site = static_cast<const device_site<real> *>(channel.pairs.site);
    const int partner = channel.listed.partner[p];
    real mix[MIX_PARTS] = {
        0, 0, atoms_of<real>(channel)[index].charge * atoms_of<real>(channel)[partner].charge};
    if (IS_TABULATED) {
        const pair_tables *tables = &channel.pairs.tables;
        add_listed_table_effect(&rules, tables, potential, d,
                                type_pair_of(tables, site[index], site[partner]), mix[MIX_CHARGES],
                                (real)channel.listed.scale[p], effect);
        return;
    }
    mix_sites<1>(channel, potential, &site[index], site[partner], &mix);
    add_listed_vdw_effect(&rules, potential, d, mix, (real)channel.listed.scale[p],
                          (real)channel.listed.sigma2[p], effect);
}

/* A few lanes share an atom's partners. */
template <typename real, bool IS_TABULATED>
__global__ void __launch_bounds__(LIST_BLOCK)
    sum_listed_effects(const __grid_constant__ device_channel channel,
                       const __grid_constant__ effect_stage stage,
                       const __grid_constant__ device_potential<real> potential) {
    await_earlier_kernels(channel.state);
    if (is_in_vain(channel))
        return;
    const int lanes = channel.listed.lanes, lane = threadIdx.x & (lanes - 1);
    const int number = blockIdx.x * (LIST_BLOCK / lanes) + threadIdx.x / lanes,
              index = min(number, channel.atoms - 1);
    const bool is_wanted = index == number && stage.is_wanted(index);
    const ladder_split split = split_of(channel, stage);
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    const device_source<real> own = source_of<real>(channel, stage, index);
    device_effect<real> effect = {};
    real cell[9];
    convert_matrix(geometry_of(channel).cell, cell);
    const int end = is_wanted ? channel.listed.start[index + 1] : 0;
    for (int p = channel.listed.start[index] + lane; p < end; p += lanes) {
        const int partner = channel.listed.partner[p];
        real d[3];
        displacement(geometry_of(channel), cell, atom, atoms_of<real>(channel)[partner],
                     index < partner, d);
        if (IS_TABULATED || channel.which == CHANNEL_VDW)
            add_listed_vdw<IS_TABULATED>(channel, potential.value, split.flavour, index, p, d,
                                         effect.part);
        else if (!add_listed_site(stage.detail, split, potential.value, &geometry_of(channel),
                                  channel.terms, (real)channel.listed.scale[p], own.part,
                                  source_of<real>(channel, stage, partner).part, d, effect.part))
            report_overlap(channel, index, partner);
    }
    sum_effect(stage.detail.level, 1, lanes, effect);
    if (is_wanted && lane == 0)
        store_effect(stage, stage.detail.level, index, own, effect);
}

/* A warp for each atom. */
template <typename real>
__global__ void __launch_bounds__(LIST_BLOCK)
    sum_direct_effects(const __grid_constant__ device_channel channel,
                       const __grid_constant__ effect_stage stage,
                       const __grid_constant__ device_potential<real> potential) {
    await_earlier_kernels(channel.state);
    const int index = blockIdx.x * LIST_WARPS + warp_in_block();
    if (is_in_vain(channel) || index >= channel.atoms || !stage.is_wanted(index))
        return;
    const open_box<real> box(channel);
    const suspects range = suspects_of(channel.listed.start, channel.listed.partner, index);
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    const device_source<real> own = source_of<real>(channel, stage, index);
    device_effect<real> effect = {};
    for (int j = threadIdx.x % WARP; j < channel.atoms; j += WARP) {
        if (is_left_out(channel, range, index, j))
            continue;
        real d[3];
        box.displacement(atom, atoms_of<real>(channel)[j], d);
        if (!add_site_pair(stage.detail, split_of(channel, stage), potential.value, false, (real)1,
                           own.part, source_of<real>(channel, stage, j).part, d, effect.part))
            report_overlap(channel, index, j);
    }
    sum_effect(stage.detail.level, 1, WARP, effect);
    if (threadIdx.x % WARP == 0)
        store_effect(stage, stage.detail.level, index, own, effect);
}

} // namespace

cudaError_t launch_listed_effects(const effect_order *order, cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    return with_precision(channel, [&](auto zero) {
        using real = decltype(zero);
        launch(channel.traits,
               channel.pairs.tables.types ? sum_listed_effects<real, true>
                                          : sum_listed_effects<real, false>,
               {blocks_for((size_t)channel.atoms * channel.listed.lanes, LIST_BLOCK), LIST_BLOCK},
               stream, channel, effect_stage(*order, FROM_LISTED),
               device_potential<real>(*order->potential));
    });
}

cudaError_t launch_direct_effects(const effect_order *order, cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    return with_precision(channel, [&](auto zero) {
        using real = decltype(zero);
        launch(channel.traits, sum_direct_effects<real>,
               {blocks_for(channel.atoms, LIST_WARPS), LIST_BLOCK}, stream, channel,
               effect_stage(*order, FROM_PAIRS), device_potential<real>(*order->potential));
    });
}
