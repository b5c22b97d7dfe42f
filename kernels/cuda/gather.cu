/* The dispersion mesh's forces. Coulomb's field is gathered on the way out, in finish.cu. */
#include "kernels/cuda/gather.cuh"

namespace {

template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK)
    gather_forces(const __grid_constant__ device_channel channel) {
    const int lane = threadIdx.x % LANES<ORDER>,
              slot = (blockIdx.x * BLOCK + threadIdx.x) / LANES<ORDER>;
    const int index = channel.mesh_order[min(slot, channel.atoms - 1)];
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    const real field = gather<real, ORDER>(channel, atom, lane);
    if (lane < 3 && slot < channel.atoms)
        static_cast<device_field<real> *>(channel.far_field)[name_of(channel, index)].entry[lane] =
            atom.charge * field;
}

} // namespace

cudaError_t launch_gather(const device_channel *channel, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        using real = decltype(zero);
        with_order(channel->order, [&](auto order) {
            if constexpr (order() > 0)
                gather_forces<real, order()>
                    <<<blocks_for(channel->atoms, BLOCK / LANES<order()>), BLOCK, 0, stream>>>(
                        *channel);
        });
    });
}
