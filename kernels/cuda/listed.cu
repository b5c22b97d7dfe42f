/* Listed pairs: a thread for each atom sums over its partners. CPU twin: cpu/listed.c. */
#include "kernels/cuda/law.cuh"
#include "kernels/math/listed.h"

namespace {

/* From the other atom's nearest image to this one. */
template <typename real>
SHARED void displacement(const step_geometry &geometry, const real cell[9],
                         const device_atom<real> &own, const device_atom<real> &other,
                         bool is_lower, real d[3]) {
    real fractional[3];
    for (int c = 0; c < 3; c++)
        fractional[c] = (real)(signed_turn<real>)(own.s[c] - other.s[c]) * (real)turn_unit<real>;
    transform(fractional, cell, d);
    if (dot(d, d) < (real)geometry.nearest_r2)
        return;
    double difference[3], image[3];
    for (int c = 0; c < 3; c++) { /* half a cell must keep its sign when the atoms change places */
        const turn<real> from_lower = is_lower ? own.s[c] - other.s[c] : other.s[c] - own.s[c];
        difference[c] = (is_lower ? 1 : -1) * turn_unit<real> * (signed_turn<real>)from_lower;
    }
    listed_image(&geometry, difference, is_lower, image);
    for (int c = 0; c < 3; c++)
        d[c] = (real)image[c];
}

template <typename real>
__global__ void __launch_bounds__(BLOCK) sum_listed(const __grid_constant__ device_channel channel,
                                                    const __grid_constant__ device_law<real> law) {
    const bool is_vdw = channel.which == CHANNEL_VDW;
    const listed_rules rules = {{channel.form, channel.polynomial_terms, &channel.smooth},
                                &geometry_of(channel),
                                channel.terms,
                                (channel.state->step.flags & STEP_ENERGY) != 0};
    const device_site<real> *site = static_cast<const device_site<real> *>(channel.site);
    real cell[9], totals[SUMS] = {};
    convert_matrix(rules.geometry->cell, cell);
    /* In a small cell only the search bounds this work, and it may have refused the step. */
    const int atoms = has_failed_by(channel, PROBLEM_OVERLAP) ? 0 : channel.atoms;
    for (int index = blockIdx.x * BLOCK + threadIdx.x; index < atoms; index += gridDim.x * BLOCK) {
        const device_atom<real> own = atoms_of<real>(channel)[index];
        device_field<real> field = {};
        real sums[SUMS] = {};
        for (int p = channel.listed_start[index]; p < channel.listed_start[index + 1]; p++) {
            const int partner = channel.listed_partner[p];
            const device_atom<real> other = atoms_of<real>(channel)[partner];
            real d[3], mix[MIX_PARTS] = {0, 0, own.charge * other.charge};
            displacement(*rules.geometry, cell, own, other, index < partner, d);
            if (is_vdw)
                mix_sites<1>(channel, law.value, &site[index], site[partner], &mix);
            if (!add_listed_pair(&rules, law.value, d, mix, (real)channel.listed_scale[p],
                                 is_vdw ? (real)channel.listed_sigma2[p] : 0,
                                 is_vdw ? 1 : other.charge, field.entry, sums))
                report_overlap(channel, index, partner);
        }
        static_cast<device_field<real> *>(channel.listed_field)[name_of(channel, index)] = field;
        for (int s = 0; s < SUMS; s++)
            totals[s] += (is_vdw ? 1 : own.charge) * sums[s];
    }
    if (rules.wants_energy)
        write_sum_row(totals, channel.listed_rows);
}

} // namespace

int listed_row_count(const device_channel *channel) {
    return blocks_for(channel->atoms, BLOCK, MAX_SUM_ROWS);
}

cudaError_t launch_listed(const device_channel *channel, const pair_law *law, cudaStream_t stream) {
    return with_precision(*channel, [&](auto zero) {
        sum_listed<<<channel->listed_row_count, BLOCK, 0, stream>>>(
            *channel, device_law<decltype(zero)>(*law));
    });
}
