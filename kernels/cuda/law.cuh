/* A pair law as the kernels take it. */
#pragma once

#include "kernels/cuda/list.cuh"
#include "kernels/math/pair.h"

/* As an argument it lies in constant memory, where its coefficients cost no loads. */
template <typename real>
struct device_law {
    real value[LAW_SIZE];

    explicit device_law(const pair_law &law) {
        for (int i = 0; i < LAW_SIZE; i++)
            value[i] = (real)law.value[i];
    }
};

/* Mixes one site with each of several. */
template <int COUNT, typename real>
SHARED void mix_sites(const device_channel &channel, const real *law,
                      const device_site<real> *several, const device_site<real> &one,
                      real (*mix)[MIX_PARTS]) {
    if (channel.types)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            mix_by_table(static_cast<const real *>(channel.type_table), channel.types,
                         several[i].part, one.part, mix[i]);
    else
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            mix_by_rule(law, several[i].part, one.part, mix[i]);
}

SHARED void report_overlap(const device_channel &channel, int a, int b) {
    if (!channel.allows_overlap)
        report(channel,
               PROBLEM(channel.which == CHANNEL_VDW ? PROBLEM_VDW_OVERLAP : PROBLEM_OVERLAP,
                       name_of(channel, a), name_of(channel, b)));
}
