/* Listed pairs: a few lanes for each atom sum over its partners. CPU twin: cpu/listed.c. */
#pragma once

#include "kernels/cuda/pairs/pair_potential.cuh"
#include "kernels/math/pair_table.h"

/* From the other atom's nearest image to this one. */
template <typename real>
HOST_DEVICE void displacement(const step_geometry &geometry, const real cell[9],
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

/* The work of one of the channel's listed_row_count blocks. */
template <bool IS_TABULATED = false, typename real>
HOST_DEVICE void sum_listed(const device_channel &channel, const real *potential, int block) {
    const bool is_vdw = channel.which == CHANNEL_VDW;
    const listed_rules rules = {
        {channel.pairs.form, channel.pairs.polynomial_terms, &channel.pairs.smooth},
        &geometry_of(channel),
        channel.terms,
        (channel.state->step.flags & STEP_ENERGY) != 0};
    const device_site<real> *site = static_cast<const device_site<real> *>(channel.pairs.site);
    real cell[9], totals[SUMS] = {};
    convert_matrix(rules.geometry->cell, cell);
    /* In a small cell only the search bounds this work, and it may have refused the step. */
    const int atoms = has_failed_by(channel, PROBLEM_OVERLAP) ? 0 : channel.atoms;
    const int lanes = channel.listed.lanes, lane = threadIdx.x & (lanes - 1);
    const int in_block = LIST_BLOCK / lanes, own_number = threadIdx.x / lanes;
    for (int first = block * in_block; first < atoms;
         first += channel.listed.out.row_count * in_block) {
        const int index = min(first + own_number, atoms - 1);
        const bool is_present = index == first + own_number;
        const int end = is_present ? channel.listed.start[index + 1] : 0;
        const device_atom<real> own = atoms_of<real>(channel)[index];
        device_field<real> field = {};
        real sums[SUMS] = {};
        for (int p = channel.listed.start[index] + lane; p < end; p += lanes) {
            const int partner = channel.listed.partner[p];
            const real scale = (real)channel.listed.scale[p],
                       sigma2 = is_vdw ? (real)channel.listed.sigma2[p] : 0;
            const device_atom<real> other = atoms_of<real>(channel)[partner];
            real d[3], mix[MIX_PARTS] = {0, 0, own.charge * other.charge};
            displacement(*rules.geometry, cell, own, other, index < partner, d);
            if constexpr (IS_TABULATED) {
                const pair_tables *tables = &channel.pairs.tables;
                if (!add_listed_table_pair(&rules, tables, potential, d,
                                           type_pair_of(tables, site[index], site[partner]),
                                           mix[MIX_CHARGES], scale, field.entry, sums))
                    report_below_table(channel, index, partner);
                continue;
            }
            if (is_vdw)
                mix_sites<1>(channel, potential, &site[index], site[partner], &mix);
            if (!add_listed_pair(&rules, potential, d, mix, scale, sigma2,
                                 is_vdw ? 1 : other.charge, field.entry, sums))
                report_overlap(channel, index, partner);
        }
        for (int apart = lanes / 2; apart > 0; apart /= 2)
            for (real &entry : field.entry)
                entry += from_lane_across(entry, apart);
        if (is_present && lane == 0)
            static_cast<device_field<real> *>(channel.listed.out.field)[name_of(channel, index)] =
                field;
        for (int s = 0; s < SUMS; s++)
            totals[s] += (is_vdw ? 1 : own.charge) * sums[s];
    }
    if (rules.wants_energy)
        write_sum_row(totals, channel.listed.out.rows, block);
}
