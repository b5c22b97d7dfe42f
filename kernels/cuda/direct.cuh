/* A pair of an open system's direct sum. */
#pragma once

#include "kernels/cuda/atom.cuh"

/* The padded cell is a box more than twice as wide as the system, so the shorter way round is the
 * true one. */
template <typename real>
struct open_box {
    real side[3]; /* for one unit of fixed point */

    SHARED explicit open_box(const device_channel &channel) {
        for (int c = 0; c < 3; c++)
            side[c] = (real)(geometry_of(channel).cell[4 * c] * turn_unit<real>);
    }

    SHARED void displacement(const device_atom<real> &to, const device_atom<real> &from,
                             real d[3]) const {
        for (int c = 0; c < 3; c++)
            d[c] = (real)(signed_turn<real>)(to.s[c] - from.s[c]) * side[c];
    }
};
