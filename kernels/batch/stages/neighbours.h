/* Finds a site's neighbours in the bins round it, with all their images. No list is kept. */
#ifndef KERNELS_BATCH_STAGES_NEIGHBOURS_H
#define KERNELS_BATCH_STAGES_NEIGHBOURS_H

#include "kernels/batch/stages/sort.h"

template <typename real>
struct neighbour {
    int slot;
    real offset[3], r2; /* from it to the site, by their ticks */
    real cells[3];      /* so many cell vectors lie between that and their positions as given */
    real charge, square;
};

HOST_DEVICE int floor_of_ratio(int a, int b) {
    return (a >= 0 ? a : a - b + 1) / b;
}

/* Two stages must agree on which pairs are close, whatever the compiler would contract. */
template <typename real>
HOST_DEVICE real square_of(const real v[3]) {
    if constexpr (sizeof(real) == sizeof(float))
        return fmaf(v[2], v[2], fmaf(v[1], v[1], v[0] * v[0]));
    else
        return dot(v, v);
}

template <typename real>
struct neighbourhood {
    const batch_plan &plan;
    const beacon *beacons;
    const label<real> *labels;
    real per_tick;
    uint32_t ticks[3], rise[3];
    real wraps[3];
    double fractional[3];

    MEMBER neighbourhood(const batch_plan &of, int atoms, int slot)
        : plan(of), beacons(plan.memory.beacons), labels((const label<real> *)plan.memory.labels),
          per_tick(plan.per_tick) {
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            ticks[axis] = beacons[slot].ticks[axis];
            rise[axis] = plan.cell_ticks[6 + axis];
            wraps[axis] = labels[slot].wraps[axis];
            fractional[axis] =
                columns<double>(plan.memory.placing, atoms)(axis, plan.memory.atom_of[slot]);
        }
    }

    /* Whether it lies outside the room of the sum over waves, and of the ticks. */
    MEMBER bool is_far() const {
        return fabs(fractional[0]) > plan.near[0] || fabs(fractional[1]) > plan.near[1] ||
               fabs(fractional[2]) > plan.near[2];
    }

    /* So many candidates from a slot on. They go round the column, a third cell vector at a time.
     */
    template <typename visitor>
    MEMBER void walk_column(int other, int count, int column_first, int column_end,
                            const int shift[3], real cutoff2, visitor &visit) const {
        uint32_t here[3];
        real base[3];
        UNROLLED
        for (int c = 0; c < 3; c++) {
            here[c] = ticks[c] - (uint32_t)shift[0] * plan.cell_ticks[c] -
                      (uint32_t)shift[1] * plan.cell_ticks[3 + c] - (uint32_t)shift[2] * rise[c];
            base[c] = wraps[c] + (real)shift[c];
        }
        for (; count > 0; count--, other++) {
            if (other == column_end) {
                other = column_first;
                base[2] += 1;
                UNROLLED
                for (int c = 0; c < 3; c++)
                    here[c] -= rise[c];
            }
            const beacon seen = beacons[other];
            const label<real> read = labels[other];
            neighbour<real> found;
            UNROLLED
            for (int c = 0; c < 3; c++) {
                found.offset[c] = (real)(int32_t)(here[c] - seen.ticks[c]) * per_tick;
                found.cells[c] = base[c] - read.wraps[c];
            }
            found.slot = other;
            found.r2 = square_of(found.offset);
            found.charge = read.charge;
            found.square = seen.square;
            if (found.r2 < cutoff2)
                visit(found);
        }
    }

    /* Visits those that are closer, the site itself too if it is a source. With an infinite
     * distance, that is every source of an open system. Returns the number of candidates; past the
     * plan's most, it only counts them. Lanes that share a site take turns with its columns. */
    template <int sharers, typename visitor>
    MEMBER real walk(int sharer, real cutoff2, visitor visit) const {
        const bool takes_all = cutoff2 == INFINITY;
        int low[3], high[3], first_shift[3];
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            const bool has_images = axis < plan.periodic_axes;
            const double reach = takes_all ? INFINITY : plan.reach[axis];
            low[axis] = bin_along(plan, axis, fractional[axis] - reach, has_images);
            high[axis] = bin_along(plan, axis, fractional[axis] + reach, has_images);
            first_shift[axis] = floor_of_ratio(low[axis], plan.bins[axis]);
        }
        const int width = plan.bins[0], depth = plan.bins[1], height = plan.bins[2];
        const int rounds = floor_of_ratio(high[2], height) - first_shift[2];
        const int bottom = low[2] - first_shift[2] * height;
        const int roof = high[2] - (first_shift[2] + rounds) * height + 1;
        const real most = takes_all ? INFINITY : (real)plan.most_candidates;
        real candidates = 0;
        int shift[3] = {first_shift[0], first_shift[1], first_shift[2]};
        for (int x = low[0], y = low[1] + sharer;; y += sharers) {
            for (; y > high[1]; x++) {
                y -= high[1] - low[1] + 1;
                shift[1] = first_shift[1];
            }
            if (x > high[0])
                break;
            while (x >= (shift[0] + 1) * width)
                shift[0]++;
            while (y >= (shift[1] + 1) * depth)
                shift[1]++;
            const int column = (x - shift[0] * width) * depth + y - shift[1] * depth;
            const int32_t *starts = plan.memory.bin_starts + column * height;
            const int first = starts[0], end = starts[height], from = starts[bottom];
            const real count = (real)rounds * (real)(end - first) + (real)(starts[roof] - from);
            candidates += count;
            if (candidates <= most)
                walk_column(from, (int)count, first, end, shift, cutoff2, visit);
        }
        return takes_all ? 0 : candidates;
    }
};

/* Gives an offset its derivatives along the directions. */
template <typename kind>
HOST_DEVICE void add_directions(const batch_plan &plan, int atoms, int slot, int other,
                                const typename kind::real cells[3], typename kind::number d[3]) {
    if constexpr (kind::order > 0) {
        const columns<typename kind::number> motions(plan.memory.motions, atoms);
        const typename kind::number *cell = frame_of<kind>(plan).cell;
        UNROLLED
        for (int c = 0; c < 3; c++) {
            const typename kind::real value = value_of(d[c]);
            d[c] = (motions(c, slot) - motions(c, other)) -
                   (cell[c] * cells[0] + cell[3 + c] * cells[1] + cell[6 + c] * cells[2]);
            part_of(d[c], 0) = value;
        }
    }
}

/* What a site's pairs add to its system's readings. */
template <typename real>
struct pair_totals {
    real lever[9] = {}; /* twice their share of the virial, or of the gradient by the cell */
    real terms = 0, neighbours = 0, candidates = 0;

    template <typename number>
    MEMBER void add_force(bool gives_gradients, const number force[3], const number d[3],
                          const real cells[3]) {
        terms += value_of(dot(force, force));
        UNROLLED
        for (int k = 0; k < 9; k++) {
            number arm = d[k / 3];
            if (gives_gradients)
                arm = cells[k / 3];
            lever[k] += highest_of(arm * force[k % 3]);
        }
    }
};

#endif
