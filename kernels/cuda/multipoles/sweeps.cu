/* The stages that go over the atoms once: sources, the solver's vectors, and the outputs. The last
 * block to end adds up the others' rows, and settles what follows. CPU twin: cpu/multipoles/step.c.
 */
#include "kernels/cuda/mesh/spread.cuh"
#include "kernels/cuda/multipoles/effects.cuh"
#include "kernels/math/multipoles/outputs.h"

namespace {

/* As many as an H100 runs at once. */
constexpr int MOST_BLOCKS = 264;

constexpr bool places_sources(sweep_kind kind) {
    return kind == SWEEP_LOAD_SOURCES || kind == SWEEP_APPLY_GUESS || kind == SWEEP_APPLY ||
           kind == SWEEP_TURN;
}

HOST_DEVICE bool is_skipped(const device_channel &channel, sweep_kind kind) {
    const step_problem problem = channel.state->problem;
    return problem != NO_PROBLEM &&
           (kind == SWEEP_COMBINE || PROBLEM_KIND(problem) != PROBLEM_UNSOLVED);
}

/* A warp's atoms have the same constraint as a rule, and then one lane adds for all. */
HOST_DEVICE void add_share(const multipole_work &work, const bound_share &share) {
    const int highest = largest_over_lanes(share.constraint);
    if (highest < 0)
        return;
    const bool is_common = all_lanes(share.constraint < 0 || share.constraint == highest);
    const int own = !is_common ? share.constraint : threadIdx.x % WARP == 0 ? highest : -1;
#pragma unroll
    for (int which = 0; which < BOUND_SUMS; which++) {
        const double value = share.constraint < 0 ? 0 : share.value[which];
        if (!any_lane(value != 0))
            continue;
        unsigned long long word[2];
        split_into_words(value, word);
        for (int n = 0; n < 2; n++) {
            const unsigned long long sum = is_common ? sum_over_lanes(word[n]) : word[n];
            if (own >= 0)
                atomicAdd(&work.constraints[own].sum[which][n], sum);
        }
    }
}

template <typename real>
HOST_DEVICE step_problem combine(const device_multipoles &all, const step_input &step, int atom,
                                 multipole_sums *sums) {
    device_field<real> near, far;
    const step_problem problem = combine_effects(
        &all.work, &step, {all.work.rules.rank, DETAIL_ALL}, atom, near.entry, far.entry, sums);
    static_cast<device_field<real> *>(all.near.field)[atom] = near;
    static_cast<device_field<real> *>(all.far.field)[atom] = far;
    return problem;
}

/* Sweeps but the combining one have one set of sums, which is the pairs'. */
template <typename real, sweep_kind KIND>
HOST_DEVICE step_problem visit(const device_multipoles &all, const device_channel &channel, int row,
                               multipole_sums *both, bound_share *share) {
    const multipole_work *work = &all.work;
    const step_input *step = &channel.state->step;
    real *strength = &atoms_of<real>(channel)[min(row, work->atoms - 1)].charge;
    double *sums = both->pairs;
    if constexpr (KIND == SWEEP_LOAD_SOURCES) {
        double source[SOURCE_PARTS];
        const step_problem problem = load_source(work, row, source);
        place_source(work, row, source, strength, sums);
        return problem;
    }
    if constexpr (KIND == SWEEP_LOAD_SOLVER)
        return solver_load(work, step, row, static_cast<real *>(work->given), sums);
    if constexpr (KIND == SWEEP_GUESS)
        *share = solver_guess(work, row);
    if constexpr (KIND == SWEEP_APPLY_GUESS || KIND == SWEEP_APPLY)
        return solver_apply(work, KIND == SWEEP_APPLY_GUESS, row, strength, sums);
    if constexpr (KIND == SWEEP_TURN)
        solver_turn(work, row, strength, sums);
    if (row >= work->atoms)
        return NO_PROBLEM;
    real effect[EFFECT_PARTS];
    if (KIND == SWEEP_PRODUCT && is_free_atom(work, row))
        *share = combine_product(work, step, row, effect, sums);
    if (KIND == SWEEP_RESIDUAL && is_free_atom(work, row))
        *share = combine_residual(work, step, row, effect);
    if constexpr (KIND == SWEEP_ADVANCE)
        solver_advance(work, row, sums);
    if constexpr (KIND == SWEEP_JUDGE_GUESS || KIND == SWEEP_JUDGE)
        solver_judge(work, row, sums);
    if constexpr (KIND == SWEEP_COMBINE)
        return combine<real>(all, *step, row, both);
    return NO_PROBLEM;
}

template <typename real, sweep_kind KIND>
HOST_DEVICE step_problem settle_sources(const multipole_work *work, const device_channel &channel,
                                        const double sums[SUMS]) {
    device_state *state = channel.state;
    const double share = sixteenth_root(sums[TOTAL_SHARE]);
    keep_totals(work, sums);
    state->grid_scale[CHANNEL_COULOMB] =
        fixed_point_scale<real>(channel, {0, share * share * work->atoms, share});
    const step_problem problem = KIND == SWEEP_LOAD_SOURCES
                                     ? settle_strengths(work, sums, state->charges)
                                     : settle_apply(work, sums, state->charges);
    state->per_norm[STATE_A] = (float)per_norm_of(state->charges);
    return problem;
}

template <typename real, sweep_kind KIND>
HOST_DEVICE step_problem settle(const multipole_work *work, const device_channel &channel,
                                const double sums[SUMS]) {
    if constexpr (places_sources(KIND))
        return settle_sources<real, KIND>(work, channel, sums);
    else if constexpr (KIND == SWEEP_LOAD_SOLVER)
        return settle_load(work, &channel.state->step, sums);
    else if constexpr (KIND == SWEEP_PRODUCT)
        return settle_product(work, sums);
    else if constexpr (KIND == SWEEP_ADVANCE)
        return settle_advance(work, sums);
    else
        return settle_judge(work, &channel.state->step, KIND == SWEEP_JUDGE, sums);
}

/* From a bound that is known before the turn, so that spreading need not wait for its sums. */
template <typename real>
HOST_DEVICE void scale_for_direction(const multipole_work &work, const device_channel &channel) {
    const double reach = work.state->solver.reach;
    const double share =
        work.rules.solver == SOLVER_POLARIZES ? moments_share(&work.rules, reach, 0) : reach;
    channel.state->grid_scale[CHANNEL_COULOMB] =
        fixed_point_scale<real>(channel, {0, share * share, share});
}

/* The step's problem stays as it is until every block has begun, so that all take part or none. */
template <typename real, sweep_kind KIND>
HOST_DEVICE void end_sweep(const device_multipoles &all, const device_channel &channel,
                           step_problem problem, double sums[SUMS]) {
    __shared__ bool is_last;
    __shared__ double total[SUMS];
    if (problem != NO_PROBLEM)
        atomicMax(&all.tally->complement, ~problem);
    write_sum_row(sums, all.tally_rows);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicInc(&all.tally->blocks_done, gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
    if (!is_last)
        return;
    __threadfence();
    add_shares(share_of_rows(all.tally_rows, gridDim.x), total);
    if (threadIdx.x != 0)
        return;
    channel.state->problem = lesser_problem(~atomicExch(&all.tally->complement, 0),
                                            settle<real, KIND>(&all.work, channel, total));
    channel.state->report.iterations = all.work.state->solver.iterations;
}

template <typename real>
HOST_DEVICE void sort_source(const device_channel &channel, const void *source, void *sorted,
                             int atom) {
    static_cast<device_source<real> *>(sorted)[channel.list.slot_of_atom[atom]] =
        static_cast<const device_source<real> *>(source)[atom];
}

/* For the pairs of a plain step. */
template <typename real>
HOST_DEVICE void sort_strength(const device_channel &channel, int atom) {
    static_cast<device_atom<real> *>(channel.list.sorted_atom)[channel.list.slot_of_atom[atom]]
        .charge = atoms_of<real>(channel)[atom].charge;
}

/* A step that has failed skips it, so that a solver's state moves on only with sound inputs. So
 * does one that has converged, since iterations are launched ahead. */
template <typename real, sweep_kind KIND>
__global__ void __launch_bounds__(BLOCK) sweep(const __grid_constant__ device_multipoles all,
                                               const __grid_constant__ device_channel channel) {
    await_earlier_kernels(channel.state);
    if (__syncthreads_or(is_skipped(channel, KIND)))
        return;
    if (KIND == SWEEP_TURN && blockIdx.x + 1 == gridDim.x && threadIdx.x == BLOCK - 1)
        scale_for_direction<real>(all.work, channel);
    const int rows = solver_rows(&all.work);
    step_problem problem = NO_PROBLEM;
    multipole_sums sums = {};
    for (int first = blockIdx.x * BLOCK; first < rows; first += gridDim.x * BLOCK) {
        const int row = first + threadIdx.x;
        bound_share share = {-1};
        if (row < rows)
            problem = lesser_problem(problem, visit<real, KIND>(all, channel, row, &sums, &share));
        if (places_sources(KIND) && all.sorted_source && row < all.work.atoms)
            sort_source<real>(channel, all.work.source, all.sorted_source, row);
        if (KIND == SWEEP_LOAD_SOURCES && all.work.rules.are_points && all.sorted_source &&
            row < all.work.atoms)
            sort_strength<real>(channel, row);
        if (KIND == SWEEP_GUESS || KIND == SWEEP_PRODUCT || KIND == SWEEP_RESIDUAL)
            add_share(all.work, share);
    }
    if constexpr (KIND == SWEEP_COMBINE) {
        if (problem != NO_PROBLEM)
            report(channel, problem);
        write_sum_row(sums.pairs, all.near.rows);
        __syncthreads();
        write_sum_row(sums.terms, all.far.rows);
    } else if constexpr (KIND == SWEEP_TURN) {
        write_sum_row(sums.pairs, all.tally_rows);
    } else if constexpr (KIND != SWEEP_GUESS && KIND != SWEEP_RESIDUAL) {
        end_sweep<real, KIND>(all, channel, problem, sums.pairs);
    }
}

__global__ void __launch_bounds__(BLOCK)
    total_direction(const __grid_constant__ device_multipoles all, const device_state *state) {
    __shared__ double total[SUMS];
    await_earlier_kernels(state);
    add_shares(share_of_rows(all.tally_rows, all.near.row_count), total);
    if (threadIdx.x == 0)
        keep_totals(&all.work, total);
}

template <typename real>
__global__ void __launch_bounds__(BLOCK)
    sort_sources(const __grid_constant__ device_channel channel, const void *source, void *sorted) {
    await_earlier_kernels(channel.state);
    if (const int atom = blockIdx.x * BLOCK + threadIdx.x; atom < channel.atoms)
        sort_source<real>(channel, source, sorted, atom);
}

template <typename real, int KIND = 0>
auto sweep_kernel(sweep_kind kind) {
    if constexpr (KIND + 1 < SWEEP_KINDS)
        if (kind != KIND)
            return sweep_kernel<real, KIND + 1>(kind);
    return &sweep<real, (sweep_kind)KIND>;
}

} // namespace

int sweep_row_count(int rows) {
    return blocks_for(rows, BLOCK, MOST_BLOCKS);
}

cudaError_t launch_sweep(const device_multipoles *all, const device_channel *coulomb,
                         sweep_kind kind, cudaStream_t stream) {
    return with_precision(*coulomb, [&](auto zero) {
        launch(coulomb->traits, sweep_kernel<decltype(zero)>(kind), {all->near.row_count, BLOCK},
               stream, *all, *coulomb);
    });
}

cudaError_t launch_total_direction(const effect_order *order, cudaStream_t stream) {
    launch(order->channel->traits, total_direction, {1, BLOCK}, stream, *order->all,
           order->channel->state);
    return cudaGetLastError();
}

cudaError_t launch_sort_sources(const effect_order *order, cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    return with_precision(channel, [&](auto zero) {
        launch(channel.traits, sort_sources<decltype(zero)>,
               {blocks_for(channel.atoms, BLOCK), BLOCK}, stream, channel, order->all->work.source,
               order->all->sorted_source);
    });
}
