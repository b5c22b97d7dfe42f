/* The pairs of point charges in floats, with none listed. That is most of a GPU's work, so it has a
 * stage with few registers. It leaves what is close or far to pairs.h. */
#ifndef KERNELS_BATCH_STAGES_PLAIN_PAIRS_H
#define KERNELS_BATCH_STAGES_PLAIN_PAIRS_H

#include "kernels/batch/stages/neighbours.h"
#include "kernels/batch/stages/pair_ladder.h"

template <typename number>
struct plain_sums {
    number force[3] = {0, 0, 0}, potential = 0;
    pair_totals<float> totals;
    float close_pairs = 0; /* a source is one for itself */

    static constexpr int WORDS = 4 * jet_traits<number>::parts + PLAIN_TOTALS;

    /* Through columns of floats. Every lane takes part in storing; a negative slot is none. */
    template <int sharers>
    MEMBER void store(const batch_plan &plan, int atoms, int slot, int sharer) const {
        static_assert(sizeof(plain_sums) == WORDS * sizeof(float), "the layout counts these");
        float words[WORDS];
        memcpy(words, this, sizeof words);
        UNROLLED
        for (int k = 0; k < WORDS; k++) {
            UNROLLED
            for (int apart = sharers / 2; apart > 0; apart /= 2)
                words[k] += from_lane_across(words[k], apart);
            if (slot >= 0 && sharer == 0)
                columns<float>(plan.memory.plain_sums, atoms)(k, slot) = words[k];
        }
    }

    MEMBER void load(const batch_plan &plan, int atoms, int slot) {
        float words[WORDS];
        UNROLLED
        for (int k = 0; k < WORDS; k++)
            words[k] = columns<float>(plan.memory.plain_sums, atoms)(k, slot);
        memcpy((void *)this, words, sizeof words);
    }
};

template <typename kind>
struct sum_plain_pairs {
    using number = typename kind::number;

    static constexpr int SHARERS = (LANES + TILE_PLAIN_ATOMS - 1) / TILE_PLAIN_ATOMS;

    static MEMBER void sum(const tile_place &at, int slot, int sharer, plain_sums<number> &sums) {
        const batch_plan &plan = at.plan();
        const int atoms = at.outline().atoms;
        const neighbourhood<float> around(plan, atoms, slot);
        if (slot >= plan.sources && around.is_far())
            return;
        const number *charges = (const number *)plan.memory.sources, own = charges[slot];
        const pair_kernel<float> kernel = {1, plan.rounded_alpha, false};
        const float close_r2 = plan.close_r2;
        const bool gives_gradients = at.work.arrays.gives_gradients;
        sums.totals.candidates =
            around.walk<SHARERS>(sharer, plan.cutoff2, [&](const neighbour<float> &other) {
                if (other.r2 < close_r2) {
                    sums.close_pairs += 1;
                    return;
                }
                number d[3] = {other.offset[0], other.offset[1], other.offset[2]}, B[2];
                add_directions<kind>(plan, atoms, slot, other.slot, other.cells, d);
                const number charge = kind::order ? charges[other.slot] : other.charge;
                make_ladder<1, true>(kernel, kind::order ? dot(d, d) : other.r2, (number)0, B);
                const number pull = own * charge * B[1],
                             force[3] = {pull * d[0], pull * d[1], pull * d[2]};
                sums.potential += charge * B[0];
                UNROLLED
                for (int c = 0; c < 3; c++)
                    sums.force[c] += force[c];
                sums.totals.neighbours += other.square;
                sums.totals.add_force(gives_gradients, force, d, other.cells);
            });
    }

    static MEMBER void run(const tile_place &at) {
        const int atoms = at.outline().atoms, sharer = at.lane % SHARERS;
        const int slot = at.tile * TILE_PLAIN_ATOMS + at.lane / SHARERS;
        plain_sums<number> sums;
        if (slot < atoms)
            sum(at, slot, sharer, sums);
        sums.template store<SHARERS>(at.plan(), atoms, slot < atoms ? slot : -1, sharer);
    }
};

#endif
