/* How a stage reads the sources and leaves its effects. */
#pragma once

#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/multipoles/device_multipoles.h"
#include "kernels/math/multipoles/far.h"

constexpr int VECTOR_PARTS = 4;

/* An effect_order as one stage's kernel takes it. */
struct effect_stage {
    multipole_detail detail;
    bool has_gaussian_split;
    const void *source, *sorted_source; /* NULL for Lennard-Jones, whose sites have only a charge */
    const unknown *unknowns;
    void *out;

    effect_stage(const effect_order &order, int stage) : detail(order.detail) {
        const multipole_work &work = order.all->work;
        const device_channel &channel = *order.channel;
        const bool is_coulomb = channel.which == CHANNEL_COULOMB;
        const stage_output &own = stage == FROM_FAR     ? channel.reciprocal.out
                                  : stage == FROM_PAIRS ? channel.pairs.out
                                                        : channel.listed.out;
        has_gaussian_split = work.rules.has_gaussian_split;
        source = is_coulomb ? work.source : nullptr;
        sorted_source = is_coulomb ? order.all->sorted_source : nullptr;
        unknowns = work.unknowns;
        out = detail.level == DETAIL_FORCES ? own.field : work.effect[channel.which][stage];
    }

    /* Only free atoms have a response. */
    HOST_DEVICE bool is_wanted(int index) const {
        return detail.level != DETAIL_RESPONSE || unknowns[index].mobility > 0;
    }
};

/* Whether the step has failed before the pairs, or its solver has ended and this iteration is one
 * too many. The whole warp calls it, and agrees. */
HOST_DEVICE bool is_in_vain(const device_channel &channel) {
    const step_problem problem = channel.state->problem;
    return any_lane(problem < PROBLEM(PROBLEM_OVERLAP, 0, 0) ||
                    PROBLEM_KIND(problem) == PROBLEM_CONVERGED);
}

/* Parts that move as whole vectors. */
template <typename real, int PARTS>
struct alignas(16) device_row {
    real part[PARTS];
};

template <typename real>
using device_source = device_row<real, SOURCE_PARTS>;

template <typename real>
using device_effect = device_row<real, EFFECT_PARTS>;

template <typename real>
HOST_DEVICE device_source<real> source_of(const device_channel &channel, const effect_stage &stage,
                                          int index) {
    if (stage.source)
        return static_cast<const device_source<real> *>(stage.source)[index];
    return {{atoms_of<real>(channel)[index].charge}};
}

/* Adds up an effect over the lanes that differ in the bits from the first one up to the end. */
template <typename real>
HOST_DEVICE void sum_effect(int level, int first_bit, int end_bit, device_effect<real> &effect) {
    for (int apart = first_bit; apart < end_bit; apart *= 2)
#pragma unroll
        for (int part = 0; part < EFFECT_PARTS; part++)
            if (has_part(level, part))
                effect.part[part] += from_lane_across(effect.part[part], apart);
}

/* Leaves the parts from the end on as they are. */
template <typename real>
HOST_DEVICE void store_effect(const effect_stage &stage, int level, int index,
                              const device_source<real> &source, const device_effect<real> &effect,
                              int end = EFFECT_PARTS) {
    device_field<real> *vectors = static_cast<device_field<real> *>(stage.out);
    const real *part = effect.part;
    if (level == DETAIL_FORCES) {
        const real inverse = per_strength(source.part);
        vectors[index] = {{inverse * part[EFFECT_FORCE], inverse * part[EFFECT_FORCE + 1],
                           inverse * part[EFFECT_FORCE + 2], 0}};
        return;
    }
#pragma unroll
    for (int first = 0; first < EFFECT_PARTS; first += VECTOR_PARTS)
        if (first < (level == DETAIL_RESPONSE ? (int)EFFECT_ENERGY : end))
            vectors[((size_t)index * EFFECT_PARTS + first) / VECTOR_PARTS] = {
                {part[first], part[first + 1], part[first + 2], part[first + 3]}};
}

/* Calls start with the rank and the level as compile-time constants. */
template <int RANK = 0, int LEVEL = DETAIL_FORCES, typename launcher>
void with_detail(multipole_detail detail, launcher start) {
    if (detail.rank == RANK && detail.level == LEVEL)
        start(std::integral_constant<int, RANK>{}, std::integral_constant<int, LEVEL>{});
    if constexpr (LEVEL < DETAIL_ALL)
        with_detail<RANK, LEVEL + 1>(detail, start);
    else if constexpr (RANK < 2)
        with_detail<RANK + 1>(detail, start);
}
