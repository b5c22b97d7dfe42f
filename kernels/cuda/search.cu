/* Builds the outer pair lists of list.cuh from a fresh sort. A warp walks the bins round its
 * cluster twice: to count, and then, with room from the pool, to write. Last it masks the listed
 * pairs. CPU twin: cpu/search.c. */
#include "kernels/cuda/list.cuh"
#include "kernels/math/listed.h"

namespace {

/* The first walk's findings are kept for this many batches: in a liquid, for all. */
constexpr int REMEMBERED_BATCHES = 192;

template <typename real>
SHARED uint32_t top_bits(turn<real> s) {
    return (uint32_t)(s >> (8 * sizeof(real) - 32));
}

/* Sets the part's anchor and the width of its entries. */
template <typename real>
SHARED bin_box enclose(const device_channel &channel, const device_atom<real> &own,
                       list_part *part) {
    const double *reach = geometry_of(channel).reach;
    const double with_moves = 1 + 0.5 * channel.buffer / (channel.cutoff + channel.buffer);
    double low[3], high[3];
    part->entry_words = 1;
    for (int c = 0; c < 3; c++) {
        uint32_t least = top_bits<real>(own.s[c]), most = least;
        for (int apart = CLUSTER / 2; apart > 0; apart /= 2) {
            least = min(least, __shfl_xor_sync(WHOLE_WARP, least, apart));
            most = max(most, __shfl_xor_sync(WHOLE_WARP, most, apart));
        }
        part->anchor[c] = least + (most - least) / 2;
        low[c] = 0x1p-32 * least;
        high[c] = 0x1p-32 * (most + 1.0);
        if ((high[c] - low[c]) / 2 + with_moves * reach[c] > 0.499)
            part->entry_words = 2;
    }
    return bin_box_around(channel.bins, low, high, &geometry_of(channel));
}

SHARED bool is_crowded(const device_channel &channel, const bin_box &box) {
    int candidates = box.runs;
    for (int first = 0; first < box.runs && candidates <= box.most_candidates; first += WARP) {
        const int number = first + threadIdx.x % WARP;
        const bin_run run =
            bin_box_run(&box, channel.bins, channel.bin_start, min(number, box.runs - 1));
        candidates += sum_over_lanes(number < box.runs ? run.end - run.first : 0);
    }
    return candidates > box.most_candidates;
}

/* Calls visit(batch, slot, is_in_run, image) with a candidate for each lane. */
template <typename visitor>
SHARED void walk(const device_channel &channel, const bin_box &box, int share, visitor visit) {
    const int lane = threadIdx.x % WARP;
    int batch = 0;
    for (int base = share; base < box.runs; base += WARP * channel.parts) {
        const int number = base + lane * channel.parts;
        const bin_run own =
            bin_box_run(&box, channel.bins, channel.bin_start, min(number, box.runs - 1));
        for (unsigned left = __ballot_sync(WHOLE_WARP, number < box.runs && own.first < own.end);
             left; left &= left - 1) {
            const auto fetch = [&](int value) {
                return __shfl_sync(WHOLE_WARP, value, __ffs(left) - 1);
            };
            const int end = fetch(own.end);
            const int image[3] = {fetch(own.image[0]), fetch(own.image[1]), fetch(own.image[2])};
            for (int first = fetch(own.first); first < end; first += WARP)
                visit(batch++, min(first + lane, end - 1), first + lane < end, image);
        }
    }
}

/* Takes an atom's listed partners off its entries' masks. */
SHARED void mask_listed(const device_channel &channel, const list_part &part, suspects own,
                        uint32_t *words) {
    suspects of_atom[CLUSTER];
#pragma unroll
    for (int i = 0; i < CLUSTER; i++)
        of_atom[i] = {__shfl_sync(WHOLE_WARP, own.lowest, i), __shfl_sync(WHOLE_WARP, own.span, i)};
    if (!__any_sync(WHOLE_WARP, own.span))
        return;
    for (int first = 0; first < part.outer_chunks; first += IN_FLIGHT) {
        uint32_t *word[IN_FLIGHT], entry[IN_FLIGHT];
        int other[IN_FLIGHT];
#pragma unroll
        for (int n = 0; n < IN_FLIGHT; n++) {
            word[n] = words + ((first + n) * WARP + threadIdx.x % WARP) * part.entry_words;
            entry[n] = first + n < part.outer_chunks ? *word[n] : 0;
            other[n] = channel.order_of_atoms[entry[n] >> CLUSTER];
        }
#pragma unroll
        for (int n = 0; n < IN_FLIGHT; n++) {
            unsigned doubtful = 0;
#pragma unroll
            for (int i = 0; i < CLUSTER; i++)
                if (is_suspect(of_atom[i], other[n]))
                    doubtful |= 1U << i;
            for (doubtful &= entry[n]; doubtful; doubtful &= doubtful - 1) {
                const int i = __ffs(doubtful) - 1, atom = channel.order_of_atoms[part.first + i];
                if (is_listed(channel.listed_partner, channel.listed_start[atom],
                              channel.listed_start[atom + 1], other[n]))
                    *word[n] = entry[n] ^= 1U << i;
            }
        }
    }
}

/* Returns whether the pool had room. It counts on, so that the host learns how much is wanted. */
SHARED bool take_room(const device_channel &channel, int chunks, list_part *part) {
    const unsigned long long wanted = 2ULL * chunks * part->entry_words;
    unsigned long long place = 0;
    if (threadIdx.x % WARP == 0)
        place = atomicAdd(&channel.state->report.list_chunks[channel.which], wanted);
    place = __shfl_sync(WHOLE_WARP, place, 0);
    part->place = (uint32_t)place;
    return place + wanted <= channel.pool_chunks;
}

template <typename real>
SHARED step_problem fill_part(const device_channel &channel, int share, list_part *part) {
    __shared__ unsigned shared_hits[LIST_WARPS][REMEMBERED_BATCHES];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const int own_slot = part->first + min(lane % CLUSTER, part->count - 1);
    const device_atom<real> own = read_sorted<real>(channel, own_slot);
    const bin_box box = enclose(channel, own, part);
    if (is_crowded(channel, box))
        return PROBLEM(PROBLEM_CROWDED, name_of(channel, channel.order_of_atoms[part->first]), 0);

    const frame<real> local(channel, part->anchor);
    const int home[3] = {};
    real turns[3], x[3];
    local.turns_to_image(own, home, turns);
    transform(turns, local.cell, x);
    if (share == 0 && lane < part->count)
        channel.own_place[own_slot] = place_of(turns);
    /* Unless the box goes round the cell, it meets an atom once, and only the nearest image can
     * count. */
    bool needs_images = part->entry_words > 1;
    for (int c = 0; c < 3; c++)
        needs_images |= box.last[c] - box.first[c] + 2 >= channel.bins[c];
    const sieve<real> near(x, (real)(channel.cutoff + channel.buffer));
    const auto sift = [&](int slot, bool is_in_run, const int image[3]) {
        const device_atom<real> other = read_sorted<real>(channel, slot);
        if (needs_images) {
            local.turns_to_image(other, image, turns);
            transform(turns, local.cell, x);
            /* The sieve's slack may pass a farther image, which a narrow entry cannot name. */
            for (int c = 0; c < 3 && part->entry_words == 1; c++)
                is_in_run &= turns[c] == local.nearest(other, c);
        } else {
            local.locate(other, false, 0, x);
        }
        return __ballot_sync(WHOLE_WARP, near.keeps(x) && is_in_run);
    };

    int count = 0;
    walk(channel, box, share, [&](int batch, int slot, bool is_in_run, const int image[3]) {
        const unsigned hits = sift(slot, is_in_run, image);
        if (lane == 0 && batch < REMEMBERED_BATCHES)
            shared_hits[warp][batch] = hits;
        count += __popc(hits);
    });
    __syncwarp();
    if (!take_room(channel, (count + WARP - 1) / WARP, part))
        return PROBLEM(PROBLEM_LIST_FULL, 0, 0);

    list_writer outer = {channel.pool + (size_t)part->place * CHUNK_WORDS, part->entry_words, 0};
    walk(channel, box, share, [&](int batch, int slot, bool is_in_run, const int image[3]) {
        const unsigned hits =
            batch < REMEMBERED_BATCHES ? shared_hits[warp][batch] : sift(slot, is_in_run, image);
        if (!hits)
            return;
        uint32_t place = 0;
        if (part->entry_words > 1) {
            local.turns_to_image(read_sorted<real>(channel, slot), image, turns);
            place = place_of(turns);
        }
        const unsigned itself =
            image[0] | image[1] | image[2] ? CLUSTER : min((unsigned)(slot - part->first), CLUSTER);
        outer.append(
            hits, (uint32_t)slot << CLUSTER | (((1U << part->count) - 1) & ~(1U << itself)), place);
    });
    part->outer_chunks = outer.finish();
    mask_listed(
        channel, *part,
        suspects_of(channel.listed_start, channel.listed_partner, channel.order_of_atoms[own_slot]),
        outer.words);
    return NO_PROBLEM;
}

template <typename real>
__global__ void __launch_bounds__(LIST_BLOCK, is_float<real> ? 6 : 3)
    search_clusters(const __grid_constant__ device_channel channel) {
    const int number = blockIdx.x * LIST_WARPS + threadIdx.x / WARP;
    /* A step that has failed must not hold the GPU. */
    if (number >= channel.clusters * channel.parts || has_failed_by(channel, PROBLEM_CROWDED))
        return;
    const cluster_range atoms = cluster_at(channel.bins, channel.bin_start, number / channel.parts);
    list_part part = {};
    part.first = atoms.first;
    part.count = atoms.count;
    part.expiry = -1; /* so that the pair kernel prunes first */
    const step_problem problem =
        atoms.count ? fill_part<real>(channel, number % channel.parts, &part) : NO_PROBLEM;
    if (threadIdx.x % WARP != 0)
        return;
    channel.list[number] = part;
    if (problem != NO_PROBLEM)
        report(channel, problem);
}

} // namespace

int pairs_block_count(const device_channel *channel) {
    return blocks_for((size_t)channel->clusters * channel->parts, LIST_WARPS);
}

cudaError_t launch_search(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        search_clusters<decltype(zero)>
            <<<pairs_block_count(channel), LIST_BLOCK, 0, stream>>>(*channel);
    });
}
