/* Reads a part of the pair list, and keeps its inner list fresh.
 *
 * The odometer adds up, step by step, the most by which any two atoms have come nearer. An inner
 * list that is pruned to the cutoff plus x is therefore whole until the odometer has gone on by x.
 * Parts expire at staggered readings, so that each step prunes a few of them. */
#pragma once

#include "kernels/cuda/list.cuh"

/* A lane's entry of a chunk. */
template <typename real>
struct neighbour {
    uint32_t entry, place;
    device_atom<real> atom;
    device_site<real> site;
};

/* Calls visit(neighbour, position) for each chunk. It takes AT_ONCE chunks' atoms at a time, with
 * the next ones on their way, and the entries after those. */
template <int AT_ONCE, bool WITH_SITES, typename real, typename visitor>
SHARED void read_chunks(const device_channel &channel, const frame<real> &local,
                        const uint32_t *words, int entry_words, int chunks, visitor visit) {
    const int lane = threadIdx.x % WARP;
    for (int line = lane; line < chunks * entry_words; line += WARP)
        asm volatile("prefetch.global.L2 [%0];" : : "l"(words + line * CHUNK_WORDS));
    const auto read_entry = [&](int chunk) {
        const uint32_t *own = words + (chunk * WARP + lane) * entry_words;
        return uint2{chunk < chunks ? own[0] : 0, chunk < chunks && entry_words > 1 ? own[1] : 0};
    };
    const auto read_atom = [&](uint2 entry) {
        neighbour<real> read = {entry.x, entry.y, read_sorted<real>(channel, entry.x >> CLUSTER)};
        if (WITH_SITES)
            read.site =
                static_cast<const device_site<real> *>(channel.sorted_site)[entry.x >> CLUSTER];
        return read;
    };
    uint2 entry[AT_ONCE];
    neighbour<real> next[AT_ONCE];
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) {
        entry[n] = read_entry(AT_ONCE + n);
        next[n] = read_atom(read_entry(n));
    }
#pragma unroll 1
    for (int first = 0; first < chunks; first += AT_ONCE)
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++) {
            const neighbour<real> now = next[n];
            real x[3];
            local.locate(now.atom, entry_words > 1, now.place, x);
            next[n] = read_atom(entry[n]);
            entry[n] = read_entry(first + 2 * AT_ONCE + n);
            __syncwarp(); /* or the compiler moves those loads to the end of the arithmetic */
            visit(now, x);
        }
}

SHARED uint32_t *outer_list_of(const device_channel &channel, const list_part &part) {
    return channel.pool + (size_t)part.place * CHUNK_WORDS;
}

SHARED uint32_t *inner_list_of(const device_channel &channel, const list_part &part) {
    return outer_list_of(channel, part) + part.outer_chunks * part.entry_words * CHUNK_WORDS;
}

/* Returns the inner list's chunks. The first lanes hold the cluster's atoms in own. */
template <typename real>
SHARED int prune_if_expired(const device_channel &channel, const frame<real> &local,
                            const real own[3], const list_part &part, list_part *stored) {
    const float now = read_odometer(*channel.state);
    if (now <= part.expiry)
        return part.inner_chunks;
    const float phase = (blockIdx.x * 0x9e3779b9U >> 8) * 0x1p-24F;
    const float expiry = fmaxf(
        (floorf(now / channel.prune_interval - phase) + 1 + phase) * channel.prune_interval, now);
    const sieve<real> near(own, (real)(channel.cutoff + channel.buffer * __fsub_ru(expiry, now)));
    list_writer inner = {inner_list_of(channel, part), part.entry_words, 0};
    read_chunks<2, false>(channel, local, outer_list_of(channel, part), part.entry_words,
                          part.outer_chunks, [&](const neighbour<real> &other, const real x[3]) {
                              const bool acts = other.entry & ((1U << CLUSTER) - 1);
                              inner.append(__ballot_sync(WHOLE_WARP, near.keeps(x) && acts),
                                           other.entry, other.place);
                          });
    const int chunks = inner.finish();
    if (threadIdx.x % WARP == 0) {
        stored->inner_chunks = chunks;
        stored->expiry = expiry;
    }
    return chunks;
}
