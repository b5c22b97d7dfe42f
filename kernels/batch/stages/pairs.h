/* What a site feels of its neighbours, of its listed partners and of its own smooth part. Each pair
 * is met from both ends, so no sum is shared. */
#ifndef KERNELS_BATCH_STAGES_PAIRS_H
#define KERNELS_BATCH_STAGES_PAIRS_H

#include "kernels/batch/stages/plain_pairs.h"

/* An uncharged atom feels nothing of a charge that is closer, or its higher rungs would overflow.
 */
constexpr double least_felt_r2 = 1e-36;

template <typename kind>
struct site {
    using real = typename kind::real;
    using number = typename kind::number;
    static constexpr int rank = kind::rank;

    const tile_place &at;
    const batch_plan &plan;
    tally<real> &sums;
    const int atoms, slot, atom;
    const beacon light;
    const columns<number> sources, motions;
    const columns<double> positions;
    const bool has_widths;
    const neighbourhood<real> around;
    const bool is_far;
    const real alpha;
    int first_partner = 0, end_partner = 0;

    number own[SOURCE_PARTS], effect[EFFECT_PARTS];
    pair_totals<real> totals;

    MEMBER site(const tile_place &place, int own_slot, tally<real> &of_tile)
        : at(place), plan(at.plan()), sums(of_tile), atoms(at.outline().atoms), slot(own_slot),
          atom(plan.memory.atom_of[slot]), light(plan.memory.beacons[slot]),
          sources(plan.memory.sources, atoms), motions(plan.memory.motions, atoms),
          positions(plan.memory.positions, atoms), has_widths(plan.has_widths),
          around(plan, atoms, slot), is_far(!is_source() && around.is_far()),
          alpha(is_far            ? 0
                : kind::is_double ? (real)plan.alpha
                                  : plan.rounded_alpha) {
        load_source(slot, own);
        UNROLLED
        for (int part = 0; part < EFFECT_PARTS; part++)
            effect[part] = 0;
        if (const int32_t *first = at.work.arrays.first_partner) {
            first_partner = first[at.outline().first_atom + atom];
            end_partner = first[at.outline().first_atom + atom + 1];
        }
    }

    MEMBER bool is_source() const {
        return slot < plan.sources;
    }

    MEMBER void load_source(int of, number *source) const {
        UNROLLED
        for (int part = 0; part < SOURCE_COLUMNS(rank); part++)
            source[part] = part != SOURCE_VARIANCE || has_widths ? sources(part, of) : 0;
    }

    /* From the other's image that many cell vectors along, by the positions as they were given. */
    template <typename count>
    MEMBER void exact_offset(int other, const count cells[3], double d[3]) const {
        const double whole[3] = {(double)cells[0], (double)cells[1], (double)cells[2]};
        transform(whole, plan.cell, d);
        UNROLLED
        for (int c = 0; c < 3; c++)
            d[c] = (positions(c, slot) - positions(c, other)) - d[c];
    }

    /* A pair that coincides is left out, and is a flaw if both are charged points. */
    MEMBER void take_exact(int other, const double exact[3], real offset[3], real *scale) {
        const double r2 = dot(exact, exact);
        UNROLLED
        for (int c = 0; c < 3; c++)
            offset[c] = (real)exact[c];
        if (r2 >= larger(plan.coincident_r2, least_felt_r2) || *scale == 0 ||
            (has_widths && value_of(own[SOURCE_VARIANCE] + sources(SOURCE_VARIANCE, other)) > 0))
            return;
        const bool are_charged = light.square > 0 && plan.memory.beacons[other].square > 0;
        if (are_charged && r2 >= plan.coincident_r2)
            return;
        *scale = 0;
        const int partner = plan.memory.atom_of[other];
        if (are_charged)
            sums.blame(FLAW_COINCIDENCE, lesser(atom, partner), larger(atom, partner));
    }

    MEMBER void meet(int other, const real offset[3], const real cells[3], real scale) {
        constexpr int top = 2 * rank + 1;
        number source[SOURCE_PARTS], d[3] = {offset[0], offset[1], offset[2]};
        load_source(other, source);
        add_directions<kind>(plan, atoms, slot, other, cells, d);
        const number r2 = dot(d, d), w2 = 2 * (own[SOURCE_VARIANCE] + source[SOURCE_VARIANCE]);
        const real last_bit = (kind::is_double ? 42 : 20) + 3 * (top + kind::order);
        const pair_kernel<real> kernel = {
            scale, alpha, has_widths && scale != 0 && value_of(r2) < last_bit * value_of(w2)};
        number B[RUNGS] = {0, 0, 0, 0, 0, 0}, widening[RUNGS] = {0, 0, 0, 0, 0, 0};
        make_ladder<top>(kernel, r2, w2, B);
        if (kernel.is_smeared)
            widen_ladder<top - 1>(scale, r2, w2, widening);

        number earlier[3];
        UNROLLED
        for (int c = 0; c < 3; c++) {
            earlier[c] = effect[EFFECT_FORCE + c];
            effect[EFFECT_FORCE + c] = -(real)0; /* which adds at no cost */
        }
        add_multipole_pair({rank, DETAIL_ALL}, own, source, d, B, widening, EFFECT_ENERGY, effect);
        totals.add_force(at.work.arrays.gives_gradients, effect + EFFECT_FORCE, d, cells);
        UNROLLED
        for (int c = 0; c < 3; c++)
            effect[EFFECT_FORCE + c] += earlier[c];
    }

    MEMBER bool is_listed(int other) const {
        const int32_t *partner = at.work.arrays.partner;
        const int wanted = at.outline().first_atom + plan.memory.atom_of[other];
        int low = first_partner, high = end_partner - 1;
        if (wanted < partner[low] || wanted > partner[high])
            return false;
        while (low < high) {
            const int middle = (low + high) / 2;
            if (partner[middle] < wanted)
                low = middle + 1;
            else
                high = middle;
        }
        return partner[low] == wanted;
    }

    /* Returns whether that stage has left it any pairs. */
    MEMBER bool take_plain_sums() {
        plain_sums<number> found;
        found.load(plan, atoms, slot);
        totals = found.totals;
        effect[EFFECT_POTENTIAL] = found.potential;
        UNROLLED
        for (int c = 0; c < 3; c++)
            effect[EFFECT_FORCE + c] = found.force[c];
        return found.close_pairs > is_source();
    }

    MEMBER void walk_neighbours() {
        const real close_r2 = plan.close_r2;
        real cutoff2 = is_far ? INFINITY : plan.cutoff2;
        if constexpr (kind::may_be_plain)
            if (plan.has_plain_pairs && !is_far) {
                if (!take_plain_sums())
                    return;
                cutoff2 = lesser(cutoff2, close_r2);
            }
        totals.candidates = around.template walk<1>(0, cutoff2, [&](neighbour<real> other) {
            if (other.slot == slot && other.r2 == 0)
                return;
            totals.neighbours += other.square;
            if (first_partner < end_partner && is_listed(other.slot))
                return;
            real scale = 1;
            if (kind::is_double || other.r2 < close_r2 || is_far) {
                double exact[3];
                exact_offset(other.slot, other.cells, exact);
                take_exact(other.slot, exact, other.offset, &scale);
            }
            meet(other.slot, other.offset, other.cells, scale);
        });
    }

    /* Both ends of a pair must find the same one of images that are equally near. */
    MEMBER void find_nearest(int other, double cells[3], double d[3]) const {
        const double none[3] = {0, 0, 0}, way = plan.memory.atom_of[other] < atom ? -1 : 1;
        exact_offset(other, none, d);
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            cells[axis] = axis < plan.periodic_axes ? rint(dot(d, plan.reciprocal + 3 * axis)) : 0;
        exact_offset(other, cells, d);
        double across2 = 0; /* of the narrowest width's inverse */
        for (int axis = 0; axis < plan.periodic_axes; axis++)
            across2 = larger(across2, dot(plan.reciprocal + 3 * axis, plan.reciprocal + 3 * axis));
        const int moves = plan.periodic_axes == 3 ? 27 : plan.periodic_axes == 2 ? 9 : 3;
        for (bool has_moved = 4 * dot(d, d) * across2 > 1; has_moved;) {
            has_moved = false;
            for (int move = 0; move < moves; move++) {
                const double tried[3] = {cells[0] + way * ((move + 1) % 3 - 1),
                                         cells[1] + way * ((move / 3 + 1) % 3 - 1),
                                         cells[2] + way * ((move / 9 + 1) % 3 - 1)};
                double moved[3];
                exact_offset(other, tried, moved);
                if (!(dot(moved, moved) < dot(d, d) * (1 - 1e-12)))
                    continue;
                has_moved = true;
                UNROLLED
                for (int c = 0; c < 3; c++)
                    cells[c] = tried[c], d[c] = moved[c];
            }
        }
    }

    /* The nearest image takes the pair's scale, and the others in the cutoff count in full. */
    MEMBER void meet_partner(int other, real listed_scale, bool has_images) {
        double nearest[3], d[3];
        int low[3] = {0, 0, 0}, span[3] = {1, 1, 1};
        find_nearest(other, nearest, d);
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            if (has_images && axis < plan.periodic_axes) {
                const double along = dot(d, plan.reciprocal + 3 * axis);
                low[axis] = lesser((int)ceil(along - plan.reach[axis]), 0);
                span[axis] = larger((int)floor(along + plan.reach[axis]), 0) - low[axis] + 1;
            }
        for (int image = 0; image < span[0] * span[1] * span[2]; image++) {
            const int shift[3] = {low[0] + image % span[0], low[1] + image / span[0] % span[1],
                                  low[2] + image / span[0] / span[1]};
            const bool is_nearest = !(shift[0] | shift[1] | shift[2]);
            real offset[3], cells[3], scale = is_nearest ? listed_scale : 1;
            UNROLLED
            for (int axis = 0; axis < 3; axis++)
                cells[axis] = (real)(nearest[axis] + shift[axis]);
            exact_offset(other, cells, d);
            if (!is_nearest && dot(d, d) >= plan.cutoff * plan.cutoff)
                continue;
            take_exact(other, d, offset, &scale);
            meet(other, offset, cells, scale);
        }
    }

    /* The sum over waves lets a site act on itself, so it counts as its own excluded partner.
     * `counted` is how much of each nearest image is in the effect already. */
    MEMBER void walk_partners(real counted) {
        const batch_arrays &arrays = at.work.arrays;
        for (int k = first_partner - (is_source() && alpha != 0); k < end_partner; k++) {
            const bool is_self = k < first_partner;
            const int other =
                is_self ? slot : plan.memory.slot_of[arrays.partner[k] - at.outline().first_atom];
            if (other < plan.sources)
                meet_partner(other, is_self ? 0 : (real)arrays.listed_scale[k] - counted,
                             !is_self && alpha != 0);
        }
    }
};

#endif
