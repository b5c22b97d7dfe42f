/* Multiplies the half spectrum by the influence function of math/mode.h or math/p3m.h. That is
 * computed here from the step's cell and three tables along the axes, so a changing cell costs
 * nothing. P3M's sums over aliases are stored, and renewed here when the cell has changed.
 * CPU twin: cpu/mesh.c. */
#pragma once

#include "kernels/cuda/atom.cuh"
#include "kernels/math/p3m.h"

/* The general one also does P3M and truncation, which take more registers. */
enum solver_kind { SOLVER_PLAIN, SOLVER_GENERAL, SOLVER_DISPERSION };

/* Calls start with the channel's kind as a compile-time constant. */
template <typename launcher>
void with_solver(const device_channel &channel, launcher start) {
    if (channel.which == CHANNEL_VDW)
        start(std::integral_constant<solver_kind, SOLVER_DISPERSION>{});
    else if (channel.mesh.optimal_weight || channel.reciprocal.range.boundary)
        start(std::integral_constant<solver_kind, SOLVER_GENERAL>{});
    else
        start(std::integral_constant<solver_kind, SOLVER_PLAIN>{});
}

template <typename real, solver_kind KIND>
struct solver {
    const device_channel &channel;
    const bool wants_energy;
    const real inverse_volume, unit; /* the unit undoes the fixed point */
    real reciprocal[9], sums[SUMS] = {};

    HOST_DEVICE explicit solver(const device_channel &mesh, bool needs_sums = false)
        : channel(mesh), wants_energy(needs_sums || (mesh.state->step.flags & STEP_ENERGY)),
          inverse_volume((real)geometry_of(mesh).inverse_volume),
          unit(1 / (real)mesh.state->grid_scale[mesh.pass]) {
        convert_matrix(geometry_of(mesh).reciprocal, reciprocal);
    }

    HOST_DEVICE real weight_of(unsigned entry, const int index[3], const int mode[3]) const {
        const real *along[3];
        for (int axis = 0; axis < 3; axis++)
            along[axis] = static_cast<const real *>(channel.mesh.deconvolution[axis]);
        real *stored = static_cast<real *>(channel.mesh.optimal_weight);
        if (KIND != SOLVER_GENERAL || !stored)
            return along[0][index[0]] * along[1][index[1]] * along[2][index[2]];
        if (channel.state->step.flags & STEP_NEW_CELL)
            stored[entry] = optimal_weight<real>(along, channel.mesh.grid, mode, reciprocal,
                                                 channel.mesh.is_ik);
        return stored[entry];
    }

    HOST_DEVICE device_complex<real> in_charges(device_complex<real> fixed) const {
        return {unit * fixed.re, unit * fixed.im};
    }

    /* From an entry's charge to its potential. The sums get a charge of that square's share. */
    HOST_DEVICE real factor_of(unsigned entry, const int index[3], real square) {
        int mode[3];
        real k[3];
        mode_of_entry(channel.mesh.grid, index[0], index[1], index[2], mode);
        wave_vector(mode, reciprocal, k);
        const real weight = weight_of(entry, index, mode);
        const real copies = index[2] == 0 || 2 * index[2] == channel.mesh.grid[2] ? 1 : 2;
        const real power = copies * square;
        const truncation *range =
            KIND == SOLVER_GENERAL ? truncation_if_any(&channel.reciprocal.range) : nullptr;
        return KIND == SOLVER_DISPERSION
                   ? dispersion_influence((real)channel.reciprocal.beta2, k, inverse_volume, weight,
                                          power, wants_energy, sums)
                   : influence(&channel.reciprocal.filter, range, &geometry_of(channel), mode, k,
                               inverse_volume, weight, power, wants_energy, sums);
    }

    /* All threads call it. */
    HOST_DEVICE void write_sums() {
        if (wants_energy)
            write_sum_row(sums, channel.reciprocal.out.rows);
    }
};
