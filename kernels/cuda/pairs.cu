/* Real-space and listed pairs by a cell list. CPU twin: cpu/pairs.c.
 *
 * A warp takes one atom and sums over all its neighbours, its lanes walking along each column of
 * the spatial sort. So there are no atomics, and the order of every sum is fixed. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/math/bins.h"
#include "kernels/math/pair.h"

namespace {

/* One lane's view of the warp's atom. */
template <typename real>
struct centre {
    device_atom<real> atom;
    int index, sorted;
    int first_listed, end_listed;
    real field[4], sums[SUMS];
    step_problem problem;
};

/* Out of line: it is rare in the pair loop, and would take its registers. */
template <typename real>
__device__ __noinline__ double3 image_of_listed(const step_geometry *geometry,
                                                device_atom<real> own, device_atom<real> other,
                                                bool is_lower) {
    double difference[3], d[3];
    for (int c = 0; c < 3; c++) { /* half a cell must keep its sign when the atoms change places */
        const turn<real> from_lower = is_lower ? own.s[c] - other.s[c] : other.s[c] - own.s[c];
        difference[c] = (is_lower ? 1 : -1) * turn_unit<real> * (signed_turn<real>)from_lower;
    }
    listed_image(geometry, difference, is_lower, d);
    return {d[0], d[1], d[2]};
}

template <typename real>
SHARED bool is_masked(const device_job &job, const centre<real> &at, const device_atom<real> &other,
                      int other_index, const real d[3], real r2) {
    if (!is_listed(job.listed_partner, at.first_listed, at.end_listed, other_index))
        return false;
    const step_geometry *geometry = &job.state->step.geometry;
    if (r2 < (real)geometry->nearest_r2)
        return true;
    const double3 image = image_of_listed(geometry, at.atom, other, at.index < other_index);
    const double nearest[3] = {image.x, image.y, image.z};
    return is_same_image(geometry, d, nearest);
}

template <typename real>
SHARED void note_overlap(const device_job &job, centre<real> &at, real other_charge, int other) {
    if (at.atom.charge != 0 && other_charge != 0 && !job.allows_overlap)
        at.problem = min(at.problem, PROBLEM(PROBLEM_OVERLAP, at.index, other));
}

/* From an image of the other atom to this one. For a near pair the whole cells cancel, and what is
 * rounded is an exact, small difference. */
template <typename real>
SHARED void displacement(const device_atom<real> &own, const device_atom<real> &other,
                         const int image[3], const real cell[9], real d[3]) {
    real fractional[3];
    for (int c = 0; c < 3; c++) {
        const auto wrapped = (signed_turn<real>)(own.s[c] - other.s[c]);
        const int cells = (wrapped < 0) - (own.s[c] < other.s[c]) - image[c];
        fractional[c] = (real)wrapped * (real)turn_unit<real> + (real)cells;
    }
    transform(fractional, cell, d);
}

template <typename real, bool ENERGY>
SHARED void add_unlisted(const device_job &job, centre<real> &at, const real cell[9]) {
    const device_atom<real> *sorted = static_cast<const device_atom<real> *>(job.sorted_atom);
    const real cutoff2 = (real)(job.cutoff * job.cutoff);
    const bool has_listed = at.first_listed < at.end_listed;
    const int lowest_listed = has_listed ? job.listed_partner[at.first_listed] : 1;
    const int highest_listed = has_listed ? job.listed_partner[at.end_listed - 1] : 0;
    double fractional[3];
    for (int c = 0; c < 3; c++)
        fractional[c] = turn_unit<real> * at.atom.s[c];

    bin_walk walk;
    bin_walk_start(&walk, job.bins, fractional, job.state->step.geometry.reach);
    int candidates = 0;
    for (bin_run run; bin_walk_next(&walk, job.bins, &run);) {
        const int first = job.bin_start[run.first], end = job.bin_start[run.end];
        candidates += 1 + end - first;
        if (candidates > MAX_CANDIDATES) {
            at.problem = PROBLEM(PROBLEM_CROWDED, at.index, 0);
            return;
        }
        const int itself = run.image[0] | run.image[1] | run.image[2] ? -1 : at.sorted;
        for (int k = first + threadIdx.x % WARP; k < end; k += WARP) {
            const device_atom<real> other = sorted[k];
            const int other_index = job.order_of_atoms[k];
            real d[3];
            displacement(at.atom, other, run.image, cell, d);
            const real r2 = dot(d, d);
            if (r2 >= cutoff2 || k == itself ||
                (other_index >= lowest_listed && other_index <= highest_listed &&
                 is_masked(job, at, other, other_index, d, r2)))
                continue;
            if (r2 <= (real)COINCIDENT_R2)
                note_overlap(job, at, other.charge, other_index);
            add_neighbour(&job.smooth, d, r2, (real)1, other.charge, SUM_ENERGY, ENERGY, at.field,
                          at.sums);
        }
    }
}

template <typename real, bool ENERGY>
SHARED void add_listed(const device_job &job, centre<real> &at) {
    for (int p = at.first_listed + threadIdx.x % WARP; p < at.end_listed; p += WARP) {
        const int partner = job.listed_partner[p];
        const device_atom<real> other = atoms_of<real>(job)[partner];
        const double3 image =
            image_of_listed(&job.state->step.geometry, at.atom, other, at.index < partner);
        const real d[3] = {(real)image.x, (real)image.y, (real)image.z}, r2 = dot(d, d);
        const real scale = (real)job.listed_scale[p];
        if (r2 <= (real)COINCIDENT_R2 && scale != 0)
            note_overlap(job, at, other.charge, partner);
        add_neighbour(&job.smooth, d, r2, scale, other.charge, SUM_LISTED_ENERGY, ENERGY, at.field,
                      at.sums);
    }
}

template <typename real, bool ENERGY>
SHARED void sum_atoms(const device_job &job) {
    double sums[SUMS] = {};
    real cell[9];
    convert_matrix(job.state->step.geometry.cell, cell);
    const bool has_pairs = job.terms & COULOMB_TERM_PAIRS;
    for (int k = blockIdx.x * WARPS + threadIdx.x / WARP; k < job.atoms; k += gridDim.x * WARPS) {
        /* A step that has failed must not hold the GPU. */
        if (__any_sync(WHOLE_WARP, __ldcg(&job.state->problem) < PROBLEM(PROBLEM_OVERLAP, 0, 0)))
            break;
        const int index = has_pairs ? job.order_of_atoms[k] : k;
        centre<real> at = {atoms_of<real>(job)[index],  index, k,  job.listed_start[index],
                           job.listed_start[index + 1], {},    {}, NO_PROBLEM};
        if (has_pairs)
            add_unlisted<real, ENERGY>(job, at, cell);
        if (job.terms & COULOMB_TERM_LISTED)
            add_listed<real, ENERGY>(job, at);

        device_field<real> field;
        for (int c = 0; c < 4; c++)
            field.entry[c] = sum_over_lanes(at.field[c]);
        if (threadIdx.x % WARP == 0)
            static_cast<device_field<real> *>(job.pair_field)[index] = field;
        if (at.problem != NO_PROBLEM)
            report(job, at.problem);
        for (int s = 0; s < SUMS && ENERGY; s++)
            sums[s] += at.atom.charge * at.sums[s];
    }
    if (ENERGY)
        write_sum_row(sums, job.pair_rows);
}

template <typename real>
__global__ void __launch_bounds__(BLOCK, 2) sum_pairs(const __grid_constant__ device_job job) {
    if (job.state->step.flags & STEP_ENERGY)
        sum_atoms<real, true>(job);
    else
        sum_atoms<real, false>(job);
}

} // namespace

int pairs_row_count(const device_job *job) {
    return blocks_for(job->atoms, WARPS, MAX_SUM_ROWS);
}

cudaError_t launch_pairs(const device_job *job, cudaStream_t stream) {
    return with_precision(*job, [&](auto zero) {
        sum_pairs<decltype(zero)><<<job->pair_row_count, BLOCK, 0, stream>>>(*job);
    });
}
