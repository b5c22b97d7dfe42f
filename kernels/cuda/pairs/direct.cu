/* The direct sum of an open system: a warp for each atom meets all the others.
 * CPU twin: cpu/direct.c. */
#include "kernels/cuda/pairs/open_box.cuh"
#include "kernels/cuda/pairs/pair_potential.cuh"

namespace {

template <typename real, bool WANTS_ENERGY>
HOST_DEVICE void sum_atom(const device_channel &channel, int index, real totals[SUMS]) {
    const open_box<real> box(channel);
    const device_atom<real> own = atoms_of<real>(channel)[index];
    const suspects range = suspects_of(channel.listed.start, channel.listed.partner, index);
    device_field<real> field = {};
    real sums[SUMS] = {};
#pragma unroll 2
    for (int j = threadIdx.x % WARP; j < channel.atoms; j += WARP) {
        const device_atom<real> other = atoms_of<real>(channel)[j];
        if (is_left_out(channel, range, index, j))
            continue;
        real d[3];
        box.displacement(own, other, d);
        const real inverse = inverse_distance(dot(d, d));
        const real energy = other.charge * inverse, force_over_r = energy * inverse * inverse;
        for (int c = 0; c < 3; c++)
            field.entry[c] += force_over_r * d[c];
        field.entry[3] += energy;
        if (WANTS_ENERGY)
            add_to_virial(force_over_r, d, sums);
        if (inverse == 0 && own.charge != 0 && other.charge != 0)
            report_overlap(channel, index, j);
    }
    sums[SUM_ENERGY] = field.entry[3];
    for (int s = 0; s < SUMS; s++)
        totals[s] += own.charge * sums[s];
    for (int c = 0; c < 4; c++)
        field.entry[c] = sum_over_lanes(field.entry[c]);
    if (threadIdx.x % WARP == 0)
        static_cast<device_field<real> *>(channel.pairs.out.field)[index] = field;
}

template <typename real>
__global__ void __launch_bounds__(BLOCK)
    sum_directly(const __grid_constant__ device_channel channel) {
    const bool wants_energy = channel.state->step.flags & STEP_ENERGY;
    const int atoms = has_failed_by(channel, PROBLEM_OVERLAP) ? 0 : channel.atoms;
    real totals[SUMS] = {};
    for (int index = blockIdx.x * WARPS + threadIdx.x / WARP; index < atoms;
         index += gridDim.x * WARPS)
        if (wants_energy)
            sum_atom<real, true>(channel, index, totals);
        else
            sum_atom<real, false>(channel, index, totals);
    if (wants_energy)
        write_sum_row(totals, channel.pairs.out.rows);
}

} // namespace

int direct_row_count(const device_channel *channel) {
    return blocks_for(channel->atoms, WARPS, MAX_SUM_ROWS);
}

cudaError_t launch_direct(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        sum_directly<decltype(zero)><<<channel->pairs.out.row_count, BLOCK, 0, stream>>>(*channel);
    });
}
