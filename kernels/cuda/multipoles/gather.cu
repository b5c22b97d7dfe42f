/* Gathers a mesh's effects. A group of lanes shares an atom, and reads along z, the contiguous
 * axis. CPU twin: cpu/multipoles/far.c. */
#include "kernels/cuda/multipoles/effects.cuh"

namespace {

constexpr int THREADS = 4 * WARP, GROUP = 8, ATOMS = THREADS / GROUP;

/* Along each axis: the nodes' offsets in the grid, and the window's slopes there. */
template <typename real>
struct alignas(16) stencil {
    real slope[3][MAX_ORDER][SLOPES];
    int offset[3][MAX_ORDER];
};

template <typename real>
HOST_DEVICE void fill_stencil(const device_channel &channel, int top, int index,
                              stencil<real> &out) {
    const device_mesh &mesh = channel.mesh;
    const device_atom<real> atom = atoms_of<real>(channel)[index];
    const int stride[3] = {mesh.grid[1] * mesh.grid[2], mesh.grid[2], 1};
    for (int j = threadIdx.x % GROUP; j < mesh.order; j += GROUP)
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            real offset, slope[SLOPES];
            const int node = locate(channel, atom, axis, &offset) + j;
            window_slopes(top, static_cast<const real *>(mesh.window) + j * (mesh.order + 1),
                          mesh.order, offset, slope);
            out.offset[axis][j] =
                (node < mesh.grid[axis] ? node : node - mesh.grid[axis]) * stride[axis];
            for (int n = 0; n < SLOPES; n++)
                out.slope[axis][j][n] = slope[n];
        }
    sync_warp();
}

/* With the order as a constant, a plane's reads are all under way at once. */
template <int ORDER, typename real>
HOST_DEVICE void gather_columns(const device_channel &channel, int top, const stencil<real> &at,
                                real taylor[TAYLOR_TERMS]) {
    const int order = ORDER ? ORDER : channel.mesh.order;
#pragma unroll 1
    for (int k = threadIdx.x % GROUP; k < order; k += GROUP)
        gather_column(top, order,
                      static_cast<const real *>(channel.mesh.real_grid) + at.offset[2][k],
                      at.offset[0], at.offset[1], at.slope[0], at.slope[1], at.slope[2][k], taylor);
}

template <int... ORDERS, typename real>
HOST_DEVICE void gather_in_order(const device_channel &channel, int top, const stencil<real> &at,
                                 real taylor[TAYLOR_TERMS]) {
    if (!is_float<real> || !((channel.mesh.order == ORDERS &&
                              (gather_columns<ORDERS>(channel, top, at, taylor), true)) ||
                             ...))
        gather_columns<0>(channel, top, at, taylor);
}

/* For a slot of the virial, the energy in this mesh is all that is kept. */
template <typename real, int RANK, int LEVEL>
__global__ void __launch_bounds__(THREADS)
    gather_effects(const __grid_constant__ device_channel channel,
                   const __grid_constant__ effect_stage stage, int slot) {
    __shared__ stencil<real> shared_stencil[ATOMS];
    await_earlier_kernels(channel.state);
    const multipole_detail detail = {RANK, LEVEL};
    const int top = top_slope(detail), number = blockIdx.x * ATOMS + threadIdx.x / GROUP;
    const int index = channel.sort.mesh_order[min(number, channel.atoms - 1)];
    const bool is_wanted = number < channel.atoms && stage.is_wanted(index);
    if (is_in_vain(channel) || !any_lane(is_wanted))
        return;
    const device_source<real> source = source_of<real>(channel, stage, index);
    stencil<real> &at = shared_stencil[threadIdx.x / GROUP];
    fill_stencil(channel, top, index, at);
    real taylor[TAYLOR_TERMS] = {};
    gather_in_order<4, 5, 6, 7, 8>(channel, top, at, taylor);
#pragma unroll
    for (int n = 0; n < TAYLOR_TERMS; n++)
        if (n / TAYLOR_X + n / TAYLOR_Y % SLOPES + n % SLOPES <= top)
            taylor[n] = sum_over_lanes<GROUP>(taylor[n]);
    if (!is_wanted || threadIdx.x % GROUP != 0)
        return;
    real to_mesh[9];
    device_effect<real> effect = {};
    mesh_metric(channel.mesh.grid, &geometry_of(channel), to_mesh);
    set_mesh_effect(detail, to_mesh, source.part, taylor, effect.part);
    if (slot == UNSTRAINED)
        store_effect(stage, LEVEL, index, source, effect, EFFECT_VIRIAL);
    else
        static_cast<device_effect<real> *>(stage.out)[index].part[EFFECT_VIRIAL + slot] =
            effect.part[EFFECT_ENERGY];
}

} // namespace

cudaError_t launch_gather_effects(const effect_order *order, int slot, cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    return with_precision(channel, [&](auto zero) {
        with_detail(order->detail, [&](auto rank, auto level) {
            launch(channel.traits, gather_effects<decltype(zero), rank(), level()>,
                   {blocks_for(channel.atoms, ATOMS), THREADS}, stream, channel,
                   effect_stage(*order, FROM_FAR), slot);
        });
    });
}
