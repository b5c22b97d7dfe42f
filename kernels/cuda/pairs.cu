/* The pair kernel, for every flavour. CPU twin: cpu/pairs.c.
 *
 * A warp takes a cluster and keeps its fields in registers. Each lane takes one neighbour from a
 * chunk of the list (see list.cuh) and meets it with all 8 atoms; the lanes are added up once, at
 * the end.
 */
#include "kernels/cuda/law.cuh"
#include "kernels/cuda/prune.cuh"

namespace {

/* No field or force is this large unless two atoms coincide, or nearly. */
constexpr float SUSPECT_FIELD = 1e17F;

/* A warp's view of its cluster. A short one repeats its last atom. */
template <typename real>
struct cluster {
    list_part part;
    frame<real> local;
    const device_field<real> *shared_atom; /* position and charge */
    const device_site<real> *shared_site;
};

/* In C++ this would take two more instructions for each pair. */
SHARED bool has_bit(unsigned word, unsigned bit) {
    unsigned masked;
    asm("and.b32 %0, %1, %2;" : "=r"(masked) : "r"(word), "r"(bit));
    return masked != 0;
}

/* Lane n gets the warp's sum of value[n]. Each round halves the values that a lane keeps. */
template <int APART = WARP / 2, typename real>
SHARED real sum_and_deal(real value[WARP]) {
    const bool is_upper = threadIdx.x & APART;
#pragma unroll
    for (int n = 0; n < APART; n++)
        value[n] = (is_upper ? value[n + APART] : value[n]) +
                   __shfl_xor_sync(WHOLE_WARP, is_upper ? value[n] : value[n + APART], APART);
    if constexpr (APART > 1)
        return sum_and_deal<APART / 2>(value);
    return value[0];
}

/* Returns entry n % 4 of atom n / 4's field to lane n. Only the THOROUGH way gives potentials and
 * sums, and copes with atoms that coincide; the other then gives a suspect field. */
template <typename real, int FORM, int TERMS, bool THOROUGH>
SHARED real sum_list(const device_channel &channel, const real *law, const cluster<real> &own,
                     real sums[SUMS]) {
    constexpr bool IS_VDW = FORM >= FORM_SHIFT;
    const pair_flavour flavour = {FORM, TERMS, &channel.smooth};
    const device_field<real> *atom = own.shared_atom;
    real field[4 * CLUSTER] = {};

    const auto meet = [&](const neighbour<real> &other, const real at[3]) {
        const real weight = IS_VDW ? 1 : other.atom.charge;
        real mix[CLUSTER][MIX_PARTS] = {};
        unsigned overlaps = 0;
        if (IS_VDW)
            mix_sites<CLUSTER>(channel, law, own.shared_site, other.site, mix);
#pragma unroll
        for (int i = 0; i < CLUSTER; i++) {
            const device_field<real> centre = atom[i];
            const real *x = centre.entry, charge = x[3];
            const real d[3] = {x[0] - at[0], x[1] - at[1], x[2] - at[2]}, r2 = dot(d, d);
            const bool counts = has_bit(other.entry, 1U << i) && r2 < law[LAW_CUTOFF2];
            const real inverse = THOROUGH ? inverse_distance(r2) : inverse_sqrt(r2);
            real energy, push;
            mix[i][MIX_CHARGES] = charge * other.atom.charge;
            unlisted_pair(flavour, law, mix[i], r2, inverse, &energy, &push);
            push = counts ? weight * push : 0;
            for (int c = 0; c < 3; c++)
                field[4 * i + c] += push * d[c];
            if (!THOROUGH)
                continue;
            field[4 * i + 3] += counts ? weight * energy : 0;
            add_to_virial(IS_VDW ? push : charge * push, d, sums);
            if (counts && inverse == 0 && is_singular(FORM, mix[i]))
                overlaps |= 1U << i;
        }
        if (overlaps)
            report_overlap(channel, channel.order_of_atoms[own.part.first + __ffs(overlaps) - 1],
                           channel.order_of_atoms[other.entry >> CLUSTER]);
    };
    read_chunks<1, IS_VDW>(channel, own.local, inner_list_of(channel, own.part),
                           own.part.entry_words, own.part.inner_chunks, meet);
#pragma unroll
    for (int i = 0; i < CLUSTER && THOROUGH; i++)
        sums[SUM_ENERGY] += (IS_VDW ? 1 : atom[i].entry[3]) * field[4 * i + 3];
    return sum_and_deal(field);
}

template <typename real, int FORM, int TERMS>
SHARED real sum_part(const device_channel &channel, const real *law, const list_part &part,
                     list_part *stored, real sums[SUMS]) {
    __shared__ device_field<real> shared_atom[LIST_WARPS][CLUSTER];
    __shared__ device_site<real> shared_site[LIST_WARPS][CLUSTER];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    cluster<real> own = {part, frame<real>(channel, part.anchor), shared_atom[warp],
                         shared_site[warp]};
    const int slot = part.first + min(lane, part.count - 1);
    const device_atom<real> atom = read_sorted<real>(channel, slot);
    real x[3];
    own.local.locate(atom, part.entry_words > 1, part.entry_words > 1 ? channel.own_place[slot] : 0,
                     x);
    if (lane < CLUSTER)
        shared_atom[warp][lane] = {{x[0], x[1], x[2], atom.charge}};
    if (lane < CLUSTER && is_vdw_form(FORM))
        shared_site[warp][lane] = static_cast<const device_site<real> *>(channel.sorted_site)[slot];
    __syncwarp();
    own.part.inner_chunks = prune_if_expired(channel, own.local, x, part, stored);

    if (!(channel.state->step.flags & (STEP_ENERGY | STEP_POTENTIALS))) {
        const real value = sum_list<real, FORM, TERMS, false>(channel, law, own, sums);
        if (__all_sync(WHOLE_WARP, fabs(value) < (real)SUSPECT_FIELD))
            return value;
    }
    return sum_list<real, FORM, TERMS, true>(channel, law, own, sums);
}

template <typename real, int FORM, int TERMS>
__global__ void __launch_bounds__(LIST_BLOCK, is_float<real> ? 5 : 2)
    sum_pairs(const __grid_constant__ device_channel channel,
              const __grid_constant__ device_law<real> law) {
    __shared__ real shared_value[LIST_WARPS][WARP];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const int number = blockIdx.x * LIST_WARPS + warp;
    list_part part = channel.list[number];
    if (has_failed_by(channel, PROBLEM_OVERLAP))
        part.count = 0;
    const bool writes = (warp & (channel.parts - 1)) == 0 && lane / 4 < part.count;
    const int target = writes ? name_of(channel, channel.order_of_atoms[part.first + lane / 4]) : 0;

    real sums[SUMS] = {};
    real value = part.count ? sum_part<real, FORM, TERMS>(channel, law.value, part,
                                                          &channel.list[number], sums)
                            : 0;
    if (channel.parts > 1) {
        shared_value[warp][lane] = value;
        __syncthreads();
    }
    if (writes) {
        for (int other = warp + 1; other < warp + channel.parts; other++)
            value += shared_value[other][lane];
        static_cast<device_field<real> *>(channel.pair_field)[target].entry[lane % 4] = value;
    }
    if (channel.state->step.flags & STEP_ENERGY)
        write_sum_row<LIST_WARPS>(sums, channel.unfolded_rows);
}

/* Launches the kernel if that is the law's flavour. */
template <typename real, int FORM, int TERMS = 0>
void launch_flavour(const device_channel &channel, const pair_law &law, cudaStream_t stream) {
    if constexpr (!is_float<real> || TERMS <= MOST_FLOAT_TERMS)
        if (law.form == FORM && law.terms == TERMS)
            sum_pairs<real, FORM, TERMS><<<pairs_block_count(&channel), LIST_BLOCK, 0, stream>>>(
                channel, device_law<real>(law));
}

template <typename real, int... LENGTHS>
void launch_any(const device_channel &channel, const pair_law &law, cudaStream_t stream) {
    (launch_flavour<real, FORM_POLYNOMIAL, LENGTHS>(channel, law, stream), ...);
    launch_flavour<real, FORM_TABLE>(channel, law, stream);
    launch_flavour<real, FORM_SHIFT>(channel, law, stream);
    launch_flavour<real, FORM_FORCE_SWITCH>(channel, law, stream);
    launch_flavour<real, FORM_POTENTIAL_SWITCH>(channel, law, stream);
    launch_flavour<real, FORM_CHARMM_SWITCH>(channel, law, stream);
    launch_flavour<real, FORM_DISPERSION_MESH>(channel, law, stream);
}

} // namespace

cudaError_t launch_pairs(const device_channel *channel, const pair_law *law, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        launch_any<decltype(zero), POLYNOMIAL_LENGTHS>(*channel, *law, stream);
    });
}
