/* Builds the pair lists of list.cuh from a fresh sort. A warp finds the runs of bins round its
 * cluster, and takes room from the pool for all their atoms. It lays those candidates out in shared
 * memory, masks the listed pairs there, and sifts them 32 at a time. CPU twin: cpu/search.c. */
#include "kernels/cuda/list.cuh"

namespace {

/* What a warp holds at a time: in a liquid, all the runs and most of the candidates of 32. */
constexpr int PAGE_RUNS = 96, PAGE_CANDIDATES = 1280;

/* The candidates that a lane reads at once. */
constexpr int IN_FLIGHT = 4;
static_assert(PAGE_CANDIDATES % (IN_FLIGHT * WARP) == 0);

/* Multiplying the square of a distance out saves almost half of the work. With this factor on the
 * squares, its rounding errs towards near. */
constexpr float SLACK = 0.99999F;

/* The entries of one run, or of some of it. */
struct alignas(16) stretch {
    int first_entry, first_slot, length;
};

template <typename real>
struct workbench {
    struct {
        int first, end;
        char4 image;
    } run[PAGE_RUNS]; /* none is empty */
    stretch laid_out[WARP];
    uint32_t entry[PAGE_CANDIDATES];
    device_field<real> sieve[CLUSTER]; /* each atom's position times -2, and its square */
    frame<real> local;
    bin_box box;
};

template <typename real>
SHARED uint32_t place_of(const real turns[3]) {
    uint32_t place = 0;
    for (int c = 0; c < 3; c++)
        place |= ((int)rint(turns[c] * (real)(PLACES_PER_CELL * turn_unit<real>)) & 1023) << 10 * c;
    return place;
}

SHARED int lanes_before(unsigned lanes) {
    return __popc(lanes & ((1U << threadIdx.x % WARP) - 1));
}

/* As cluster_at, but the lanes try 32 columns at once. */
SHARED cluster_range find_cluster(const device_channel &channel, int cluster) {
    int column = 0;
    for (int left = channel.bins[0] * channel.bins[1]; left > 1;) {
        const int apart = (left + WARP - 1) / WARP, ahead = threadIdx.x % WARP * apart;
        const bool is_reached = ahead < left && first_cluster_of(channel.bins, channel.bin_start,
                                                                 column + ahead) <= cluster;
        const int passed = (__popc(__ballot_sync(WHOLE_WARP, is_reached)) - 1) * apart;
        column += passed;
        left = min(apart, left - passed);
    }
    return cluster_in(channel.bins, channel.bin_start, column, cluster);
}

/* Sets the anchor, and tells whether the entries need places. */
template <typename real>
SHARED bin_box enclose(const device_channel &channel, const device_atom<real> &own,
                       uint32_t anchor[3], bool *needs_places) {
    const double *reach = geometry_of(channel).reach;
    const double with_moves = 1 + 0.5 * channel.buffer_share;
    double low[3], high[3];
    *needs_places = false;
    for (int c = 0; c < 3; c++) {
        uint32_t least = (uint32_t)(own.s[c] >> (8 * sizeof(real) - 32)), most = least;
        for (int apart = CLUSTER / 2; apart > 0; apart /= 2) {
            least = min(least, __shfl_xor_sync(WHOLE_WARP, least, apart));
            most = max(most, __shfl_xor_sync(WHOLE_WARP, most, apart));
        }
        anchor[c] = least + (most - least) / 2;
        low[c] = 0x1p-32 * least;
        high[c] = 0x1p-32 * (most + 1.0);
        *needs_places |= (high[c] - low[c]) / 2 + with_moves * reach[c] > 0.499;
    }
    return bin_box_around(channel.bins, low, high, &geometry_of(channel));
}

/* Puts a page of the box's runs on the bench. Returns how many, and adds their atoms up. */
template <typename real>
SHARED int fetch_runs(const device_channel &channel, const bin_box &box, int first,
                      workbench<real> *bench, int *atoms) {
    int count = 0, own_atoms = 0;
    __syncwarp();
#pragma unroll 1

    for (int base = first; base < min(first + PAGE_RUNS, box.runs); base += WARP) {
        const int number = base + threadIdx.x % WARP;
        const bin_run run =
            bin_box_run(&box, channel.bins, channel.bin_start, min(number, box.runs - 1));
        const int length = number < box.runs ? run.end - run.first : 0;
        const unsigned filled = __ballot_sync(WHOLE_WARP, length);
        if (length)
            bench->run[count + lanes_before(filled)] = {
                run.first, run.end, make_char4(run.image[0], run.image[1], run.image[2], 0)};
        count += __popc(filled);
        own_atoms += length;
    }
    *atoms += sum_over_lanes(own_atoms);
    __syncwarp();
    return count;
}

/* Returns whether the pool had room. It counts on, so that the host learns how much is wanted. */
SHARED bool take_room(const device_channel &channel, int chunks, cluster_list *list) {
    unsigned long long start = 0;
    if (threadIdx.x % WARP == 0)
        start = atomicAdd(&channel.state->report.list_chunks[channel.which], chunks);
    start = __shfl_sync(WHOLE_WARP, start, 0);
    list->start = (uint32_t)start;
    return start + chunks <= channel.pool_chunks;
}

/* Takes an atom of the cluster off a slot's entry, if that is in the stretch. */
SHARED void unmask(uint32_t *entries, stretch among, int slot, int atom) {
    const unsigned ahead = slot - among.first_slot;
    asm volatile(
        "{ .reg .pred is_in; setp.lt.u32 is_in, %0, %1; @is_in red.shared.and.b32 [%2], %3; }"
        :
        : "r"(ahead), "r"(among.length),
          "r"((unsigned)__cvta_generic_to_shared(entries) + 4 * (among.first_entry + ahead)),
          "r"(~(1U << atom))
        : "memory");
}

/* The slots of the cluster's listed partners. Every four lanes fetch one atom's. */
struct partners {
    static constexpr int LANES = WARP / CLUSTER;
    int first, end, first_slot;

    SHARED int slot_at(const device_channel &channel, int place) const {
        return place < end ? channel.slot_of_atom[channel.listed_partner[place]] : -1;
    }

    SHARED partners(const device_channel &channel, const cluster_list &list) {
        const int lane = threadIdx.x % WARP;
        const int atom = channel.order_of_atoms[list.first + min(lane / LANES, list.count - 1)];
        first = channel.listed_start[atom] + lane % LANES;
        end = channel.listed_start[atom + 1];
        first_slot = slot_at(channel, first);
    }

    template <typename real>
    SHARED void unmask_in(const device_channel &channel, workbench<real> *bench,
                          int stretches) const {
        int slot = first_slot;
        for (int place = first + LANES; __any_sync(WHOLE_WARP, slot >= 0); place += LANES) {
            const int next = slot_at(channel, place);
            for (int group = 0; group < stretches; group += IN_FLIGHT) {
                stretch among[IN_FLIGHT];
                for (int n = 0; n < IN_FLIGHT; n++)
                    among[n] = bench->laid_out[group + n];
                for (int n = 0; n < IN_FLIGHT; n++)
                    unmask(bench->entry, among[n], slot, threadIdx.x % WARP / LANES);
            }
            slot = next;
        }
    }
};

template <typename real>
struct list_builder {
    const device_channel &channel;
    const cluster_list &list;
    workbench<real> *bench;
    int count;

    /* Returns where the lane's entry went. */
    SHARED uint32_t *append(bool is_kept, uint32_t entry) {
        const unsigned kept = __ballot_sync(WHOLE_WARP, is_kept);
        uint32_t *target = entries_of(channel, list) + (unsigned)(count + lanes_before(kept));
        if (is_kept)
            *target = entry;
        count += __popc(kept);
        return target;
    }

    template <int COUNT>
    SHARED void find_near(const real (*x)[3], bool is_near[COUNT]) const {
        real least[COUNT];
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            const device_field<real> atom = bench->sieve[i];
#pragma unroll
            for (int n = 0; n < COUNT; n++) {
                const real part = atom.entry[3] + x[n][0] * atom.entry[0] +
                                  x[n][1] * atom.entry[1] + x[n][2] * atom.entry[2];
                least[n] = i ? fmin(least[n], part) : part;
            }
        }
        const real radius = (real)channel.list_radius;
        for (int n = 0; n < COUNT; n++)
            is_near[n] = least[n] + (real)SLACK * dot(x[n], x[n]) < radius * radius;
    }

    /* Takes the page's entries, which zeros pad. With images, each lane tells of a run: where it
     * ends among the entries, and its image. */
    template <bool WITH_IMAGES>
    SHARED void sift(int candidates, int run_end, char4 run_image) {
#pragma unroll 1
        for (int first = threadIdx.x % WARP; first - (int)(threadIdx.x % WARP) < candidates;
             first += IN_FLIGHT * WARP) {
            uint32_t entry[IN_FLIGHT], place[IN_FLIGHT];
            device_atom<real> other[IN_FLIGHT];
            real x[IN_FLIGHT][3];
            bool is_near[IN_FLIGHT];
#pragma unroll
            for (int n = 0; n < IN_FLIGHT; n++) {
                entry[n] = bench->entry[first + n * WARP];
                other[n] = read_sorted<real>(channel, entry[n] >> CLUSTER);
            }
            const frame<real> local = bench->local;
#pragma unroll
            for (int n = 0; n < IN_FLIGHT; n++) {
                real turns[3];
                for (int c = 0; c < 3; c++)
                    turns[c] = local.nearest(other[n], c);
                if (WITH_IMAGES) {
                    int run = 0;
                    for (int half = WARP / 2; half > 0; half /= 2)
                        run += __shfl_sync(WHOLE_WARP, run_end, run + half - 1) <= first + n * WARP
                                   ? half
                                   : 0;
                    const int image[3] = {__shfl_sync(WHOLE_WARP, run_image.x, run),
                                          __shfl_sync(WHOLE_WARP, run_image.y, run),
                                          __shfl_sync(WHOLE_WARP, run_image.z, run)};
                    local.turns_to_image(other[n], image, turns);
                    place[n] = place_of(turns);
                    /* The slack may pass a farther image, which only a place can name. */
                    for (int c = 0; c < 3 && !list.to_places; c++)
                        entry[n] = turns[c] == local.nearest(other[n], c) ? entry[n] : 0;
                }
                transform(turns, local.cell, x[n]);
            }
            find_near<IN_FLIGHT>(x, is_near);
#pragma unroll
            for (int n = 0; n < IN_FLIGHT; n++) {
                const bool is_kept = is_near[n] && (entry[n] & ((1U << CLUSTER) - 1));
                uint32_t *target = append(is_kept, entry[n]);
                if (WITH_IMAGES && is_kept && list.to_places)
                    target[list.to_places] = place[n];
            }
        }
    }

    /* A lane lays out each of up to 32 of the bench's runs. */
    SHARED void take_runs(int first_run, int runs, const partners &listed, bool needs_images) {
        const int lane = threadIdx.x % WARP;
        const auto run = bench->run[min(first_run + lane, runs - 1)];
        const int length = first_run + lane < runs ? run.end - run.first : 0;
        const int end = running_sum_in_warp(length), start = end - length;
        const int candidates = __shfl_sync(WHOLE_WARP, end, WARP - 1);
        const unsigned home = __ballot_sync(
            WHOLE_WARP,
            !(run.image.x | run.image.y | run.image.z) && list.first >= run.first &&
                list.first < run.first + length); /* the run that has the cluster itself */
#pragma unroll 1
        for (int page = 0; page < candidates; page += PAGE_CANDIDATES) {
            const int from = max(start - page, 0), to = min(end - page, PAGE_CANDIDATES);
            const int on_page = min(candidates - page, PAGE_CANDIDATES);
            const stretch own = {from, run.first + page + from - start, max(to - from, 0)};
            __syncwarp();
            bench->laid_out[lane] = own;
            uint32_t entry = (uint32_t)own.first_slot << CLUSTER | ((1U << list.count) - 1);
#pragma unroll 4
            for (int k = 0; k < own.length; k++, entry += 1 << CLUSTER)
                bench->entry[from + k] = entry;
            for (int n = 0; n < IN_FLIGHT; n++)
                if (const int at = on_page + n * WARP + lane; at < PAGE_CANDIDATES)
                    bench->entry[at] = 0;
            __syncwarp();
            if (home && lane < list.count)
                unmask(bench->entry, bench->laid_out[__ffs(home) - 1], list.first + lane, lane);
            listed.unmask_in(channel, bench, min(runs - first_run, WARP));
            __syncwarp();
            if (needs_images)
                sift<true>(on_page, end - page, run.image);
            else
                sift<false>(on_page, end - page, run.image);
        }
    }
};

/* Puts the cluster's atoms on the bench, as the candidates meet them. */
template <typename real>
SHARED void set_sieve(const device_channel &channel, const cluster_list &list,
                      const device_atom<real> &own, workbench<real> *bench) {
    const int lane = threadIdx.x % WARP, home[3] = {};
    const frame<real> local = frame<real>::round(channel, list.anchor);
    real turns[3], x[3];
    local.turns_to_image(own, home, turns);
    transform(turns, local.cell, x);
    if (lane < list.count)
        channel.own_place[list.first + lane] = place_of(turns);
    if (lane < CLUSTER)
        bench->sieve[lane] = {{-2 * x[0], -2 * x[1], -2 * x[2], (real)SLACK * dot(x, x)}};
    if (lane == 0)
        bench->local = local;
}

template <typename real>
SHARED step_problem fill_list(const device_channel &channel, workbench<real> *bench,
                              cluster_list *list) {
    const int lane = threadIdx.x % WARP;
    const device_atom<real> own =
        read_sorted<real>(channel, list->first + min(lane % CLUSTER, list->count - 1));
    const partners listed(channel, *list);
    bool needs_places;
    bin_box &box = bench->box;
    const bin_box found = enclose(channel, own, list->anchor, &needs_places);
    if (lane == 0)
        box = found;
    set_sieve(channel, *list, own, bench);
    __syncwarp();
    int runs = 0, candidates = 0;
#pragma unroll 1
    for (int first = 0; first < box.runs && box.runs + candidates <= box.most_candidates;
         first += PAGE_RUNS)
        runs = fetch_runs(channel, box, first, bench, &candidates);
    if (box.runs + candidates > box.most_candidates)
        return PROBLEM(PROBLEM_CROWDED, name_of(channel, channel.order_of_atoms[list->first]), 0);
    const int room = (candidates + WARP - 1) / WARP;
    list->to_places = needs_places ? room * CHUNK_WORDS : 0;
    if (!take_room(channel, needs_places ? 2 * room : room, list))
        return PROBLEM(PROBLEM_LIST_FULL, 0, 0);

    /* Unless the box goes round the cell, it meets an atom once, and only the nearest image can
     * count. */
    bool needs_images = needs_places;
    for (int c = 0; c < 3; c++)
        needs_images |= box.last[c] - box.first[c] + 2 >= channel.bins[c];
    list_builder<real> builder = {channel, *list, bench};
#pragma unroll 1
    for (int first = 0; first < box.runs; first += PAGE_RUNS) {
        if (box.runs > PAGE_RUNS)
            runs = fetch_runs(channel, box, first, bench, &candidates);
#pragma unroll 1
        for (int run = 0; run < runs; run += WARP)
            builder.take_runs(run, runs, listed, needs_images);
    }
    const bool is_padding = lane < (-builder.count & (WARP - 1));
    uint32_t *target = builder.append(is_padding, 0);
    if (is_padding)
        target[list->to_places] = 0;
    list->chunks = builder.count / WARP;
    return NO_PROBLEM;
}

__host__ SHARED int search_blocks(const device_channel &channel) {
    return (channel.clusters + LIST_WARPS - 1) / LIST_WARPS;
}

template <typename real>
__global__ void __launch_bounds__(LIST_BLOCK, is_float<real> ? 7 : 3)
    search_clusters(const __grid_constant__ device_job job) {
    __shared__ workbench<real> shared_bench[LIST_WARPS];
    await_earlier_kernels(job.channel[0].state);
    const int vdw_blocks = search_blocks(job.channel[CHANNEL_VDW]), warp = warp_in_block();
    const bool is_vdw = blockIdx.x < vdw_blocks;
    const device_channel &channel = job.channel[is_vdw ? CHANNEL_VDW : CHANNEL_COULOMB];
    const int number = (blockIdx.x - (is_vdw ? 0 : vdw_blocks)) * LIST_WARPS + warp;
    /* A step that has failed must not hold the GPU. */
    if (number >= channel.clusters || has_failed_by(channel, PROBLEM_CROWDED))
        return;
    const cluster_range atoms = find_cluster(channel, number);
    cluster_list list = {};
    list.first = atoms.first;
    list.count = atoms.count;
    const step_problem problem =
        atoms.count ? fill_list<real>(channel, &shared_bench[warp], &list) : NO_PROBLEM;
    if (threadIdx.x % WARP != 0)
        return;
    channel.list[number] = list;

    if (problem != NO_PROBLEM)
        report(channel, problem);
}

} // namespace

cudaError_t launch_search(const device_job *job, cudaStream_t stream) {
    const device_channel &coulomb = job->channel[CHANNEL_COULOMB];
    const int blocks = search_blocks(coulomb) + search_blocks(job->channel[CHANNEL_VDW]);
    return with_precision(coulomb, [&](auto zero) {
        launch(search_clusters<decltype(zero)>, {blocks, LIST_BLOCK}, stream, *job);
    });
}
