/* The effects of the pair list's pairs. CPU twin: cpu/multipoles/pairs.c.
 *
 * An effect has too many parts for a lane to keep those of a whole cluster, as it does for point
 * charges. So a lane has one atom, and meets a quarter of each chunk from shared memory. */
#include "kernels/cuda/multipoles/effects.cuh"
#include "kernels/cuda/pairs/pair_potential.cuh"
#include "kernels/math/multipoles/ladder.h"

namespace {

constexpr int AT_ONCE = WARP / CLUSTER;

/* Clusters are shared among warps until there are this many. */
constexpr int ENOUGH_WARPS = 6000;

/* In place of a rank. Such a site has its parts after its charge. */
constexpr int OF_VDW = -1, OF_TABLES = -2;

/* In place of a polynomial's length. */
enum { GAUSSIAN_SPLIT = -1, ANY_SPLIT };

template <int RANK>
constexpr int SOURCE_VECTORS = RANK < 1 ? 1 : RANK + 1;

template <typename real>
struct alignas(16) listed_place {
    real x[3];
    uint32_t entry;
};

template <typename real, int RANK>
struct staged_chunk {
    listed_place<real> place[WARP];
    device_field<real> source[SOURCE_VECTORS<RANK>][WARP];
};

/* A warp's cluster, and this lane's atom in it. */
template <typename real, int RANK, int LEVEL>
struct cluster_walk {
    const device_channel &channel;
    const effect_stage &stage;
    const real *potential;
    const cluster_list &list;
    staged_chunk<real, RANK> &staged;

    int slot;
    uint32_t bit; /* 0 if its effect is not wanted */
    real x[3];
    device_source<real> own;
    device_effect<real> effect;

    HOST_DEVICE device_source<real> sorted_source(int at) const {
        if constexpr (RANK > OF_VDW)
            return static_cast<const device_source<real> *>(stage.sorted_source)[at];
        const device_site<real> site =
            static_cast<const device_site<real> *>(channel.list.sorted_site)[at];
        return {{read_sorted<real>(channel, at).charge, site.part[0], site.part[1]}};
    }

    /* Returns whether any of them has an effect. */
    HOST_DEVICE bool stage_chunk(const frame<real> &local, const uint32_t *word, int to_places,
                                 uint32_t entry) {
        const int lane = threadIdx.x % WARP;
        const device_source<real> source = sorted_source(entry >> CLUSTER);
        const real *part = source.part;
        listed_place<real> place = {{}, entry};
        local.locate(read_sorted<real>(channel, entry >> CLUSTER), to_places, word + to_places,
                     place.x);
        sync_warp();
        staged.place[lane] = place;
#pragma unroll
        for (int v = 0; v < SOURCE_VECTORS<RANK>; v++, part += VECTOR_PARTS)
            staged.source[v][lane] = {{part[0], part[1], part[2], part[3]}};
        sync_warp();
        return RANK != 0 || LEVEL != DETAIL_RESPONSE || any_lane(source.part[SOURCE_CHARGE] != 0);
    }

    HOST_DEVICE void meet(ladder_split split, int n, uint32_t entry, const real d[3]) {
        device_source<real> other = {};
#pragma unroll
        for (int v = 0; v < SOURCE_VECTORS<RANK>; v++) {
            const device_field<real> vector = staged.source[v][n];
            for (int c = 0; c < VECTOR_PARTS; c++)
                other.part[VECTOR_PARTS * v + c] = vector.entry[c];
        }
        if constexpr (RANK == OF_TABLES) {
            const pair_tables *tables = &channel.pairs.tables;
            add_table_effect(tables, potential, type_pair_of(tables, own.part[1], other.part[1]),
                             own.part[SOURCE_CHARGE] * other.part[SOURCE_CHARGE], d, effect.part);
        } else if constexpr (RANK == OF_VDW) {
            const device_site<real> sites[2] = {{{own.part[1], own.part[2]}},
                                                {{other.part[1], other.part[2]}}};
            real mix[MIX_PARTS] = {0, 0, own.part[SOURCE_CHARGE] * other.part[SOURCE_CHARGE]};
            mix_sites<1>(channel, potential, sites, sites[1], &mix);
            add_vdw_effect(channel.pairs.form, potential, mix, d, effect.part);
        } else {
            other.part[SOURCE_STRENGTH] = 1; /* read only if the two coincide */
            if (!add_site_pair({RANK, LEVEL}, split, potential, false, (real)1, own.part,
                               other.part, d, effect.part) &&
                sorted_source(entry >> CLUSTER).part[SOURCE_STRENGTH] != 0)
                report_overlap(channel, channel.sort.order[slot],
                               channel.sort.order[entry >> CLUSTER]);
        }
    }

    template <int SPLIT>
    HOST_DEVICE void meet_chunk() {
        const ladder_split split = {SPLIT == GAUSSIAN_SPLIT,
                                    {SPLIT > 0 ? FORM_POLYNOMIAL : channel.pairs.form,
                                     SPLIT > 0 ? SPLIT : channel.pairs.polynomial_terms,
                                     &channel.pairs.smooth}};
#pragma unroll 1
        for (int n = threadIdx.x % WARP / CLUSTER; n < WARP; n += AT_ONCE) {
            const listed_place<real> other = staged.place[n];
            const real d[3] = {x[0] - other.x[0], x[1] - other.x[1], x[2] - other.x[2]};
            if (((other.entry & bit) != 0) & (dot(d, d) < potential[POTENTIAL_CUTOFF2]))
                meet(split, n, other.entry, d);
        }
    }

    /* Only sites without moments take the split from the pair potential. */
    template <int... LENGTHS>
    HOST_DEVICE void meet_in_flavour() {
        if (RANK > 0 || (RANK == 0 && stage.has_gaussian_split))
            meet_chunk<GAUSSIAN_SPLIT>();
        else if (RANK <= OF_VDW || !is_float<real> ||
                 !((channel.pairs.polynomial_terms == LENGTHS && (meet_chunk<LENGTHS>(), true)) ||
                   ...))
            meet_chunk<ANY_SPLIT>();
    }

    HOST_DEVICE void sum(int share, int parts) {
        const uint32_t *words = entries_of(channel, list) + threadIdx.x % WARP;
        const int chunks = list.chunks[channel.state->last_shell], to_places = list.to_places;
        uint32_t next = share < chunks ? words[share * CHUNK_WORDS] : 0;
        const frame<real> local = frame<real>::round(channel, list.anchor);
        own = sorted_source(slot);
        local.locate(read_sorted<real>(channel, slot), to_places, channel.list.own_place + slot, x);
#pragma unroll 1
        for (int chunk = share; chunk < chunks; chunk += parts) {
            const uint32_t entry = next;
            if (chunk + parts < chunks)
                next = words[(chunk + parts) * CHUNK_WORDS];
            if (stage_chunk(local, words + chunk * CHUNK_WORDS, to_places, entry))
                meet_in_flavour<6, 7, 8, 10>();
        }
        sum_effect(LEVEL, CLUSTER, WARP, effect);
    }
};

/* The parts are the warps that share a cluster. */
template <typename real, int RANK, int LEVEL>
__global__ void __launch_bounds__(LIST_BLOCK)
    sum_pair_effects(const __grid_constant__ device_channel channel,
                     const __grid_constant__ effect_stage stage,
                     const __grid_constant__ device_potential<real> potential, int parts) {
    __shared__ staged_chunk<real, RANK> shared_chunk[LIST_WARPS];
    __shared__ real shared_effect[LIST_WARPS][EFFECT_PARTS][CLUSTER];
    await_earlier_kernels(channel.state);
    const int lane = threadIdx.x % WARP, warp = warp_in_block(), share = warp & (parts - 1);
    const cluster_list &list =
        channel.list.cluster[(blockIdx.x * LIST_WARPS + warp) >> (__ffs(parts) - 1)];
    const int count = is_in_vain(channel) ? 0 : list.count;
    cluster_walk<real, RANK, LEVEL> walk = {channel, stage, potential.value, list,
                                            shared_chunk[warp]};
    walk.slot = list.first + min(lane % CLUSTER, count - 1);
    const int index = count ? channel.sort.order[walk.slot] : 0;
    const bool is_wanted = lane % CLUSTER < count && stage.is_wanted(index);
    walk.bit = (uint32_t)is_wanted << lane % CLUSTER;
    if (any_lane(is_wanted))
        walk.sum(share, parts);

#pragma unroll
    for (int part = 0; part < EFFECT_PARTS; part++)
        if (has_part(LEVEL, part) && share > 0 && lane < CLUSTER)
            shared_effect[warp][part][lane] = walk.effect.part[part];
    __syncthreads();
    if (share > 0 || lane >= CLUSTER || !is_wanted)
        return;
    for (int other = warp + 1; other < warp + parts; other++)
#pragma unroll
        for (int part = 0; part < EFFECT_PARTS; part++)
            if (has_part(LEVEL, part))
                walk.effect.part[part] += shared_effect[other][part][lane];
    store_effect(stage, LEVEL, index, walk.own, walk.effect);
}

/* Few of the clusters may have free charges. */
int parts_for(const effect_order &order) {
    const bool may_be_few = order.detail.level == DETAIL_RESPONSE && order.detail.rank == 0;
    int parts = 1;
    while (parts < LIST_WARPS &&
           (may_be_few || order.channel->list.clusters * parts < ENOUGH_WARPS))
        parts *= 2;
    return parts;
}

} // namespace

cudaError_t launch_pair_effects(const effect_order *order, cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    const int parts = parts_for(*order);
    return with_precision(channel, [&](auto zero) {
        using real = decltype(zero);
        const auto start = [&](auto kernel) {
            launch(channel.traits, kernel,
                   {blocks_for((size_t)channel.list.clusters * parts, LIST_WARPS), LIST_BLOCK},
                   stream, channel, effect_stage(*order, FROM_PAIRS),
                   device_potential<real>(*order->potential), parts);
        };
        if (channel.pairs.tables.types)
            start(sum_pair_effects<real, OF_TABLES, DETAIL_ALL>);
        else if (channel.which == CHANNEL_VDW)
            start(sum_pair_effects<real, OF_VDW, DETAIL_ALL>);
        else
            with_detail(order->detail, [&](auto rank, auto level) {
                start(sum_pair_effects<real, rank(), level()>);
            });
    });
}
