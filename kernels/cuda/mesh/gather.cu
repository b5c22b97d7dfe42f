/* Gathers without tiles: the four meshes of ik, and any at the probes. */
#include "kernels/cuda/mesh/gather.cuh"

namespace {

/* Each of a group's first four lanes takes the value of one mesh. */
template <typename real, int ORDER>
HOST_DEVICE real gather_ik(const device_channel &channel, const device_atom<real> &atom, int lane) {
    real own = 0;
#pragma unroll 1
    for (int c = 0; c < 4; c++) {
        const real value = gather<real, ORDER, false>(
            channel, c < 3 ? channel.mesh.field_grid[c] : channel.mesh.real_grid, atom, lane);
        own = lane == c ? value : own;
    }
    return own;
}

template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK)
    gather_fields(const __grid_constant__ device_channel channel) {
    constexpr int ATOMS = BLOCK / LANES<ORDER>;
    const int lane = threadIdx.x % LANES<ORDER>, points = points_of(channel);
    if (blockIdx.x * ATOMS >= points)
        return;
    const int slot = blockIdx.x * ATOMS + threadIdx.x / LANES<ORDER>, kept = min(slot, points - 1);
    const int index = channel.has_probes ? kept : channel.sort.mesh_order[kept];
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    const real field = ORDER <= MAX_P3M_ORDER && channel.mesh.is_ik
                           ? gather_ik<real, ORDER>(channel, atom, lane)
                           : gather<real, ORDER>(channel, channel.mesh.real_grid, atom, lane);
    if (lane < 4 && slot < points)
        static_cast<device_field<real> *>(channel.reciprocal.out.field)[index].entry[lane] = field;
}

} // namespace

cudaError_t launch_gather(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        using real = decltype(zero);
        with_order(channel->mesh.order, [&](auto order) {
            if constexpr (order() > 0)
                gather_fields<real, order()>
                    <<<blocks_for(channel->atoms, BLOCK / LANES<order()>), BLOCK, 0, stream>>>(
                        *channel);
        });
    });
}
