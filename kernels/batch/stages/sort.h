/* Sorts each system's sources into columns of bins, and stores them in the plan's units. */
#ifndef KERNELS_BATCH_STAGES_SORT_H
#define KERNELS_BATCH_STAGES_SORT_H

#include "kernels/batch/stages/monomials.h"
#include "kernels/batch/stages/window.h"

/* What a pair needs of a source beside its beacon, in one load. */
template <typename real>
struct __attribute__((aligned(4 * sizeof(real)))) label {
    real wraps[3], charge;
};

HOST_DEVICE int bin_count(const batch_plan &plan) {
    return plan.bins[0] * plan.bins[1] * plan.bins[2];
}

/* Along an open vector there are no further images, and the outer bins take what lies past them. */
HOST_DEVICE int bin_along(const batch_plan &plan, int axis, double fractional, bool has_images) {
    const double bin = floor((fractional - plan.first_bin[axis]) * plan.bins_per_cell[axis]);
    return (int)(has_images ? bin : lesser(larger(0.0, bin), plan.bins[axis] - 1.0));
}

/* An atom's ticket is its place in its bin, in no fixed order. Those that are no sources share a
 * last bin. */
struct count_atoms {
    static MEMBER void run(const tile_place &at) {
        const batch_outline &system = at.outline();
        const batch_plan &plan = at.plan();
        const batch_memory &memory = plan.memory;
        if (plan.method == SUM_NOTHING)
            return;
        const columns<double> placing(memory.placing, system.atoms);
        at.for_each(TILE_ATOMS, system.atoms, [&](int atom) {
            double position[3];
            UNROLLED
            for (int c = 0; c < 3; c++)
                position[c] =
                    read_given(at.work.arrays, OF_POSITIONS, 0, system.first_atom + atom, c) *
                        plan.per_length -
                    plan.origin[c];
            int bin = 0;
            UNROLLED
            for (int axis = 0; axis < 3; axis++) {
                const double cells = dot(position, plan.reciprocal + 3 * axis);
                const double whole = axis < plan.periodic_axes ? floor(cells) : 0;
                placing(axis, atom) = cells - whole;
                placing(3 + axis, atom) = whole;
                bin = bin * plan.bins[axis] + bin_along(plan, axis, cells - whole, false);
            }
            if (is_source(at.work.arrays, system.first_atom + atom))
                take_ticket(memory.column_counts + bin / plan.bins[2]);
            else
                bin = bin_count(plan);
            memory.bin_of[atom] = bin;
            memory.slot_of[atom] = take_ticket(memory.bin_counts + bin);
        });
    }
};

/* Two further tiles make the frame and the window, which no earlier stage needs. */
template <typename kind>
struct start_bins {
    static MEMBER void start_columns(const batch_plan &plan, int first, int end, int lane) {
        const int32_t *__restrict__ in_bin = plan.memory.bin_counts;
        int32_t *__restrict__ starts = plan.memory.bin_starts;
        int before = 0;
        UNROLLED_BY(8)
        for (int column = lane; column < first; column += LANES)
            before += plan.memory.column_counts[column];
        const int bins = (end - first) * plan.bins[2], each = (bins + LANES - 1) / LANES;
        const int from = first * plan.bins[2] + lane * each;
        const int to = lesser(from + each, end * plan.bins[2]);
        int own = 0;
        UNROLLED_BY(8)
        for (int bin = from; bin < to; bin++)
            own += in_bin[bin];
        int start = sum_of_lanes(before) + sum_of_earlier_lanes(own, lane);
        UNROLLED_BY(8)
        for (int bin = from; bin < to; bin++) {
            starts[bin] = start;
            start += in_bin[bin];
        }
    }

    static MEMBER void run(const tile_place &at) {
        const batch_plan &plan = at.plan();
        const int first = (at.tile - 2) * TILE_COLUMNS, columns = plan.bins[0] * plan.bins[1];
        if (first >= 0) {
            start_columns(plan, first, lesser(first + TILE_COLUMNS, columns), at.lane);
        } else if (at.tile == 1 && plan.method == SUM_MESH) {
            prepare_window<typename kind::real>(plan, at.lane);
        } else if (at.tile == 0 && at.lane == 0) {
            plan.memory.bin_starts[bin_count(plan)] = plan.sources;
            make_frame<kind>(at.work.arrays, at.outline(), plan);
        }
    }
};

struct file_atoms {
    static MEMBER void run(const tile_place &at) {
        const batch_memory &memory = at.plan().memory;
        if (at.plan().method != SUM_NOTHING)
            at.for_each(TILE_ATOMS, at.outline().atoms, [&](int atom) {
                memory.filed[memory.bin_starts[memory.bin_of[atom]] + memory.slot_of[atom]] = atom;
            });
    }
};

template <typename kind>
struct place_atoms {
    using real = typename kind::real;
    using number = typename kind::number;
    using wide = typename kind::wide;

    /* A bin that is too crowded to be put in order is also too crowded to be summed. */
    static MEMBER int find_slot(const batch_plan &plan, int atom) {
        const batch_memory &memory = plan.memory;
        const int bin = memory.bin_of[atom], first = memory.bin_starts[bin];
        if (bin == bin_count(plan) || memory.bin_counts[bin] > plan.most_candidates)
            return first + memory.slot_of[atom];
        const int end = memory.bin_starts[bin + 1];
        int slot = first;
        for (int other = first; other < end; other++)
            slot += memory.filed[other] < atom;
        return slot;
    }

    static MEMBER wide read(const tile_place &at, int variable, int atom, int column) {
        return read_jet<kind::order>(at.work.arrays, variable, at.outline().first_atom + atom,
                                     column, at.plan().per_direction);
    }

    /* Returns its strength squared. */
    static MEMBER float read_source(const tile_place &at, int atom, number *source) {
        const double per_length = at.plan().per_length, per_charge = at.plan().per_charge;
        wide exact[SOURCE_PARTS];
        const wide width = read(at, OF_WIDTHS, atom, 0) * per_length;
        exact[SOURCE_CHARGE] = read(at, OF_CHARGES, atom, 0) * per_charge;
        exact[SOURCE_VARIANCE] = width * width;
        if constexpr (kind::rank > 0) {
            UNROLLED
            for (int c = 0; c < 3; c++)
                exact[SOURCE_DIPOLE + c] = read(at, OF_DIPOLES, atom, c) * per_charge * per_length;
        }
        if constexpr (kind::rank > 1) {
            wide given[9];
            UNROLLED
            for (int k = 0; k < 9; k++)
                given[k] =
                    read(at, OF_QUADRUPOLES, atom, k) * per_charge * (per_length * per_length);
            const wide mean = (given[0] + given[4] + given[8]) / 3;
            UNROLLED
            for (int k = 0; k < 9; k++)
                exact[SOURCE_QUADRUPOLE + tensor_slot(k / 3, k % 3)] =
                    k % 4 ? (given[k] + given[k % 3 * 3 + k / 3]) / 2 : given[k] - mean;
        }
        double square = 0;
        UNROLLED
        for (int part = 0; part < SOURCE_COLUMNS(kind::rank); part++) {
            source[part] = converted<real>(exact[part]);
            const int copies = part == SOURCE_VARIANCE ? 0 : part < SOURCE_QUADRUPOLE + 3 ? 1 : 2;
            square += copies * value_of(exact[part]) * value_of(exact[part]);
        }
        return square > 0 ? (float)larger(square, 1e-30) : 0;
    }

    /* What the sum over waves reads of an atom. */
    static MEMBER void place_far(const tile_place &at, int atom, int slot, const number *source) {
        const batch_plan &plan = at.plan();
        const int atoms = at.outline().atoms;
        const columns<double> placing(plan.memory.placing, atoms);
        number moment[MONOMIALS(kind::rank)];
        take_moments<kind::rank>(source, frame_of<kind>(plan).reciprocal, moment);
        UNROLLED
        for (int k = 0; k < MONOMIALS(kind::rank); k++)
            columns<number>(plan.memory.moments, atoms)(k, slot) = moment[k];
        wide position[3];
        UNROLLED
        for (int c = 0; c < 3; c++)
            position[c] = read(at, OF_POSITIONS, atom, c) * plan.per_length - plan.origin[c];
        UNROLLED
        for (int axis = 0; axis < 3; axis++) {
            const double fractional = placing(axis, atom);
            const uint64_t turns = (uint64_t)((fractional - floor(fractional)) * 0x1p63) << 1;
            columns<uint64_t>(plan.memory.turns, atoms)(axis, slot) = turns;
            number drift = 0;
            if constexpr (kind::order > 0) {
                wide cells = dot(position, wide_frame_of<kind>(plan).reciprocal + 3 * axis);
                part_of(cells, 0) = 0;
                columns<number>(plan.memory.drifts, atoms)(axis, slot) = drift =
                    converted<real>(cells);
            }
            if (axis == 2 && plan.method == SUM_WAVES)
                ((phasor<number> *)plan.memory.strides)[slot] = phasor_at(turns, drift);
        }
    }

    static MEMBER void place(const tile_place &at, int atom) {
        const batch_plan &plan = at.plan();
        const batch_memory &memory = plan.memory;
        const int atoms = at.outline().atoms, slot = find_slot(plan, atom);
        const columns<double> placing(memory.placing, atoms);
        number source[SOURCE_PARTS];
        beacon light = {{0, 0, 0}, read_source(at, atom, source)};
        UNROLLED
        for (int part = 0; part < SOURCE_COLUMNS(kind::rank); part++)
            columns<number>(memory.sources, atoms)(part, slot) = source[part];
        label<real> named = {{}, value_of(source[SOURCE_CHARGE])};
        double fractional[3], inside[3];
        UNROLLED
        for (int axis = 0; axis < 3; axis++) /* a far atom's ticks are not used */
            fractional[axis] = lesser(larger(-1.0, placing(axis, atom)), 1.0);
        transform(fractional, plan.cell, inside);
        UNROLLED
        for (int c = 0; c < 3; c++) {
            wide position = read(at, OF_POSITIONS, atom, c) * plan.per_length;
            light.ticks[c] = (uint32_t)llrint(inside[c] * plan.ticks_per_length);
            columns<double>(memory.positions, atoms)(c, slot) = value_of(position);
            named.wraps[c] = (real)placing(3 + c, atom);
            part_of(position, 0) = 0;
            if constexpr (kind::order > 0)
                columns<number>(memory.motions, atoms)(c, slot) = converted<real>(position);
        }
        memory.beacons[slot] = light;
        ((label<real> *)memory.labels)[slot] = named;
        memory.atom_of[slot] = atom;
        memory.slot_of[atom] = slot;
        if (plan.method != SUM_DIRECT)
            place_far(at, atom, slot, source);
    }

    static MEMBER void run(const tile_place &at) {
        if (at.plan().method != SUM_NOTHING)
            at.for_each(TILE_ATOMS, at.outline().atoms, [&](int atom) { place(at, atom); });
    }
};

#endif
