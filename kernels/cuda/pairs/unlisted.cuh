/* The unlisted pairs, in every flavour. CPU twin: cpu/pairs.c.
 *
 * A warp takes a cluster and keeps its fields in registers. Each lane takes one neighbour from a
 * chunk of the list (see list.cuh) and meets it with all 8 atoms; the lanes are added up once, at
 * the end. In a small system up to 4 warps take a list's chunks in turn. */
#pragma once

#include "kernels/cuda/pairs/pair_potential.cuh"

/* No field or force is this large unless two atoms coincide, or nearly. */
constexpr float SUSPECT_FIELD = 1e17F;

enum output_mode {
    FOR_FORCES,
    FOR_ALL,  /* potentials and the virial too */
    WITH_CARE /* all that in any flavour, and for atoms that coincide; but slowly */
};

/* A warp's view of its cluster. It lies in shared memory, so that one flavour's want of registers
 * does not slow the others. A short cluster repeats its last atom. */
template <typename real>
struct cluster {
    const uint32_t *entries;
    int chunks; /* that this step reads */
    int to_places, first;
    frame<real> local;
    device_field<real> atom[CLUSTER]; /* position and charge */
    device_site<real> site[CLUSTER];
};

/* A lane's entry of a chunk. */
template <typename real>
struct neighbour {
    uint32_t entry;
    device_atom<real> atom;
    device_site<real> site;
};

/* Keeps the compiler from working the address out again in each round of a loop. */
template <typename type>
HOST_DEVICE const type *pinned(const type *address) {
    asm volatile("" : "+l"(address));
    return address;
}

/* Calls visit(neighbour, position) for each of the warp's chunks, with the next one's atoms on
 * their way, and the entries after those. */
template <bool WITH_SITES, typename real, typename visitor>
HOST_DEVICE void read_chunks(const device_channel &channel, const cluster<real> &own,
                             visitor visit) {
    sync_warp();
    const frame<real> local = own.local;
    const int stride = channel.list.parts * CHUNK_WORDS, to_places = own.to_places;
    const int share = warp_in_block() & (channel.list.parts - 1);
    const uint32_t *words = pinned(own.entries + threadIdx.x % WARP);
    const auto *atoms = pinned(static_cast<const device_atom<real> *>(channel.list.sorted_atom));
    const auto *sites = static_cast<const device_site<real> *>(channel.list.sorted_site);
    const auto read_atom = [&](uint32_t entry) {
        neighbour<real> read = {entry, read_whole(atoms + (entry >> CLUSTER))};
        if (WITH_SITES)
            read.site = sites[entry >> CLUSTER];
        return read;
    };
    const unsigned end = own.chunks * CHUNK_WORDS;
    unsigned ahead = share * CHUNK_WORDS + stride;
    uint32_t entry = ahead < end ? __ldca(words + ahead) : 0;
    neighbour<real> next = read_atom(ahead - stride < end ? __ldca(words + (ahead - stride)) : 0);
#pragma unroll 1
    for (unsigned at = ahead - stride; at < end; at += stride) {
        const neighbour<real> now = next;
        real x[3];
        local.locate(now.atom, to_places, words + (at + to_places), x);
        next = read_atom(entry);
        ahead += stride;
        if (ahead < end)
            entry = __ldca(words + ahead);
        sync_warp(); /* or the compiler moves those loads to the end of the arithmetic */
        visit(now, x);
    }
}

/* Adds a pair's force to the sum, if the entry has the bit and r2 is below the limit. Left to
 * itself the compiler selects, which takes two more instructions for each pair. */
HOST_DEVICE void add_if_acting(uint32_t entry, uint32_t bit, float r2, float limit,
                               float force_over_r, const float d[3], float sum[3]) {
    asm("{ .reg .pred acts; .reg .b32 masked;\n"
        "and.b32 masked, %3, %4; setp.ne.u32 acts, masked, 0; setp.lt.and.f32 acts, %5, %6, acts;\n"
        "@acts fma.rn.f32 %0, %7, %8, %0;\n"
        "@acts fma.rn.f32 %1, %7, %9, %1;\n"
        "@acts fma.rn.f32 %2, %7, %10, %2; }"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2])
        : "r"(entry), "r"(bit), "f"(r2), "f"(limit), "f"(force_over_r), "f"(d[0]), "f"(d[1]),
          "f"(d[2]));
}

/* Returns entry n % 4 of atom n / 4's field to lane n; without care, a suspect one if atoms
 * coincide. A pair's virial is its force times the difference of two positions. The sums get the
 * neighbours' half of that, and the cluster's follows from its fields. */
template <output_mode HOW, bool IS_VDW, typename real>
HOST_DEVICE real sum_list(const device_channel &channel, pair_flavour flavour,
                          const real *potential, const cluster<real> &own, real sums[SUMS]) {
    real field[4 * CLUSTER] = {};
    read_chunks<IS_VDW>(channel, own, [&](const neighbour<real> &other, const real at[3]) {
        const real weight = IS_VDW ? 1 : other.atom.charge;
        real mix[CLUSTER][MIX_PARTS] = {}, on_other[3] = {};
        unsigned overlaps = 0;
        if (IS_VDW)
            mix_sites<CLUSTER>(channel, potential, own.site, other.site, mix);
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            const device_field<real> centre = own.atom[i];
            const real *x = centre.entry, charge = x[3];
            const real d[3] = {x[0] - at[0], x[1] - at[1], x[2] - at[2]}, r2 = dot(d, d);
            const real inverse = HOW == WITH_CARE ? inverse_distance(r2) : inverse_sqrt(r2);
            real energy, force_over_r;
            mix[i][MIX_CHARGES] = charge * other.atom.charge;
            unlisted_pair(flavour, potential, mix[i], r2, inverse, &energy, &force_over_r);
            if constexpr (HOW == FOR_FORCES && is_float<real>) {
                add_if_acting(other.entry, 1U << i, r2, potential[POTENTIAL_CUTOFF2],
                              weight * force_over_r, d, field + 4 * i);
                continue;
            }
            const bool counts = (other.entry & 1U << i) && r2 < potential[POTENTIAL_CUTOFF2];
            force_over_r = counts ? weight * force_over_r : 0;
            for (int c = 0; c < 3; c++) {
                field[4 * i + c] += force_over_r * d[c];
                on_other[c] -= (IS_VDW ? force_over_r : charge * force_over_r) * d[c];
            }
            if (HOW != FOR_FORCES && counts)
                field[4 * i + 3] += weight * energy;
            if (HOW == WITH_CARE && counts && inverse == 0 && is_singular(flavour.form, mix[i]))
                overlaps |= 1U << i;
        }
#pragma unroll
        for (int a = 0; a < 3 && HOW != FOR_FORCES; a++)
            for (int b = a; b < 3; b++)
                sums[virial_slot(a, b)] += on_other[a] * at[b];
        if (overlaps)
            report_overlap(channel, channel.sort.order[own.first + __ffs(overlaps) - 1],
                           channel.sort.order[other.entry >> CLUSTER]);
    });
    return sum_and_deal<WARP>(field);
}

/* Takes the first of the flavours that is the channel's, as constants. They are Lennard-Jones's
 * forms, or the lengths of Coulomb's polynomial with 0 for its table. */
template <output_mode HOW, bool IS_VDW, int FLAVOUR, int... OTHERS, typename real>
HOST_DEVICE real sum_in_flavour(const device_channel &channel, const real *potential,
                                const cluster<real> &own, real sums[SUMS]) {
    constexpr int FORM = IS_VDW ? FLAVOUR : FLAVOUR ? FORM_POLYNOMIAL : FORM_TABLE;
    if constexpr (!is_float<real> || FLAVOUR <= MOST_FLOAT_TERMS)
        if ((IS_VDW ? channel.pairs.form : channel.pairs.polynomial_terms) == FLAVOUR)
            return sum_list<HOW, IS_VDW>(
                channel, {FORM, IS_VDW ? 0 : FLAVOUR, &channel.pairs.smooth}, potential, own, sums);
    if constexpr (sizeof...(OTHERS) > 0)
        return sum_in_flavour<HOW, IS_VDW, OTHERS...>(channel, potential, own, sums);
    return 0;
}

template <output_mode HOW, bool IS_VDW, typename real>
HOST_DEVICE real sum_quickly(const device_channel &channel, const real *potential,
                             const cluster<real> &own, real sums[SUMS]) {
    if constexpr (IS_VDW)
        return sum_in_flavour<HOW, true, FORM_SHIFT, FORM_FORCE_SWITCH, FORM_POTENTIAL_SWITCH,
                              FORM_CHARMM_SWITCH, FORM_DISPERSION_MESH>(channel, potential, own,
                                                                        sums);
    else
        return sum_in_flavour<HOW, false, POLYNOMIAL_LENGTHS, 0>(channel, potential, own, sums);
}

/* Adds the cluster's half of the virial, and its energy, from a lane's entry of the fields. */
template <bool IS_VDW, typename real>
HOST_DEVICE void add_own_sums(const device_field<real> &atom, real value, real sums[SUMS]) {
    const int entry = threadIdx.x % 4;
    value *= IS_VDW ? 1 : atom.entry[3];
    sums[SUM_ENERGY] = entry == 3 ? value : 0;
#pragma unroll
    for (int a = 0; a < 3; a++)
        for (int b = a; b < 3; b++)
            sums[virial_slot(a, b)] += entry == a ? value * atom.entry[b] : 0;
}

/* For tables.cu, a class whose function sum takes the place of the analytic forms. */
template <bool IS_VDW, typename tabulated, typename real>
HOST_DEVICE real sum_cluster(const device_channel &channel, const real *potential,
                             const cluster_list &list, cluster<real> &own, real sums[SUMS]) {
    const int lane = threadIdx.x % WARP;
    const int chunks = list.chunks[channel.state->last_shell];
    for (int chunk = lane; chunk < chunks; chunk += WARP)
        asm volatile("prefetch.global.L2 [%0];"
                     :
                     : "l"(entries_of(channel, list) + chunk * CHUNK_WORDS));
    const int slot = list.first + min(lane, list.count - 1);
    const device_atom<real> atom = read_sorted<real>(channel, slot);
    if (lane < CLUSTER && IS_VDW)
        own.site[lane] = static_cast<const device_site<real> *>(channel.list.sorted_site)[slot];
    const frame<real> local = frame<real>::round(channel, list.anchor);
    real x[3];
    local.locate(atom, list.to_places, channel.list.own_place + slot, x);
    if (lane < CLUSTER)
        own.atom[lane] = {{x[0], x[1], x[2], atom.charge}};
    if (lane == 0) {
        own.entries = entries_of(channel, list);
        own.chunks = chunks;
        own.to_places = list.to_places;
        own.first = list.first;
        own.local = local;
    }

    if constexpr (!std::is_void_v<tabulated>)
        return tabulated::sum(channel, potential, own, sums);
    real value = channel.state->step.flags & (STEP_ENERGY | STEP_POTENTIALS)
                     ? sum_quickly<FOR_ALL, IS_VDW>(channel, potential, own, sums)
                     : sum_quickly<FOR_FORCES, IS_VDW>(channel, potential, own, sums);
    if (!all_lanes(fabs(value) < (real)SUSPECT_FIELD)) {
        __builtin_assume(is_vdw_form(channel.pairs.form) == IS_VDW);
        for (int s = 0; s < SUMS; s++)
            sums[s] = 0;
        value = sum_list<WITH_CARE, IS_VDW>(
            channel, {channel.pairs.form, channel.pairs.polynomial_terms, &channel.pairs.smooth},
            potential, own, sums);
    }
    return value;
}

/* The work of one of the channel's pairs_row_count blocks. */
template <bool IS_VDW, typename tabulated = void, typename real>
HOST_DEVICE void sum_unlisted(const device_channel &channel, const real *potential, int block) {
    __shared__ cluster<real> shared_cluster[LIST_WARPS];
    __shared__ real shared_value[LIST_WARPS][WARP];
    const int lane = threadIdx.x % WARP, warp = warp_in_block();
    const cluster_list &list =
        channel.list.cluster[(block * LIST_WARPS + warp) >> (__ffs(channel.list.parts) - 1)];
    const int count = has_failed_by(channel, PROBLEM_OVERLAP) ? 0 : list.count;
    const bool writes = (warp & (channel.list.parts - 1)) == 0 && lane / 4 < count;
    const int index = writes ? channel.sort.order[list.first + lane / 4] : 0;
    const int target = IS_VDW ? channel.name[index] : index;

    real sums[SUMS] = {};
    const real value =
        count ? sum_cluster<IS_VDW, tabulated>(channel, potential, list, shared_cluster[warp], sums)
              : 0;
    if (channel.list.parts > 1) {
        shared_value[warp][lane] = value;
        __syncthreads();
    }
    if (writes) {
        real total = value;
#pragma unroll 1
        for (int other = warp + 1; other < warp + channel.list.parts; other++)
            total += shared_value[other][lane];
        static_cast<device_field<real> *>(channel.pairs.out.field)[target].entry[lane % 4] = total;
    }
    if (!(channel.state->step.flags & STEP_ENERGY))
        return;
    if (count)
        add_own_sums<IS_VDW>(shared_cluster[warp].atom[lane / 4], value, sums);
    write_sum_row(sums, channel.pairs.out.rows, block);
}
