/* How the atoms of a direct sum meet. */
#pragma once

#include "kernels/cuda/atom.cuh"
#include "kernels/math/listed.h"

/* The padded cell is a box more than twice as wide as the system, so the shorter way round is the
 * true one. */
template <typename real>
struct open_box {
    real side[3]; /* for one unit of fixed point */

    HOST_DEVICE explicit open_box(const device_channel &channel) {
        for (int c = 0; c < 3; c++)
            side[c] = (real)(geometry_of(channel).cell[4 * c] * turn_unit<real>);
    }

    HOST_DEVICE void displacement(const device_atom<real> &to, const device_atom<real> &from,
                                  real d[3]) const {
        for (int c = 0; c < 3; c++)
            d[c] = (real)(signed_turn<real>)(to.s[c] - from.s[c]) * side[c];
    }
};

/* Whether the other is the atom itself, or one of its listed partners. */
HOST_DEVICE bool is_left_out(const device_channel &channel, suspects range, int index, int other) {
    return is_suspect(range, other) &&
           (other == index || is_listed(channel.listed.partner, channel.listed.start[index],
                                        channel.listed.start[index + 1], other));
}
