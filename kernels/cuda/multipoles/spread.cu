/* Spreads dipoles and quadrupoles, with their charges. CPU twin: cpu/multipoles/far.c. */
#include "kernels/cuda/mesh/deposit.cuh"
#include "kernels/cuda/multipoles/effects.cuh"

namespace {

/* The forces on dipoles take the second derivative of the window. */
constexpr int LEAST_ORDER = 4;

/* Calls add(i, j, k, share) for this thread's planes of the atom's stencil. */
template <typename real, int ORDER, typename adder>
HOST_DEVICE void for_each_share(const window_table<real, ORDER> &window, const real offset[3],
                                const real *on_mesh, adder add) {
    real z[ORDER][SLOPES];
#pragma unroll
    for (int k = 0; k < ORDER; k++)
        window_slopes(2, window.row[k], ORDER, offset[2], z[k]);
#pragma unroll 1
    for (int j = threadIdx.y; j < ORDER; j += blockDim.y) {
        real y[SLOPES];
        window_slopes(2, window.row[j], ORDER, offset[1], y);
#pragma unroll
        for (int i = 0; i < ORDER; i++) {
            real x[SLOPES], share[3];
            window_slopes(2, window.row[i], ORDER, offset[0], x);
            row_shares(on_mesh, x, y, share);
#pragma unroll
            for (int k = 0; k < ORDER; k++)
                add(i, j, k, to_fixed(dot(share, z[k])));
        }
    }
}

template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK)
    spread_sources(const __grid_constant__ device_channel channel,
                   const __grid_constant__ effect_stage stage,
                   const __grid_constant__ window_table<real, ORDER> window, int slot) {
    await_earlier_kernels(channel.state);
    const real scale = (real)channel.state->grid_scale[channel.pass];
    const tile<real, ORDER> own(channel);
    const device_source<real> given = source_of<real>(channel, stage, own.index);
    device_source<real> source = given;
    if (slot != UNSTRAINED)
        strain_source(given.part, slot, source.part);
    real to_mesh[9], on_mesh[SOURCE_PARTS];
    mesh_metric(channel.mesh.grid, &geometry_of(channel), to_mesh);
    source_on_mesh(2, to_mesh, source.part, on_mesh);
    for (real &part : on_mesh)
        part *= scale;
    deposit(own, own.is_present && own.charge != 0,
            [&](auto add) { for_each_share(window, own.offset, on_mesh, add); });
}

} // namespace

cudaError_t launch_spread_sources(const effect_order *order, const double *host_window, int slot,
                                  cudaStream_t stream) {
    const device_channel &channel = *order->channel;
    if (order->detail.rank == 0)
        return launch_spread(&channel, host_window, stream);
    if (channel.mesh.order < LEAST_ORDER)
        return cudaErrorInvalidValue;
    return with_precision(channel, [&](auto zero) {
        using real = decltype(zero);
        with_order(channel.mesh.order, [&](auto size) {
            if constexpr (size() >= LEAST_ORDER)
                launch(channel.traits, spread_sources<real, size()>, tile_shape(channel, BLOCK),
                       stream, channel, effect_stage(*order, FROM_FAR),
                       window_table<real, size()>(host_window), slot);
        });
    });
}
