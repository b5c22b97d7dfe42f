/* The ladder of scale erf(r/w)/r - erf(alpha r)/r, with its derivatives along the directions. See
 * math/multipoles/pair.h. */
#ifndef KERNELS_BATCH_STAGES_PAIR_LADDER_H
#define KERNELS_BATCH_STAGES_PAIR_LADDER_H

#include "kernels/batch/stages/lanes.h"
#include "kernels/math/multipoles/ladder.h"

template <typename real>
struct pair_kernel {
    real scale, alpha; /* alpha is 0 if there is no sum over waves */
    bool is_smeared;   /* the widths matter at this distance */
};

/* The derivative of each rung by a site's width, over that width. */
template <int top, typename number>
HOST_DEVICE void widen_ladder(real_of<number> scale, const number &r2, const number &w2,
                              number *widening) {
    const number a = inverse_root_of(w2), a2 = a * a;
    widening[0] = a * a2 * decay_of(a2 * r2) * ((real_of<number>)(-2 * M_2_SQRTPI) * scale);
    UNROLLED
    for (int n = 1; n <= top; n++)
        widening[n] = 2 * a2 * widening[n - 1];
}

template <int top, typename real>
HOST_DEVICE void any_ladder(pair_kernel<real> kernel, real r2, real w2, real *B) {
    const real inverse = r2 > 0 ? inverse_sqrt(r2) : 0, alpha = kernel.alpha;
    const bool overlaps = kernel.is_smeared && r2 < SERIES_REACH * w2;
    real bare = overlaps ? 0 : kernel.scale;
    UNROLLED
    for (int n = 0; n <= top; n++)
        B[n] = 0;
    if (alpha != 0) {
        const real z2 = alpha * alpha * r2, decay = exp_of_minus(z2);
        if (bare != 1 && z2 < SERIES_REACH) {
            add_smooth_ladder<real>(top, -1, alpha, r2, decay, B);
        } else {
            add_screened_ladder<real>(top, 1, alpha, r2, inverse, decay, B);
            bare -= 1;
        }
    }
    if (bare != 0) /* so that two charges whose distance underflows give no finite result */
        add_bare_ladder<real>(top, bare, r2 > 0 ? inverse : INFINITY, B);
    if (!kernel.is_smeared)
        return;
    const real a = inverse_sqrt(w2), decay = exp_of_minus(a * a * r2);
    if (overlaps)
        add_smooth_ladder<real>(top, kernel.scale, a, r2, decay, B);
    else
        add_screened_ladder<real>(top, -kernel.scale, a, r2, inverse, decay, B);
}

/* A rung's derivative by r^2 / 2 is minus the next one, so each direction takes one more. A plain
 * pair is of two points at a distance, with a scale of 1. */
template <int top, bool is_plain = false, typename number>
HOST_DEVICE void make_ladder(pair_kernel<real_of<number>> kernel, const number &r2,
                             const number &w2, number *B) {
    if constexpr (jet_traits<number>::order == 0 && is_plain) {
        UNROLLED
        for (int n = 0; n <= top; n++)
            B[n] = -(number)0; /* which adds at no cost */
        add_screened_ladder<number>(top, 1, kernel.alpha, r2, inverse_sqrt(r2),
                                    exp_of_minus(kernel.alpha * kernel.alpha * r2), B);
    } else if constexpr (jet_traits<number>::order == 0) {
        any_ladder<top>(kernel, r2, w2, B);
    } else {
        decltype(r2.value) at[top + 2], widening[top + 1];
        make_ladder<top + 1, is_plain>(kernel, r2.value, w2.value, at);
        UNROLLED
        for (int n = 0; n <= top; n++)
            B[n] = {at[n], at[n + 1] * (r2.slope / -2)};
        if (!kernel.is_smeared)
            return;
        widen_ladder<top>(kernel.scale, r2.value, w2.value, widening);
        UNROLLED
        for (int n = 0; n <= top; n++)
            B[n].slope += widening[n] * (w2.slope / 4);
    }
}

#endif
